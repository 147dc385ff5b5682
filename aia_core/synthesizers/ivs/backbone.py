"""The frozen backbone: a Wan 2.1 text-to-video model in diffusers' layout, of any size."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from aia_core.errors import InputError, MissingAssetError
from aia_core.runtime.assets import Asset
from aia_core.runtime.hub import snapshot
from aia_core.runtime.libraries import require
from aia_core.synthesizers.ivs.codec import Codec, LinearCodec, WanCodec
from aia_core.synthesizers.wan.control import checkpoint
from aia_core.synthesizers.wan.with_diffusers import embedded_prompts

LINEAR = "vae/linear.safetensors"
"""A backbone with this file has a `LinearCodec` in the place of Wan's VAE."""

_FIX = "download Wan 2.1 in diffusers' layout, and name its folder with --backbone"


@dataclass(frozen=True)
class Backbone:
    folder: Path

    @property
    def models(self) -> tuple[Asset, ...]:
        files = [file for part in ("transformer", "vae") for file in sorted(self.folder.glob(f"{part}/*.safetensors"))]
        return tuple(checkpoint(f"{file.parent.name}/{file.name}", file, "Wan backbone") for file in files)

    @property
    def sha256(self) -> str:
        return hashlib.sha256("".join(model.sha256 for model in self.models).encode()).hexdigest()

    def transformer(self, device: str) -> Any:
        """Still on the CPU, in the precision that `device` will run it in."""
        from diffusers import WanTransformer3DModel

        with self._loading():
            dtype = torch.float32 if device == "cpu" else torch.bfloat16
            return WanTransformer3DModel.from_pretrained(self.folder / "transformer", torch_dtype=dtype)

    def codec(self) -> Codec:
        from diffusers import AutoencoderKLWan
        from safetensors.torch import load_file

        with self._loading():
            if (self.folder / LINEAR).is_file():
                return LinearCodec(**load_file(self.folder / LINEAR))
            return WanCodec(AutoencoderKLWan.from_pretrained(self.folder / "vae"))

    def text(self, prompt: str, device: str) -> Tensor | None:
        """The prompt's embedding, (1, tokens, width), if this backbone has a text encoder."""
        if not (self.folder / "text_encoder").is_dir():
            return None
        require("a prompt", "transformers", "ftfy")
        from diffusers import WanPipeline

        with self._loading():
            dtype = torch.float32 if device == "cpu" else torch.bfloat16
            pipeline = WanPipeline.from_pretrained(self.folder, transformer=None, vae=None, torch_dtype=dtype)
        return embedded_prompts(pipeline, prompt, "", device)[0].float().cpu()

    @contextmanager
    def _loading(self) -> Iterator[None]:
        from safetensors import SafetensorError

        try:
            yield
        except (OSError, ValueError, TypeError, SafetensorError) as error:
            cause = " ".join(str(error).split())[:200]
            raise MissingAssetError(f"{self.folder} cannot be loaded ({cause}); download it again") from error


def require_libraries() -> None:
    require("a trained model", "diffusers", "accelerate", "peft")


def find_backbone(name: str, *, with_text: bool = False) -> Backbone:
    """A folder, or a name on huggingface.co. Only training needs the text encoder, which is most of the download."""
    require_libraries()
    folder = Path(name).expanduser()
    if not folder.is_dir():
        parts = ("*.json", "*.safetensors", "*.model") if with_text else ("transformer/*", "vae/*")
        folder = snapshot(name, parts, _FIX)
    try:
        config = json.loads((folder / "transformer" / "config.json").read_bytes())
        fits = (config["_class_name"], config["in_channels"]) == ("WanTransformer3DModel", 16)
    except (OSError, ValueError, KeyError, TypeError):
        fits = False
    if not fits:
        raise InputError(f"{name} is not a Wan 2.1 text-to-video model in diffusers' layout; {_FIX}")
    return Backbone(folder)

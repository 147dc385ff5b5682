"""The command line's sampler: diffusers' own VACE pipeline."""

import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from aia_core import registry
from aia_core.errors import InputError, MissingAssetError
from aia_core.ops.arrays import Bytes
from aia_core.runtime.assets import Asset
from aia_core.runtime.hub import snapshot
from aia_core.runtime.libraries import require
from aia_core.settings import Settings
from aia_core.synthesizers.wan.control import Control, checkpoint
from aia_core.synthesizers.wan.synthesizer import WanSynthesizer
from aia_core.types.identity import Identity

_TOKENS = 512
_FILES = ("*.json", "*.safetensors", "*.model")
_FIX = "download a Wan VACE model in diffusers' layout, and name its folder with --wan-model"


@dataclass(frozen=True)
class DiffusersSampler:
    """Of `chosen`, it reads the steps, the guidance, the shift and the prompts."""

    folder: Path
    chosen: Settings
    device: str

    @property
    def models(self) -> tuple[Asset, ...]:
        files = sorted(self.folder.glob("*/*.safetensors"))
        return tuple(checkpoint(f"{file.parent.name}/{file.name}", file) for file in files)

    @property
    def settings(self) -> dict[str, Any]:
        """The prompts go in as a hash, since they may name a person."""
        chosen = self.chosen
        prompts = hashlib.sha256(f"{chosen.prompt}\n{chosen.negative}".encode()).hexdigest()
        return {
            "host": "diffusers",
            "steps": chosen.steps,
            "cfg": chosen.cfg,
            "shift": chosen.shift,
            "prompts": prompts,
        }

    def sample(self, control: Control, seed: int) -> Bytes:
        return np.asarray((self.run(control, seed, "np")[0] * 255).round().astype(np.uint8))

    def run(self, control: Control, seed: int, output: str) -> Any:
        """The pipeline's result, as its `output_type` names it."""
        chosen, (length, height, width) = self.chosen, control.masks.shape
        pipeline, positive, negative = _loaded(self.folder, self.device, chosen.shift, chosen.prompt, chosen.negative)
        return pipeline(
            prompt_embeds=positive,
            negative_prompt_embeds=negative,
            video=[Image.fromarray(picture) for picture in control.video],
            mask=[Image.fromarray(mask) for mask in control.masks],
            reference_images=[Image.fromarray(control.reference)],
            height=height,
            width=width,
            num_frames=length,
            num_inference_steps=chosen.steps,
            guidance_scale=chosen.cfg,
            generator=torch.Generator().manual_seed(seed),
            output_type=output,
        ).frames


def diffusers_sampler(settings: Settings, device: str) -> DiffusersSampler:
    """A sampler whose libraries and files are all here. The weights load when it first samples."""
    require("the wan engine", "diffusers", "transformers", "accelerate", "ftfy")
    folder = Path(settings.wan_model).expanduser()
    folder = folder if folder.is_dir() else snapshot(settings.wan_model, _FILES, _FIX)
    try:
        kind = json.loads((folder / "model_index.json").read_bytes())["_class_name"]
    except (OSError, ValueError, KeyError):
        kind = None
    if kind != "WanVACEPipeline":
        raise InputError(f"{settings.wan_model} is not a Wan VACE model in diffusers' layout, with a model_index.json")
    return DiffusersSampler(folder, settings, device)


@functools.lru_cache(maxsize=1)
def _loaded(folder: Path, device: str, shift: float, prompt: str, negative: str) -> tuple[Any, Any, Any]:
    """The pipeline on its device, and the two prompts' embeddings."""
    from diffusers import WanVACEPipeline

    half = torch.float32 if device == "cpu" else torch.bfloat16
    try:
        pipeline = WanVACEPipeline.from_pretrained(folder, torch_dtype={"vae": torch.float32, "default": half})
    except (OSError, ValueError) as error:
        raise MissingAssetError(f"{folder} cannot be loaded ({str(error)[:200]}); download it again") from error
    scheduler = pipeline.scheduler
    name = "flow_shift" if "flow_shift" in scheduler.config else "shift"
    pipeline.scheduler = type(scheduler).from_config(scheduler.config, **{name: shift})
    pipeline.set_progress_bar_config(disable=None, leave=False)
    embedded = embedded_prompts(pipeline, prompt, negative, device)
    return pipeline.to(device), *embedded


def embedded_prompts(pipeline: Any, prompt: str, negative: str, device: str) -> tuple[Any, Any]:
    """The text encoder is 11 GB and is needed once: it goes through the device a layer at a time, and is dropped."""
    import accelerate

    accelerate.cpu_offload(pipeline.text_encoder, torch.device(device))
    with torch.no_grad():
        embedded = pipeline.encode_prompt(prompt, negative, max_sequence_length=_TOKENS, device=torch.device(device))
    pipeline.text_encoder = None
    return embedded


def build(identity: Identity, settings: Settings, device: str) -> WanSynthesizer:
    framed = settings.framing, settings.crop, settings.longest_pass, settings.seed
    return WanSynthesizer(diffusers_sampler(settings, device), identity, registry.body(device), *framed)

"""ComfyUI's own VACE conditioning and sampler, so that LoRAs, quantised models and offloading work as elsewhere."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import comfy.sample
import latent_preview
from comfy import model_management
from comfy_extras.nodes_wan import WanVaceToVideo

from aia_core.errors import InputError
from aia_core.ops.arrays import Bytes
from aia_core.ops.convert import to_bytes
from aia_core.runtime.assets import Asset
from aia_core.synthesizers.wan.control import Control, checkpoint

from .wires import tensor


@dataclass(frozen=True, eq=False)
class HostSampler:
    model: Any
    vae: Any
    positive: Any
    negative: Any
    steps: int
    cfg: float
    sampler: str
    scheduler: str

    def __post_init__(self) -> None:
        # Any other Wan model would ignore the anchors and the pose, and say nothing.
        if not hasattr(self.model.model.diffusion_model, "vace_blocks"):
            raise InputError("model is not a Wan VACE model; load one such as wan2.1_vace_1.3B_fp16.safetensors")
        if (self.vae.latent_dim, self.vae.latent_channels) != (3, 16):
            raise InputError("vae is not Wan 2.1's; load wan_2.1_vae.safetensors")

    @property
    def models(self) -> tuple[Asset, ...]:
        """The files that the host's own loaders opened. Other loaders do not say which they did."""
        loaded = (getattr(patcher, "cached_patcher_init", None) for patcher in (self.model, self.vae.patcher))
        files = [Path(how[1][0]) for how in loaded if how and isinstance(how[1][0], str)]
        return tuple(checkpoint(file.name, file) for file in files if file.is_file())

    @property
    def settings(self) -> dict[str, Any]:
        prompts = b"".join(part[0].float().cpu().numpy().tobytes() for part in (*self.positive, *self.negative))
        return {
            "host": "ComfyUI",
            **{name: getattr(self, name) for name in ("steps", "cfg", "sampler", "scheduler")},
            "shift": getattr(self.model.get_model_object("model_sampling"), "shift", None),
            "lora_strengths": sorted({float(patch[0]) for patches in self.model.patches.values() for patch in patches}),
            "prompts": hashlib.sha256(prompts).hexdigest(),
        }

    def sample(self, control: Control, seed: int) -> Bytes:
        model_management.soft_empty_cache()  # The host sizes what it loads by the memory that is free.
        length, height, width = control.masks.shape
        positive, negative, empty, leading = WanVaceToVideo.execute(
            self.positive,
            self.negative,
            self.vae,
            width,
            height,
            length,
            batch_size=1,
            strength=1.0,
            control_video=tensor(control.video),
            control_masks=tensor(control.masks),
            reference_image=tensor(control.reference)[None],
        ).args
        latents = comfy.sample.sample(
            self.model,
            comfy.sample.prepare_noise(empty["samples"], seed),
            self.steps,
            self.cfg,
            self.sampler,
            self.scheduler,
            positive,
            negative,
            empty["samples"],
            callback=latent_preview.prepare_callback(self.model, self.steps),
            seed=seed,
        )
        return to_bytes(self.vae.decode(latents[:, :, leading:])[0].float())

"""The public weights that AHS is assembled from."""

from dataclasses import dataclass
from pathlib import Path

from aia_core.runtime.fetch import model_folders
from aia_core.runtime.hub import snapshot

ADAPTER_FILE = "sdxl_models/ip-adapter-plus_sdxl_vit-h.safetensors"
IMAGE_ENCODER = "models/image_encoder"
FACE_FILE = "photomaker-v1.bin"


@dataclass(frozen=True)
class Source:
    """A repository, or a copy of it named `ahs/<name>` in a model folder."""

    name: str
    repository: str
    patterns: tuple[str, ...]

    def folder(self, *, download: bool = True) -> Path:
        copies = (folder / "ahs" / self.name for folder in model_folders())
        fix = f"put a copy of it at ahs/{self.name} in a folder named by AIA_MODELS, or use the draft"
        return next(filter(Path.is_dir, copies), None) or snapshot(
            self.repository, self.patterns, fix, download=download
        )


INPAINTING = Source(
    "inpainting", "diffusers/stable-diffusion-xl-1.0-inpainting-0.1", ("*.json", "*.txt", "*.fp16.safetensors")
)
BASE = Source("base", "stabilityai/stable-diffusion-xl-base-1.0", ("unet/config.json", "unet/*.fp16.safetensors"))
ADAPTER = Source(
    "ip-adapter", "h94/IP-Adapter", (ADAPTER_FILE, f"{IMAGE_ENCODER}/config.json", f"{IMAGE_ENCODER}/*.safetensors")
)
FACE = Source("photomaker", "TencentARC/PhotoMaker", (FACE_FILE,))


def variant_in(folder: Path) -> str | None:
    """Which of diffusers' two sets of file names a folder has."""
    return "fp16" if any(folder.glob("unet/*.fp16.safetensors")) else None

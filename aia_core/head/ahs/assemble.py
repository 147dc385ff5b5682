"""Build the model from the public weights, and a checkpoint if there is one."""

import functools
import pickle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from aia_core.errors import MissingAssetError, cause_of
from aia_core.head.ahs import sources
from aia_core.runtime.fetch import model_folders
from aia_core.runtime.libraries import require

if TYPE_CHECKING:
    from aia_core.head.ahs.model import AHS


def assemble(trained: Path | None, device: str) -> "AHS":
    """Frozen, and still on the CPU, in the precision for `device`. The VAE stays in float32: it overflows in less."""
    require("the AHS model", "diffusers", "transformers", "accelerate")
    from aia_core.head.ahs import checkpoint

    if trained:
        checkpoint.check(trained)
    folders = [source.folder() for source in (sources.INPAINTING, sources.BASE, sources.ADAPTER, sources.FACE)]
    try:
        model = _public(*folders, kind=torch.float32 if device == "cpu" else torch.float16)
    except (OSError, ValueError, KeyError, RuntimeError, pickle.UnpicklingError) as error:
        cause = cause_of(error)
        raise MissingAssetError(f"the AHS model's public weights cannot be loaded ({cause}); get them again") from error
    if trained:
        checkpoint.read_into(model.trained(), trained)
    for module in (model.s_net, *model.frozen):
        module.requires_grad_(False).eval()
    return model


def loaded(trained: Path | None, device: str) -> "AHS":
    """`assemble`, kept for the next call for as long as the checkpoint and the model folders are unchanged."""
    modified = trained.stat().st_mtime_ns if trained and trained.exists() else 0
    return _kept(trained, device, (modified, *model_folders()))


@functools.lru_cache(maxsize=1)
def _kept(trained: Path | None, device: str, version: object) -> "AHS":
    return assemble(trained, device)


def _public(inpainting: Path, base: Path, adapter: Path, face: Path, *, kind: torch.dtype) -> "AHS":
    import diffusers

    from aia_core.head.ahs.encoders import face_encoder
    from aia_core.head.ahs.model import AHS, widen

    library: Any = diffusers
    sdxl = library.StableDiffusionXLInpaintPipeline.from_pretrained(
        inpainting,
        variant=sources.variant_in(inpainting),
        torch_dtype={"vae": torch.float32, "default": kind},
        add_watermarker=False,  # Its mark is on the whole picture. Ours is added on the way out.
    )
    folder, name = sources.ADAPTER_FILE.split("/")
    sdxl.load_ip_adapter(str(adapter), folder, name, image_encoder_folder=sources.IMAGE_ENCODER)
    for weight in sdxl.unet.encoder_hid_proj.parameters():  # Some are halves of one tensor, which cannot be saved.
        weight.data = weight.data.clone()
    widen(sdxl.unet)
    h_net = library.UNet2DConditionModel.from_pretrained(
        base / "unet", variant=sources.variant_in(base), torch_dtype=kind
    )
    faces = face_encoder(torch.load(face / sources.FACE_FILE, "cpu", weights_only=True)["id_encoder"]).to(kind)
    scheduler = library.DDIMScheduler.from_config(
        sdxl.scheduler.config, timestep_spacing="trailing", clip_sample=False, set_alpha_to_one=True
    )
    return AHS(sdxl, sdxl.unet, h_net, sdxl.image_encoder, faces, scheduler)

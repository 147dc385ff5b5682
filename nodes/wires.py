"""ComfyUI's IMAGE, MASK and VIDEO, converted once, at the edge."""

import io
import weakref
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from comfy_api.latest import InputImpl
from torch import Tensor

from aia_core.errors import InputError
from aia_core.ops.arrays import Bytes
from aia_core.runtime.progress import Progress, counted

from . import files

T = TypeVar("T")


def pictures(images: Tensor) -> Iterator[Bytes]:
    """An IMAGE, (B, H, W, 3 or 4) in 0..1, as (H, W, 3) RGB."""
    from aia_core.ops.convert import to_bytes

    if images.ndim != 4 or images.shape[3] < 3 or not images.numel():
        raise InputError(f"an IMAGE of shape {tuple(images.shape)} holds no colour pictures")
    return (to_bytes(image[..., :3].float().nan_to_num().contiguous()) for image in images)


def picture(images: Tensor, name: str) -> Bytes:
    if len(images) != 1:
        raise InputError(f"{name} is a batch of {len(images)} pictures; pick one with Image From Batch")
    return next(pictures(images))


def masks(batch: Tensor) -> Iterator[Bytes]:
    """A MASK, (B, H, W) or (H, W) in 0..1, as (H, W) arrays."""
    from aia_core.ops.convert import to_bytes

    return (to_bytes(mask.float().nan_to_num()) for mask in batch.reshape(-1, *batch.shape[-2:]))


def tensor(pixels: Bytes, into: Tensor | None = None) -> Tensor:
    """One picture or matte in 0..1."""
    result = torch.empty(pixels.shape) if into is None else into
    np.divide(pixels, np.float32(255), out=result.numpy())
    return result


def video_file(
    video: Any, images: Tensor | None, rate: float, folder: Path, progress: Progress
) -> tuple[Path, range | None]:
    """A file that holds the VIDEO or the IMAGE batch, in `folder` if it had none, and its frames if it was trimmed."""
    from aia_core.edits import incoming

    if video is not None and images is not None:
        raise InputError("both a VIDEO and an IMAGE are connected; keep one")
    path = folder / "connected.mov"
    if isinstance(video, InputImpl.VideoFromFile):
        # Not get_components(), which would hold the whole clip as floats and decode it differently from the core.
        source = video.get_stream_source()
        if isinstance(source, io.BytesIO):
            path.write_bytes(source.getbuffer())
        else:
            path = files.readable(Path(source))
        window = video.get_active_trim_window()
        return path, incoming.frames_within(path, *window) if any(window) else None
    sound = None
    if video is not None:
        parts = video.get_components()
        images, rate = parts.images, parts.frame_rate
        if parts.audio:
            sound = incoming.Sound(parts.audio["waveform"][0].float().cpu().numpy(), parts.audio["sample_rate"])
    if images is None:
        raise InputError("neither a VIDEO nor an IMAGE is connected; connect one")
    frames = counted(pictures(images), "Storing frames", len(images), progress)
    incoming.write_lossless(path, frames, Fraction(rate).limit_denominator(1001), sound)
    return path, None


def with_scratch(make: Callable[[Path], T], owner: Callable[[T], object]) -> T:
    """Call `make` with a temporary folder that lasts as long as `owner` of its result does."""
    scratch = files.scratch()
    try:
        made = make(Path(scratch.name))
    except BaseException:
        scratch.cleanup()
        raise
    weakref.finalize(owner(made), scratch.cleanup)
    return made

"""Pictures that arrive in memory become files, because the gate, consent and the certificate all speak of files."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from aia_core.errors import InputError
from aia_core.media.sources import VideoFile
from aia_core.ops.arrays import Bytes, Floats
from aia_core.types.identity import Identity


@dataclass(frozen=True)
class Sound:
    """`samples` is (channels, N) in -1..1."""

    samples: Floats
    rate: int


def write_lossless(path: Path, frames: Iterable[Bytes], rate: Fraction, sound: Sound | None = None) -> None:
    """(H, W, 3) RGB frames as a QuickTime file. The same frames give the same bytes, so consent can cover them."""
    with av.open(str(path), "w", format="mov", options={"fflags": "+bitexact"}) as target:
        video = target.add_stream("libx264rgb", rate, {"qp": "0", "preset": "ultrafast", "threads": "1"})
        assert isinstance(video, av.VideoStream)
        if sound:
            layout = f"{len(sound.samples)}c"
            audio = target.add_stream("pcm_s16le", sound.rate, layout=layout)
        for index, rgb in enumerate(frames):
            if index == 0:
                video.height, video.width, video.pix_fmt = *rgb.shape[:2], "rgb24"
            target.mux(video.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        target.mux(video.encode(None))
        if sound:
            block = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound.samples, np.float32), "fltp", layout)
            block.sample_rate, block.pts = sound.rate, 0
            target.mux([*audio.encode(block), *audio.encode(None)])


def write_photo(folder: Path, rgb: Bytes) -> Path:
    path = folder / "picture.png"
    Image.fromarray(rgb).save(path, compress_level=1)
    return path


def frames_within(path: Path, start: float, duration: float) -> range:
    """The frames of a video that ComfyUI's trim keeps: `duration` seconds from `start`, or all the rest if it is 0."""
    with VideoFile(path).opened() as container:
        stream = container.streams.video[0]
        assert stream.time_base
        first, end = (int(seconds / stream.time_base) for seconds in (start, start + duration))
        times = [packet.pts for packet in container.demux(stream) if packet.pts is not None and not packet.is_discard]
    return range(sum(time < first for time in times), sum(time < (end if duration else math.inf) for time in times))


def trimmed(within: range | None, start: int = 0, frames: int | None = None) -> tuple[int, int | None]:
    """A trim inside an earlier one, as a start and a length in the file."""
    if within is None:
        return start, frames
    kept = within[start:][:frames]
    if not kept:
        raise InputError(f"start is {start}, but the connected video was trimmed to {len(within)} frames")
    return kept.start, len(kept)


def joined(first: Identity, second: Identity) -> Identity:
    """One identity with the photos of both, each under its own consent."""
    return replace(first, portraits=(*first.portraits, *second.portraits), consents=(*first.consents, *second.consents))

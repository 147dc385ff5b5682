"""The clip: decoded on demand, never held whole."""

import itertools
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from aia_core.errors import InputError
from aia_core.media.sources import Facts, Source, source_at
from aia_core.ops.arrays import Bytes
from aia_core.runtime.progress import Progress, silent

MAX_FRAMES = 250_000


@dataclass(frozen=True)
class Clip:
    """`length` frames of a source, from its frame `start`. The first of them is frame 0 everywhere else."""

    path: Path
    source: Source
    facts: Facts
    sha256: str
    start: int
    length: int

    def pictures(self) -> Generator[av.VideoFrame, None, None]:
        """Upright SDR frames in their own pixel format, with their times.

        There can be fewer than `length`, when a stream opens with frames that no decoder can show.
        """
        size = None
        for index, picture in enumerate(itertools.islice(self.source.pictures(self.start), self.length)):
            size = size or (picture.width, picture.height)
            if size != (picture.width, picture.height):
                raise InputError(f"{self.path} changes size at frame {index}; cut it there or scale it to one size")
            yield picture
        if size is None:
            raise InputError(f"{self.path} has no frame that can be decoded")

    def frames(self) -> Generator[Bytes, None, None]:
        """The same frames as (H, W, 3) RGB. Close the generator before the file is removed: Windows insists."""
        reformatter = VideoReformatter()
        for picture in self.pictures():
            # FFmpeg's aligned buffers fit badly into freed ones, so holding them makes memory grow with the clip.
            yield rgb_of(picture, reformatter).copy()


def rgb_of(picture: av.VideoFrame, reformatter: VideoReformatter | None = None) -> Bytes:
    """A frame as (H, W, 3) RGB, by its own colour tags. Reuse a reformatter over a run of frames."""
    converted = (reformatter or VideoReformatter()).reformat(picture, format="rgb24")
    return np.ascontiguousarray(converted.to_ndarray(), np.uint8)


def open_clip(path: Path, start: int = 0, frames: int | None = None, progress: Progress = silent) -> Clip:
    """Check a video, animation or folder of frames without decoding it. `frames=None` takes it to the end."""
    source = source_at(path)
    facts = source.facts(progress)
    if not 0 <= start < facts.length:
        raise InputError(f"start is {start}, but {path} has frames 0 to {facts.length - 1}")
    if frames is not None and frames < 1:
        raise InputError(f"frames is {frames}; it must be 1 or more")
    length = min(facts.length - start, frames or facts.length)
    if length > MAX_FRAMES:
        raise InputError(f"{path} has {length} frames; the limit is {MAX_FRAMES}, so mint it in parts")
    return Clip(path, source, facts, source.sha256(progress), start, length)

"""The clip: decoded on demand, never held whole."""

import itertools
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from aia_core.errors import InputError
from aia_core.media.plate import Facts, Plate, Source
from aia_core.media.samples import alpha_of, flattened, rgb_of, white_of
from aia_core.media.sequences.source import FrameFiles
from aia_core.media.sources import source_at
from aia_core.media.timecode import Timecode
from aia_core.ops.arrays import Bytes
from aia_core.runtime.progress import Progress, counted, silent

MAX_FRAMES = 250_000


@dataclass(frozen=True)
class Clip:
    """`length` frames of a source, from its frame `start`. The first of them is frame 0 everywhere else.

    It is `transparent` if its alpha hides something, but not everything: an unused channel is all 1 or all 0.
    """

    path: Path
    source: Source
    facts: Facts
    sha256: str
    start: int
    length: int
    transparent: bool = False

    @property
    def timecode(self) -> Timecode | None:
        """Of frame 0."""
        return self.facts.timecode and self.facts.timecode.after(self.start, self.facts.rate)

    @property
    def first_number(self) -> int | None:
        """The number in the name of frame 0, in a folder of frames."""
        return self.source.number_of(self.start) if isinstance(self.source, FrameFiles) else None

    def plates(self) -> Generator[Plate, None, None]:
        """There can be fewer than `length`, when a stream opens with frames that no decoder can show."""
        size = None
        for index, plate in enumerate(itertools.islice(self.source.plates(self.start), self.length)):
            size = size or (plate.picture.width, plate.picture.height)
            if size != (plate.picture.width, plate.picture.height):
                raise InputError(f"{self.path} changes size at frame {index}; cut it there or scale it to one size")
            yield plate
        if size is None:
            raise InputError(f"{self.path} has no frame that can be decoded")

    def pictures(self) -> Generator[av.VideoFrame, None, None]:
        """Upright SDR frames in their own pixel format, with their times."""
        return (plate.picture for plate in self.plates())

    def seen(self, picture: av.VideoFrame, rgb: Bytes | None = None) -> Bytes:
        """One of its pictures, or `rgb` made from that, as (H, W, 3) with grey where the picture is transparent."""
        return flattened(rgb_of(picture) if rgb is None else rgb, alpha_of(picture) if self.transparent else None)

    def frames(self, *, flat: bool = False) -> Generator[Bytes, None, None]:
        """The same frames as (H, W, 3) RGB. Close the generator before the file is removed: Windows insists.

        They show the colour that lies under any transparency, or if they are `flat`, grey in its place.
        """
        reformatter = VideoReformatter()
        for picture in self.pictures():
            # FFmpeg's aligned buffers fit badly into freed ones, so holding them makes memory grow with the clip.
            rgb = rgb_of(picture, reformatter).copy()
            yield self.seen(picture, rgb) if flat else rgb


def open_clip(
    path: Path,
    start: int = 0,
    frames: int | None = None,
    progress: Progress = silent,
    *,
    rate: Fraction | None = None,
    whole: bool = True,
) -> Clip:
    """Check a video, animation or folder of frames. `frames=None` takes it to the end.

    `rate` is for a folder of frames. Unless it must be `whole`, it may have gaps in its numbers, or be half a GIF.
    """
    source = source_at(path, rate)
    facts = source.facts(progress)
    if not 0 <= start < facts.length:
        raise InputError(f"start is {start}, but {path} has frames 0 to {facts.length - 1}")
    if frames is not None and frames < 1:
        raise InputError(f"frames is {frames}; it must be 1 or more")
    length = min(facts.length - start, frames or facts.length)
    if length > MAX_FRAMES:
        raise InputError(f"{path} has {length} frames; the limit is {MAX_FRAMES}, so mint it in parts")
    if whole:
        source.check_whole(start, length)
    clip = Clip(path, source, facts, source.sha256(progress), start, length)
    return replace(clip, transparent=facts.alpha and _is_transparent(clip, progress))


def _is_transparent(clip: Clip, progress: Progress) -> bool:
    hides = shows = False
    with closing(clip.pictures()) as pictures:
        for alpha in map(alpha_of, counted(pictures, "Reading the alpha", clip.length, progress)):
            # A codec may leave opaque alpha a hair short of 1.
            hides = hides or (alpha is not None and alpha.min() < 0.99 * white_of(alpha.dtype))
            shows = shows or alpha is None or bool(alpha.any())
            if hides and shows:
                return True
    return False

"""What a source gives: facts about the whole of it, and each frame both as it is stored and as the engines see it."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol

import av
import numpy as np

from aia_core.errors import InputError
from aia_core.media.photo import in_srgb
from aia_core.media.samples import Samples, frame_of, samples_of
from aia_core.media.timecode import Timecode
from aia_core.media.transfer import DISPLAY, Transfer
from aia_core.runtime.progress import Progress

MAX_SIDE = 8192

DEFAULT_RATE = Fraction(24)
"""Frames a second, for a source that has no timing of its own."""


@dataclass(frozen=True)
class Facts:
    """What is known of a source before it is decoded. The size is as stored, before any rotation.

    Attributes:
        kind: `video`, or the format of numbered frames that keeps it: `png`, `exr` or `dpx`.
        alpha: Whether there is an alpha channel, which may well be opaque.
        sound, subtitles: Each track's codec.
        uneven: Whether the frames differ in duration.
        others: In words, whatever else it holds that no format keeps.
    """

    length: int
    width: int
    height: int
    rate: Fraction
    kind: str = "video"
    depth: int = 8
    alpha: bool = False
    transfer: Transfer = DISPLAY
    chroma_420: bool = False
    profile: bool = False
    pixel_aspect: Fraction | None = None
    timecode: Timecode | None = None
    sound: tuple[str, ...] = ()
    subtitles: tuple[str, ...] = ()
    uneven: bool = False
    others: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plate:
    """One whole, upright frame.

    Attributes:
        picture: In display values, with the frame's time. For most video, it is `stored` itself.
        stored: At the source's own depth, in its own transfer function.
        file: Where it came from, if it is one of a folder's numbered frames.
    """

    picture: av.VideoFrame
    stored: av.VideoFrame | Samples
    file: Path | None = None

    def samples(self) -> Samples:
        return self.stored if isinstance(self.stored, Samples) else samples_of(self.stored)


class Source(Protocol):
    def facts(self, progress: Progress) -> Facts: ...

    def sha256(self, progress: Progress) -> str: ...

    def check_whole(self, start: int, length: int) -> None:
        """Raise InputError if frames are missing that reading would pass over in silence."""

    def plates(self, start: int) -> Iterator[Plate]: ...


def picture_of(samples: Samples, pts: int | None, duration: int, time_base: Any) -> av.VideoFrame:
    """As 8-bit sRGB, at this time."""
    shown = samples.displayed(np.uint8)
    picture = frame_of(Samples(in_srgb(shown.colour, shown.profile), shown.alpha))
    picture.pts, picture.duration, picture.time_base = pts, duration, time_base
    return picture


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{path} is {width}×{height}; the limit is {MAX_SIDE} pixels a side, so scale it down")

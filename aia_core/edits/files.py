"""An artist's mattes and painted anchors, from files: what the graph takes on its wires."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from aia_core import steps
from aia_core.edits.painted import set_anchor
from aia_core.errors import InputError
from aia_core.media.clip import Clip, open_clip
from aia_core.media.samples import as_type
from aia_core.ops.arrays import Bytes
from aia_core.runtime.progress import Progress, counted
from aia_core.types.mint import Mint


@dataclass(frozen=True)
class Edits:
    """
    Attributes:
        hold_out, add_to_matte: Mattes that are white where the real pixels must stay, and where the swap must go.
        anchors: By frame, the whole frame with the new face painted on it.
        carry: Whether the other anchors are made from the painted ones too.
    """

    hold_out: Path | None = None
    add_to_matte: Path | None = None
    anchors: Mapping[int, Path] = field(default_factory=dict)
    carry: bool = False

    def check(self, clip: Clip) -> None:
        """Refuse, before the clip is tracked, what can already be seen not to fit it."""
        if self.carry and not self.anchors:
            raise InputError("there is no painted anchor to carry; give one with --anchor FRAME=PICTURE")
        for path in filter(None, (self.hold_out, self.add_to_matte)):
            _matte_for(clip, path)
        for frame, path in self.anchors.items():
            if not 0 <= frame < clip.length:
                raise InputError(f"{path} is for frame {frame}, but the clip has frames 0 to {clip.length - 1}")
            _picture(path)

    def masked(self, tracked: steps.Tracked, progress: Progress) -> steps.Tracked:
        for path, paint in ((self.add_to_matte, True), (self.hold_out, False)):
            if path:
                matte = _matte_for(tracked.track.clip, path)
                masks = counted(_masks(matte), "Reading the matte", matte.length, progress)
                tracked = steps.mask(tracked, masks, paint=paint)
        return tracked

    def painted(self, mint: Mint, progress: Progress) -> Mint:
        for frame, path in self.anchors.items():
            mint = set_anchor(mint, frame, _picture(path), carry=self.carry, progress=progress)
        return mint


NO_EDITS = Edits()


def _picture(path: Path) -> Bytes:
    """Read as a clip's frame is, so that an EXR painted on the plate is seen as the plate is."""
    clip = open_clip(path)
    if clip.length > 1:
        raise InputError(f"{path} has {clip.length} frames, but a painted anchor is one picture")
    (rgb,) = clip.frames()
    return rgb


def _matte_for(clip: Clip, path: Path) -> Clip:
    """One frame for all, one for each frame that is used, or one for each frame of the untrimmed clip."""
    matte = open_clip(path)
    if matte.length not in (1, clip.length, clip.facts.length):
        raise InputError(f"{path} has {matte.length} frames for the clip's {clip.length}; give as many, or one for all")
    wanted, found = (next(one.frames()).shape for one in (clip, matte))
    if found != wanted:
        raise InputError(f"{path} is {found[1]}×{found[0]}, but the clip is {wanted[1]}×{wanted[0]}")
    return matte if matte.length in (1, clip.length) else open_clip(path, clip.start, clip.length)


def _masks(matte: Clip) -> Iterator[Bytes]:
    """Its alpha if it has any, and otherwise its brightness as stored: a matte has no transfer function."""
    for plate in matte.plates():
        samples = plate.samples()
        if matte.transparent and samples.alpha is not None:
            yield as_type(samples.alpha, np.uint8)
        else:
            yield cv2.cvtColor(as_type(samples.colour, np.uint8), cv2.COLOR_RGB2GRAY)

"""Swapped pixels that leave by a wire or a preview. No interface reads a patch in any other way."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from aia_core import gate
from aia_core.arrays import Bytes
from aia_core.media.overlay import overlaid_rgb
from aia_core.media.writer import write_png
from aia_core.mint import Mint
from aia_core.output.pair import face_overlay, write_pair
from aia_core.output.sheet import contact_sheet, telling_frames
from aia_core.progress import Progress, counted, silent


def sheet(mint: Mint, count: int = 4) -> Bytes:
    """Real faces above minted ones, for a few frames that include the worst."""
    gate.check_consent(mint)
    return contact_sheet(mint, telling_frames(mint, count))


def face(mint: Mint, frame: int) -> tuple[Bytes, Bytes]:
    """One frame's face, real and minted, at the clip's own scale."""
    gate.check_consent(mint)
    overlay = face_overlay(mint.track, mint.patches[frame])
    return overlay.before, overlay.after


def frames(mint: Mint, progress: Progress = silent) -> Iterator[tuple[Bytes, Bytes]]:
    """Every whole frame, (H, W, 3), with its matte, (H, W)."""
    gate.check_consent(mint)
    track = mint.track
    for frame, picture in enumerate(counted(track.clip.pictures(), "Compositing", track.length, progress)):
        patch, matte = mint.patches.get(frame), np.zeros(track.size[::-1], np.uint8)
        if patch:
            in_frame, in_box = patch.box.shared(*track.size)
            matte[in_frame] = patch.matte[in_box]
        yield overlaid_rgb(picture, [face_overlay(track, patch)] if patch else []), matte


def write_picture(path: Path, rgb: Bytes) -> None:
    """Save a picture from this module as a PNG that says it is synthetic."""
    write_png(path, rgb)


def write_video(mint: Mint, folder: Path, progress: Progress = silent) -> Path:
    """Write the mint as it stands into an empty folder, uncertified, and return the MP4."""
    gate.check_consent(mint)
    write_pair(mint, folder, "mp4", progress)
    return folder / "swap.mp4"

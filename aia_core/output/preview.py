"""Swapped pixels that leave by a wire or a preview. No interface reads a patch in any other way.

All of them carry the watermark, and every file is signed.
"""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from aia_core import gate
from aia_core.media.overlay import matte_of, overlaid_rgb
from aia_core.ops.arrays import Bytes
from aia_core.output.folder import staging_beside
from aia_core.output.pair import all_overlays, face_overlays, write_pair
from aia_core.output.sheet import contact_sheet, representative_frames
from aia_core.output.still import write_signed
from aia_core.provenance import credentials
from aia_core.provenance.keys import signing_key
from aia_core.provenance.watermark import marked
from aia_core.runtime.progress import Progress, counted, silent
from aia_core.types.mint import Mint


def sheet(mint: Mint, count: int = 4) -> Bytes:
    """Real faces above minted ones, for a few frames that include the worst."""
    gate.check_consent(mint)
    shown = {frame: marked(mint.patches[frame]) for frame in representative_frames(mint, count)}
    return contact_sheet(replace(mint, patches=shown), list(shown))


def face(mint: Mint, frame: int) -> tuple[Bytes, Bytes]:
    """One frame's face, real and minted, at the clip's own scale."""
    gate.check_consent(mint)
    ((overlay,),) = face_overlays(mint, [frame])
    return overlay.before, overlay.after


def frames(mint: Mint, progress: Progress = silent) -> Iterator[tuple[Bytes, Bytes]]:
    """Every whole frame, (H, W, 3), with its matte, (H, W). What is transparent in the clip is grey."""
    gate.check_consent(mint)
    track = mint.track
    pictures = counted(track.clip.pictures(), "Compositing", track.length, progress)
    for picture, overlays in zip(pictures, all_overlays(mint), strict=True):
        yield track.clip.seen(picture, overlaid_rgb(picture, overlays)), matte_of(overlays, *track.size)


def write_picture(path: Path, rgb: Bytes) -> None:
    """Save a picture from this module as a PNG, signed as synthetic."""
    write_signed(path, rgb)


def write_video(mint: Mint, folder: Path, progress: Progress = silent) -> Path:
    """Write the mint as it stands into an empty folder, uncertified, and return the MP4."""
    gate.check_consent(mint)
    key = signing_key()
    with staging_beside(folder) as scratch:  # So that a cancelled preview leaves no unsigned file.
        write_pair(mint, scratch, "mp4", progress)
        for video in sorted(scratch.iterdir()):
            credentials.sign(video, key)
            shutil.move(video, folder / video.name)
    return folder / "swap.mp4"

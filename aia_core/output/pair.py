"""The swapped video and its matte: writing them, and reading back what a viewer will see."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from aia_core.media.clip import open_clip
from aia_core.media.label import label_above
from aia_core.media.overlay import BT709, Overlay
from aia_core.media.writer import saved_path, writing
from aia_core.ops.arrays import Bytes
from aia_core.provenance.watermark import marked_rgbs
from aia_core.runtime.executor import flat_map, read_ahead
from aia_core.runtime.progress import Progress, counted
from aia_core.types.mint import Mint
from aia_core.types.patch import Patch, interleaved
from aia_core.types.track import Track


def write_pair(mint: Mint, folder: Path, format: str, progress: Progress, *, label: bool = False) -> None:
    """Marked, but not yet signed. Frames without a patch pass through, with an empty matte."""
    track = mint.track
    black = black_frame(*track.size, rgb=format != "mp4")

    with (
        writing(saved_path(folder, "swap", format), track.clip, format) as swap,
        writing(saved_path(folder, "matte", format), track.clip, format, matte=True) as matte,
        closing(read_ahead(track.clip.pictures())) as decoded,
    ):
        pictures = counted(decoded, "Saving", track.length, progress)
        for frame, (picture, changes) in enumerate(zip(pictures, face_overlays(mint), strict=True)):
            masks = [_matte_overlay(track, mint.patches[frame])] if changes else []
            black.pts, black.duration, black.time_base = picture.pts, picture.duration, picture.time_base
            if label:
                changes.append(label_above(picture, changes))
                place = label_above(black, masks)
                masks.append(replace(place, after=np.full_like(place.after, 255)))
            swap.write(picture, changes)
            matte.write(black, masks)


def as_saved(mint: Mint, folder: Path, format: str, progress: Progress) -> Mint:
    """The mint with its patches cut from the saved video instead, and no scores yet."""
    # Closed on a cancel too: Windows cannot remove a folder with an open file in it.
    with closing(open_clip(saved_path(folder, "swap", format)).frames()) as decoded:
        patches = {
            frame: mint.patches[frame].showing(mint.patches[frame].box.cut(rgb))
            for frame, rgb in enumerate(counted(decoded, "Reading back", mint.track.length, progress))
            if frame in mint.patches
        }
    return replace(mint, patches=patches, scores={})


def face_overlays(mint: Mint, frames: Sequence[int] | None = None) -> Iterator[list[Overlay]]:
    """For each frame, or each of `frames`, its patch if it has one, as it may leave the pack: with the watermark."""
    track, wanted = mint.track, range(mint.track.length) if frames is None else frames

    def overlays(batch: list[int]) -> Iterator[Overlay]:
        for frame, rgb in zip(batch, marked_rgbs([mint.patches[frame] for frame in batch]), strict=True):
            yield _overlay(track, mint.patches[frame], interleaved(track.observations[frame].plate.read()), rgb)

    made = flat_map(overlays, track.batches(frame for frame in wanted if frame in mint.patches), "cpu")
    return ([next(made)] if frame in mint.patches else [] for frame in wanted)


def _matte_overlay(track: Track, patch: Patch) -> Overlay:
    grey = cv2.merge([patch.matte] * 3)
    return _overlay(track, patch, np.zeros_like(grey), grey)


def _overlay(track: Track, patch: Patch, before: Bytes, after: Bytes) -> Overlay:
    (rows, columns), in_box = patch.box.shared(*track.size)
    return Overlay(columns.start, rows.start, before[in_box], after[in_box])


def black_frame(width: int, height: int, rgb: bool) -> av.VideoFrame:
    black = av.VideoFrame.from_ndarray(np.zeros((height, width, 3), np.uint8), format="rgb24")
    if not rgb:  # Converted once here, instead of once a frame by the writer.
        black = black.reformat(format="yuv444p" if width % 2 or height % 2 else "yuv420p")
        black.colorspace, black.color_range = BT709, ColorRange.MPEG
    return black

"""Contact sheets: the real face above the minted one."""

from collections.abc import Sequence

import cv2
import numpy as np

from aia_core.ops.arrays import Bytes
from aia_core.types.mint import CHANNELS, Mint
from aia_core.types.patch import interleaved

TILE = 240


def worst_frame(mint: Mint) -> int | None:
    """The worst frame of the first channel that fails, or else the lowest in identity. None before any scoring."""
    lowest = [
        min((score.margin, frame) for frame, score in mint.scores[channel].items())
        for channel in CHANNELS
        if mint.scores.get(channel)
    ]
    return min(lowest, key=lambda found: found[0] >= 0)[1] if lowest else None


def representative_frames(mint: Mint, count: int) -> list[int]:
    """Up to `count` frames, evenly spread, with the worst among them."""
    frames, worst = sorted(mint.patches), worst_frame(mint)
    chosen = sorted({frames[round(place)] for place in np.linspace(0, len(frames) - 1, count)})
    if worst is not None:
        chosen[int(np.argmin(np.abs(np.array(chosen) - worst)))] = worst
    return chosen


def contact_sheet(mint: Mint, frames: Sequence[int]) -> Bytes:
    """(2 · TILE, frames · TILE, 3)."""
    columns = []
    for frame in frames:
        patch = mint.patches[frame]
        in_frame = patch.box.shared(*mint.track.size)[1]
        pair = interleaved(mint.track.observations[frame].plate.read()), patch.rgb
        columns.append(np.vstack([_tile(picture[in_frame]) for picture in pair]))
    return np.hstack(columns)


def _tile(rgb: Bytes) -> Bytes:
    scale = TILE / max(rgb.shape[:2])
    height, width = (max(1, round(side * scale)) for side in rgb.shape[:2])
    fitted = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    top, left = (TILE - height) // 2, (TILE - width) // 2
    return np.pad(fitted, ((top, TILE - height - top), (left, TILE - width - left), (0, 0)), constant_values=32)

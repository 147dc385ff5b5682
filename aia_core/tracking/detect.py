"""MediaPipe's single-shot detectors, and a tiled search that finds small faces with them."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime import assets
from aia_core.runtime.litert import model, normalise_exposure, sigmoid

UPRIGHT = 0.85
"""A score that a face on its side seldom reaches."""

_LIKELY = 0.7
_SMALLEST_TILE = 256
_TILE_LEVELS = 3
_SEARCHED = 640  # A long side at which the smallest tiles still fill the detector's input.


@dataclass(frozen=True)
class Detection:
    """A score in 0..1, then a box's centre (2,) and side, and key points (K, 2), in the picture's pixels."""

    score: float
    centre: Floats
    side: float
    points: Floats

    def overlaps(self, centre: Floats, side: float) -> bool:
        return bool(np.linalg.norm(self.centre - centre[:2]) < 0.45 * max(self.side, side))


@dataclass(frozen=True)
class SingleShotDetector:
    """`grids` gives, for each output layer, its cells per side and its boxes per cell."""

    asset: assets.Asset
    grids: tuple[tuple[int, int], ...]
    black: float

    @functools.cached_property
    def _cell_centres(self) -> Floats:
        layers = []
        for cells, boxes in self.grids:
            steps = (np.arange(cells) + 0.5) / cells
            layers.append(np.stack(np.meshgrid(steps, steps), axis=2).reshape(-1, 2).repeat(boxes, axis=0))
        return np.concatenate(layers)

    def __call__(self, rgb: Bytes, square: RotatedBox, threshold: float) -> list[Detection]:
        """What the detector sees in one square of the picture, best first."""
        net = model(self.asset)
        boxes, logits = net(normalise_exposure(square.cut(rgb, net.size)), self.black)
        scores = sigmoid(logits.ravel())
        found = []
        for index in np.flatnonzero(scores >= threshold):
            pairs = boxes[0, index].reshape(-1, 2) / net.size
            points = square.to_picture(pairs + self._cell_centres[index])
            found.append(Detection(float(scores[index]), points[0], float(pairs[1].max() * square.side), points[2:]))
        return strongest(found)


FAR = SingleShotDetector(assets.FAR_DETECTOR, ((48, 1),), black=-1.0)
NEAR = SingleShotDetector(assets.NEAR_DETECTOR, ((16, 2), (8, 6)), black=-1.0)
PALMS = SingleShotDetector(assets.PALM_DETECTOR, ((24, 2), (12, 6)), black=0.0)


def strongest(detections: list[Detection]) -> list[Detection]:
    """Of each overlapping group, the best; best first."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda d: -d.score):
        if not any(detection.overlaps(other.centre, other.side) for other in kept):
            kept.append(detection)
    return kept


class Detector(Protocol):
    @property
    def models(self) -> tuple[assets.Asset, ...]: ...

    def find(self, rgb: Bytes) -> list[Detection]:
        """Likely faces, with the picture's left eye and its right eye as the first two points. Some may be false."""


@dataclass(frozen=True)
class TiledDetector:
    """Finds faces from about 1/50 of a large picture's long side, or 1/30 of a small one's, up to all of it."""

    threshold: float = 0.4
    models: tuple[assets.Asset, ...] = (assets.FAR_DETECTOR, assets.NEAR_DETECTOR)

    def find(self, rgb: Bytes) -> list[Detection]:
        factor = max(1, max(rgb.shape[:2]) // _SEARCHED)
        if min(rgb.shape[:2]) >= factor > 1:  # Once, instead of once for each tile.
            small = cv2.resize(rgb, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
            found = self._find(small, factor)
            return [Detection(d.score, d.centre * factor, d.side * factor, d.points * factor) for d in found]
        return self._find(rgb, 1)

    def _find(self, rgb: Bytes, shrunk: int) -> list[Detection]:
        height, width = rgb.shape[:2]
        found = NEAR(rgb, RotatedBox(width / 2, height / 2, 1.3 * max(width, height)), self.threshold)
        for tile in _tiles(width, height, _SMALLEST_TILE / shrunk):
            found += FAR(rgb, tile, self.threshold)
        if all(seen.score < UPRIGHT for seen in found):  # The detectors know only faces that are roughly upright.
            found += (seen for turns in (1, 2, 3) for seen in turned_faces(rgb, turns))
        return strongest(found)


def turned_faces(rgb: Bytes, turns: int) -> list[Detection]:
    """The likely faces, if not small, that `np.rot90(rgb, turns)` would set upright. They are in `rgb`'s pixels."""
    height, width = rgb.shape[:2]
    square = RotatedBox(width / 2, height / 2, max(height, width), turns * math.pi / 2)
    return [*NEAR(rgb, square, _LIKELY), *FAR(rgb, square, _LIKELY)]


def _tiles(width: int, height: int, smallest: float) -> Iterator[RotatedBox]:
    side = float(max(width, height))
    for level in range(_TILE_LEVELS):
        if level > 1 and side < smallest:
            return
        for y in _tile_centres(height, side):
            for x in _tile_centres(width, side):
                yield RotatedBox(x, y, side)
        side *= 0.55


def _tile_centres(length: int, side: float) -> list[float]:
    if length <= side:
        return [length / 2]
    count = math.ceil((length - side) / (0.85 * side)) + 1
    return [float(centre) for centre in np.linspace(side / 2, length - side / 2, count)]


def build(device: str) -> TiledDetector:
    return TiledDetector()

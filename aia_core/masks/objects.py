"""Objects, lettering and loose hair in front of the face.

The probes and the face's usual appearance say roughly where a thing is. Its colours and edges then give its outline.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import special

from aia_core.masks import appearance, probe
from aia_core.masks.appearance import Appearance, Unwrapped
from aia_core.masks.colour_model import ColourModel
from aia_core.masks.face_region import FaceRegion, Pixels
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.distance import distance_to_zero

_INNER = 0.045  # Face heights.
_SURE, _CONVINCING, _PLAUSIBLE = 1.5, 2.2, 1.4  # Log odds: of a pixel, and of a whole thing with its outline.


@dataclass(frozen=True)
class Evidence:
    """One frame. `visible` (H, W) is 0 on what is known to be hidden already, such as under a hand."""

    region: FaceRegion
    visible: Floats

    @functools.cached_property
    def unwrapped(self) -> Unwrapped:
        return appearance.unwrapped(self.region, self.visible)

    @functools.cached_property
    def odds(self) -> Floats:
        """As `probe.log_odds`."""
        return probe.log_odds(self.region, appearance.from_skin(self.region, self.unwrapped))

    @functools.cached_property
    def inner(self) -> Pixels:
        """Where the face should be in view. Near its rim, the mesh often lies on hair or scenery."""
        depth = distance_to_zero((self.region.inset > 0).view(np.uint8)) / self.region.size
        return (np.minimum(self.region.inset, depth) > _INNER) & ~_grown(self.visible < 0.9, 6)

    def bare(self) -> Unwrapped:
        """Without anything that the probes suspect."""
        suspect = _grown(_soft(self.odds[:-1].max(0), 1.5) > 0, 3)
        return appearance.unwrapped(self.region, self.visible * ~suspect)

    @property
    def may_show_glasses(self) -> bool:
        return int(np.count_nonzero((self.odds[-1] > 0) & self.inner)) > 0.002 * self.region.size**2

    def glasses(self, shape: tuple[int, ...]) -> Bytes:
        """Over a plate of this height and width: the chance of a frame of glasses, as 0..255."""
        return self.region.enlarged(special.expit(self.odds[-1]) * (self.visible > 0.9), shape)

    def change(self, usual: Appearance) -> Floats:
        """(H, W): the log odds that a difference from the usual appearance adds."""
        return 2 * (appearance.from_usual(self.region, self.unwrapped, usual) - 0.7).clip(0, 2)

    def shows(self, change: Floats) -> bool:
        return int(np.count_nonzero((change > 0.6) & self.inner)) > 0.002 * self.region.size**2


@dataclass(frozen=True)
class Occluders:
    """Solid things, lettering and strands, (3, H, W); and the share of the face that is left undecided."""

    kinds: Pixels
    doubt: float

    @property
    def covered(self) -> Pixels:
        return np.asarray(self.kinds.any(0))


@dataclass(frozen=True)
class Expected:
    """What other frames of the shot have shown: each kind of `Occluders` or not, and the colours of solid things."""

    kinds: tuple[bool, ...] = (False, False, False)
    colours: ColourModel | None = None


def _soft(values: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(values.astype(np.float32), (0, 0), sigma)


def _grown(mask: Pixels, by: int) -> Pixels:
    return cv2.dilate(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * by + 1,) * 2)) > 0


def _pieces_with(mask: Pixels, seeds: Pixels, least: float = 1) -> Pixels:
    """The connected pieces of `mask` that hold at least so many pixels of `seeds`."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    return (np.bincount(labels[seeds & mask], minlength=count) >= max(least, 1))[labels]


def _seeds(frame: Evidence, change: Floats, expected: Expected) -> tuple[Floats, Pixels]:
    """The log odds of a solid thing, of lettering and of strands, (3, H, W); and where each is beyond doubt."""
    plain, patterned, lettering, strands, rims = frame.odds
    lettering, strands = (thin - (rims - thin).clip(0, 3) for thin in (lettering, strands))
    odds = np.stack([np.logaddexp(plain, patterned), lettering, strands]) + change
    area = frame.region.size**2 * np.where(expected.kinds, 0.4, 1) * (0.003, 0.005, 0.005)
    solid, lettering, strands = (
        (_soft(one.clip(-6, 6), sigma) > _SURE) & frame.inner for one, sigma in zip(odds, (2, 0.5, 1), strict=True)
    )
    words = cv2.dilate(lettering.view(np.uint8), np.ones((3, 21), np.uint8)) > 0
    return odds, np.stack(
        [
            _pieces_with(solid, solid, area[0]),
            lettering & _pieces_with(words, lettering, area[1]),
            strands & _pieces_with(_grown(strands, 2), strands, area[2]),
        ]
    )


def _solid(frame: Evidence, odds: Floats, seeds: Pixels) -> tuple[Pixels, Pixels]:
    """The things that `seeds` lie in: those that are convincing, and those that are only plausible."""
    region, on_face = frame.region, frame.region.inset > 0.02
    away = distance_to_zero((~seeds).view(np.uint8)) / region.size
    colours = ColourModel.of([(region, seeds, frame.inner & (odds < -1) & (away > 0.03))]).odds(region).clip(-4, 4)
    # Off the face the probes cannot tell an object from the scenery, so its colours and edges decide alone.
    gain = np.where(on_face, odds.clip(-5, 4) + 1 + colours - 8 * (away - 0.08).clip(0), colours - 0.5) + 4 * seeds
    count, labels = cv2.connectedComponents(_pieces_with(region.superpixels.cut(0.04 * gain), seeds).view(np.uint8))
    sharpness, scores = cv2.dilate(region.sharpness, None), np.zeros(count)
    for label in range(1, count):
        piece = labels == label
        outline = sharpness[_grown(piece, 1) & ~piece & on_face & (frame.visible > 0.9)]
        # Smooth skin and flat shadow can pass for a plain object, but they have no outline.
        crisp = min(float(np.median(outline)), 2.1) if outline.size else 0
        scores[label] = np.quantile(odds[piece & (frame.inner | seeds)], 0.7) + 4 * (crisp - 1.5)
    found = (scores > _CONVINCING)[labels]
    # A superpixel can straddle a faint outline or a corner.
    found = _pieces_with(found | (_grown(found, 5) & (_soft(gain, 0.8) > 1.5)), found)
    return found, (scores > _PLAUSIBLE)[labels]


def _lettering(frame: Evidence, odds: Floats, seeds: Pixels) -> Pixels:
    """Whatever has the letters' colour in the rows that they are in."""
    rgb = frame.region.rgb.astype(np.float32)
    behind = cv2.medianBlur(frame.region.rgb, 11).astype(np.float32)
    contrast = np.linalg.norm((rgb - behind)[seeds], axis=1)
    ink = np.median(rgb[seeds][contrast >= np.quantile(contrast, 0.6)], axis=0)
    to_ink = np.linalg.norm(rgb - ink, axis=2)
    # The local colour that is least like the ink is what the letters were written over.
    paper = cv2.morphologyEx(to_ink, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    rows = cv2.dilate((seeds.sum(1) >= 2).astype(np.uint8)[:, None], np.ones((13, 1), np.uint8)) > 0
    inked = (to_ink < 0.65 * paper - 4) | ((to_ink < 25) & (frame.region.inset < _INNER))
    return (rows & inked) | _pieces_with(odds > 0, seeds)


def _strands(frame: Evidence, odds: Floats, seeds: Pixels) -> Pixels:
    colours = ColourModel.of([(frame.region, seeds, frame.inner & (odds < -1))]).odds(frame.region).clip(-3, 3)
    return _pieces_with((_soft(odds.clip(-6, 4) + colours, 0.7) > 0) & _grown(odds > 0, 6) | seeds, seeds)


def _like_a_shadow(frame: Evidence, solid: Pixels) -> Pixels:
    """All of `solid` if it is the skin's own colour, only darker: a hard shadow looks the same, and is no object."""
    if not (on_face := solid & frame.inner).any():
        return on_face
    tone = frame.unwrapped.tone.flatten().numpy()
    luma, *chroma = np.median(frame.region.colour[on_face], axis=0) - tone
    return on_face & (luma < -0.3 and np.hypot(*chroma) < 0.25 * np.hypot(*tone[1:]))


def expected_from(frames: Sequence[tuple[Evidence, Occluders]]) -> Expected:
    counts = np.sum([found.kinds.any((1, 2)) for _, found in frames], axis=0)
    solids = [(one.region, found.kinds[0] & one.inner, ~_grown(found.kinds[0], 3)) for one, found in frames]
    return Expected(tuple((counts > 1).tolist()), ColourModel.of(solids) if counts[0] else None)


def occluders(frame: Evidence, change: Floats, expected: Expected) -> Occluders:
    """Less is needed to find what is `expected`, so that it does not come and go from frame to frame."""
    odds, seeds = _seeds(frame, change, expected)
    kinds, plausible = np.zeros_like(seeds), seeds[1] | seeds[2]
    if seeds[0].any():
        kinds[0], likely = _solid(frame, odds[0], seeds[0])
        plausible |= likely
    if expected.colours:  # These are found beside the face too, or its new outline would bend them.
        colours = _soft(expected.colours.odds(frame.region), 1)
        alike = (colours > 0.5) & ((odds[0] > 0) | (frame.region.inset < _INNER) | kinds[0])
        kinds[0] |= _pieces_with(alike, colours > 2.5, 0.003 * frame.region.size**2)
    for kind, outline in enumerate((_lettering, _strands), start=1):
        sure = seeds[kind] & ~_grown(np.asarray(kinds.any(0)), 2)
        if sure.any() and np.quantile(odds[kind][sure], 0.7) > (_CONVINCING if expected.kinds[kind] else 2 * _SURE):
            kinds[kind] = outline(frame, odds[kind], sure)
    covered = np.asarray(kinds.any(0))
    # Beside a thing, what the probes still suspect is likely a part of it that was missed.
    plausible |= _pieces_with(_soft(odds.max(0).clip(-6, 6), 2) > 0.5, covered & frame.inner)
    undecided = (plausible & ~_grown(covered, 3) | _like_a_shadow(frame, kinds[0])) & frame.inner
    return Occluders(kinds, int(undecided.sum()) / max(int(np.count_nonzero(frame.region.inset)), 1))

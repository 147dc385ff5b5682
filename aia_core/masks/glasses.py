"""Glasses are rigid, so their frame is fitted once to some pictures of a face, and then followed."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from aia_core.masks.lines import FACE, WIDTHS, LineMap
from aia_core.ops.arrays import Bytes, Floats

_POINTS = 48
_SIDES = np.array([[-1, 1, 1], [1, 1, 1]], np.float32)[:, None]
_WORN, _WORN_IN_ONE = 0.18, 0.27  # One picture alone can fit its wrinkles better than several can.
_LOST = 0.3  # Of the usual strength along the rims.
_FITTED = 4  # Pictures from which a first guess at the rim is taken.


@dataclass(frozen=True)
class Glasses:
    """Curves (N, 3) in head space, from the root of the nose. Rim and arm are those on the picture's right.

    `widths` has the thickness of the rim, of the bridge and of the arm, with the face's height as 1. `strength`
    is how clearly the rims usually show.
    """

    rim: Floats
    bridge: Floats
    arm: Floats
    widths: tuple[Floats, Floats, Floats]
    strength: float


def _on_front(x: Floats, y: Floats) -> Floats:
    """(..., 3): points on the frame's front, which stands before the nose and curves back a little."""
    return np.stack(np.broadcast_arrays(x, y, 0.3 * x * x - 0.015), axis=-1).astype(np.float32)


def _choices(*ranges: Sequence[float] | Floats) -> Floats:
    """(ranges, combinations, 1)."""
    return np.array(list(itertools.product(*ranges)), np.float32).T[..., None]


@functools.cache
def _rims() -> Floats:
    """(many, 48, 3): lenses from round to nearly square, by their inner, outer, upper and lower edges."""
    inner, outer, top, bottom, power = _choices(
        np.arange(0.03, 0.08, 0.015),
        np.arange(0.3, 0.42, 0.016),
        np.arange(-0.125, -0.005, 0.015),
        np.arange(0.105, 0.245, 0.015),
        (1.0, 0.72),
    )
    turn = np.linspace(0, 2 * np.pi, _POINTS, endpoint=False)
    x, y = (0.5 + np.sign(wave) * np.abs(wave) ** power / 2 for wave in (np.cos(turn), np.sin(turn)))
    return _on_front(inner + (outer - inner) * x, top + (bottom - top) * y)


def _placed(lines: LineMap, rim: Floats, reach: int = 6) -> tuple[Floats, Floats]:
    """Both rims in the strip, (2, N, 2), each moved to where it fits best; and those shifts, (2, 1, 2)."""
    rims, steps = lines.projected(rim * _SIDES), _choices(*[range(-reach, reach + 1)] * 2).transpose(1, 2, 0)
    scores = lines.along(rims[:, None], steps).mean(2) - 0.0008 * np.square(steps).sum((1, 2))
    # The two are joined, so each leans toward where the other fits.
    apart = np.square(steps[:, 0, None] - steps[:, 0]) @ np.array([0.002, 0.006])
    best = np.unravel_index((scores[0][:, None] + scores[1] - apart).argmax(), apart.shape)
    return rims + steps[list(best)], steps[list(best)]


def _normals(curves: Floats) -> Floats:
    tangents = np.roll(curves, -1, axis=-2) - np.roll(curves, 1, axis=-2)
    return (
        tangents[..., ::-1] * np.array([1, -1], np.float32) / (np.linalg.norm(tangents, axis=-1, keepdims=True) + 1e-6)
    )


def _best_path(scores: Floats, stiffness: float) -> Floats:
    """(N,): for `scores` (offsets, N) around a closed curve, the smooth choice of offsets with the greatest sum."""
    steps, count = np.arange(len(scores)), scores.shape[1]
    bend, total, before = stiffness * np.square(steps[:, None] - steps), np.zeros(len(scores)), []
    for column in np.tile(scores, 2).T:  # Twice round, of which the middle is kept, so that the ends meet.
        options = total - bend
        before.append(options.argmax(1))
        total = options.max(1) + column
    path = list(itertools.accumulate(before[:0:-1], lambda at, came: came[at], initial=total.argmax()))[::-1]
    chosen = np.roll(path[count // 2 : count // 2 + count], count // 2) - (len(scores) - 1) / 2
    return ndimage.gaussian_filter1d(chosen, 1.2, mode="wrap")


def _refined(maps: Sequence[LineMap], rim: Floats) -> Floats:
    """The rim, bent to follow the lines that all the pictures and both lenses share."""
    normals = _normals(rim[:, :2]) / FACE
    moved = _on_front(*(rim[:, :2] + np.arange(-5, 6)[:, None, None] * normals).transpose(2, 0, 1))
    scores = [one.along(one.projected(moved * _SIDES[:, None]), _placed(one, rim)[1][:, None]) for one in maps]
    return _on_front(*(rim[:, :2] + _best_path(np.mean(scores, (0, 1)), 0.08)[:, None] * normals).T)


def _first_guess(lines: LineMap) -> Floats:
    coarse = replace(lines, strength=ndimage.maximum_filter(lines.strength, (1, 2, 2)))
    scores = sum(coarse.along(coarse.projected(_rims()[:, ::2] * side)).mean(1) for side in _SIDES)
    return _rims()[np.argmax(scores)]


def _bridges(rim: Floats) -> Floats:
    """(many, 12, 3): arches between the rims."""
    inner = rim[_POINTS // 2 - 3 : 3 * _POINTS // 4 - 3][::-1]  # Downward, along the side by the nose.
    height, rise = _choices(np.linspace(inner[0, 1], inner[-1, 1], 24), (0, 0.008, 0.016, 0.024))
    across = np.linspace(-1, 1, 12)
    return _on_front(np.interp(height, inner[:, 1], inner[:, 0]) * across, height - rise * (1 - across**2))


def _arms(rim: Floats) -> Floats:
    """(many, 24, 3): out from the rim to a hinge, and back from there to the ear."""
    outer = np.roll(rim, _POINTS // 6, axis=0)[: _POINTS // 6 + 2]
    height, hinge, spread, drop = _choices(
        np.linspace(outer[0, 1], outer[-1, 1], 14), (0.02, 0.04, 0.06), (0, 0.04, 0.08), np.arange(-0.04, 0.13, 0.02)
    )
    front = _on_front(np.interp(height, outer[:, 1], outer[:, 0]) + hinge * np.linspace(0, 1, 8), height)
    back = np.stack([spread, drop, np.full_like(drop, 0.45)], axis=-1) * np.linspace(0.06, 1, 16)[:, None]
    return np.concatenate([front, front[:, -1:] + back], axis=1).astype(np.float32)


def _arms_in_view(lines: LineMap, arm: Floats, shifts: Floats) -> list[Floats]:
    """Both arms in the strip. The head hides the far one behind its hinge."""
    lengths = (None if side[0, 0] * lines.yaw < 6 else 8 for side in _SIDES)
    return [lines.projected(arm[..., :n, :] * side) + by for side, by, n in zip(_SIDES, shifts, lengths, strict=True)]


def _width(readings: Sequence[tuple[LineMap, Floats]]) -> Floats:
    """(N,): a curve's thickness. A line's contrast stops growing once the filter is wider than it is."""
    thin, middle, wide = (
        ndimage.gaussian_filter1d(np.mean([one.along(curve, width=at) for one, curve in readings], axis=0), 3)
        for at in range(len(WIDTHS))
    )
    grows = np.interp(middle / (thin + 0.01), (1.3, 2.5), (0, 1)) + np.interp(wide / (middle + 0.01), (1.3, 2), (0, 1))
    return np.interp(grows, (0, 1, 2), (3, 6.5, 11)) / FACE


def find(plain: Sequence[LineMap], chances: Sequence[Bytes], earlier: Glasses | None = None) -> Glasses | None:
    """The glasses in some pictures of one face, each with the chance of a frame at each pixel, as 0..255."""
    maps = [one.weighted(chance) for one, chance in zip(plain, chances, strict=True)]
    if earlier and _evidence(maps, earlier.rim, earlier.bridge) > _WORN:
        return earlier
    guesses = [_first_guess(one) for one in sorted(maps, key=lambda one: abs(one.yaw))[:_FITTED]]
    rim = _refined(maps, max(guesses, key=lambda rim: sum(one.along(_placed(one, rim)[0]).mean() for one in maps)))
    placed = [(one, *_placed(one, rim)) for one in maps]
    bridges, arms = _bridges(rim), _arms(rim)
    bridge = bridges[np.argmax(sum(one.along(one.projected(bridges), by.mean(0)).mean(1) for one, _, by in placed))]
    if _evidence(maps, rim, bridge) < (_WORN if len(maps) > 1 else _WORN_IN_ONE):
        return None
    # The probe knows little of arms, which lie mostly off the face.
    unweighted = [(one, by) for one, (_, _, by) in zip(plain, placed, strict=True)]
    reaches = sum(one.along(arm).sum(1) for one, by in unweighted for arm in _arms_in_view(one, arms, by))
    around = _width([(one, side) for one, rims, _ in placed for side in rims])
    across = _width([(one, one.projected(bridge) + by.mean(0)) for one, _, by in placed])
    widths = around, across, np.full(arms.shape[1], 1.2 * around[-_POINTS // 6 :].mean())
    strength = np.median([one.along(one.projected(rim * _SIDES), by).mean() for one, by in unweighted])
    return Glasses(rim, bridge, arms[np.argmax(reaches)], widths, float(strength))


def _evidence(maps: Sequence[LineMap], rim: Floats, bridge: Floats) -> float:
    """Wrinkles are lines too, but they come in numbers. Blur hides thin frames, so the sharper pictures decide."""

    def in_one(lines: LineMap) -> float:
        rims, shifts = _placed(lines, rim)
        beside = lines.along(rims, np.array([-7, -5, 5, 7])[:, None, None, None] * _normals(rims))
        alone = max(lines.along(rims).mean() - beside.mean(), 0)
        return float(np.sqrt(alone * lines.along(lines.projected(bridge), shifts.mean(0)).mean()))

    return float(np.quantile([in_one(one) for one in maps], 0.7))


def covered(glasses: Glasses, lines: LineMap, shape: tuple[int, ...]) -> tuple[Bytes, bool]:
    """(H, W) over the plate: 255 on the frame. And whether the frame was seen there, and not only expected."""
    rims, shifts = _placed(lines, glasses.rim)
    curves = []
    for rim in rims:  # Perspective and the mesh's error bend each a little.
        normals, offsets = _normals(rim), np.arange(-3, 4)[:, None]
        bend = _best_path(lines.along(rim, offsets[..., None] * normals) - 0.012 * np.square(offsets), 0.12)
        rim = rim + bend[:, None] * normals
        curves.append((np.vstack([rim, rim[:1]]), glasses.widths[0]))
    parts = [lines.projected(glasses.bridge) + shifts.mean(0), *_arms_in_view(lines, glasses.arm, shifts)]
    for curve, widths in zip(parts, (glasses.widths[1], *[glasses.widths[2]] * 2), strict=True):
        lift, tilt = _choices(range(-2, 3), range(-8, 9, 2) if len(curve) > len(glasses.bridge) else [0])
        moved = curve + (lift + tilt * np.linspace(0, 1, len(curve)) ** 2)[..., None] * np.array([0, 1])
        scores = lines.along(moved).mean(1) - (0.01 * lift**2 + 0.001 * tilt**2)[:, 0]
        curves.append((moved[scores.argmax()], widths))
    return lines.drawn(curves, shape), bool(lines.along(rims).mean() > _LOST * glasses.strength)

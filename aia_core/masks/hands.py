"""Hands near the face. They are skin too, so only a model can tell them from it."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping

import cv2
import numpy as np

from aia_core.geometry.mesh import face_centre, face_size
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.masks.colour_model import ColourModel
from aia_core.masks.face_region import FaceRegion, Pixels
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.distance import distance_to_zero
from aia_core.runtime import assets
from aia_core.runtime.litert import model, normalise_exposure
from aia_core.tracking import detect

MODELS = (assets.PALM_DETECTOR, assets.HAND_JOINTS)

BLOCK = 6  # Frames between searches. A hand that is found is followed both ways through them.
_SMALLEST_FACE = 48
_WRIST, _KNUCKLES = 0, [5, 9, 13, 17]
_PALM = [0, 1, 2, *_KNUCKLES]
_FINGERS = [[first + joint for joint in range(4)] for first in (1, *_KNUCKLES)]
_STEADY_JOINTS = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]


def with_hands(frames: Iterable[Bytes], meshes: Mapping[int, Floats]) -> Iterator[tuple[int, Bytes, list[Floats]]]:
    """Each frame that has a mesh: its number, its pixels, and the 21 joints (21, 2) of each hand near the face."""
    tracked = ((frame, rgb) for frame, rgb in enumerate(frames) if frame in meshes)
    hands: dict[int, list[Floats]] = {}
    while block := dict(itertools.islice(tracked, BLOCK)):
        first, last = min(block), max(block)
        carried = hands.get(first - 1, [])
        hands = {frame: [] for frame in block}
        for joints in carried:
            _follow(_rotated_box_around(joints), first, 1, block, meshes, hands)
        for frame, step in [(last, -1)] if first - 1 in meshes else [(last, -1), (first, 1)]:
            for square in _palms(block[frame], meshes[frame]):
                _follow(square, frame, step, block, meshes, hands)
        yield from ((frame, rgb, hands[frame]) for frame, rgb in block.items())


def _palms(rgb: Bytes, mesh: Floats) -> Iterator[RotatedBox]:
    (x, y), size = face_centre(mesh), face_size(mesh)
    for palm in detect.PALMS(rgb, RotatedBox(x, y + 0.2 * size, 2.6 * size), 0.4) if size >= _SMALLEST_FACE else []:
        up = (palm.points[2] - palm.points[0]) / np.linalg.norm(palm.points[2] - palm.points[0])
        x, y = palm.centre + up * palm.side / 2
        yield RotatedBox(x, y, 2.6 * palm.side, math.atan2(up[0], -up[1]))


def _rotated_box_around(joints: Floats) -> RotatedBox:
    up = joints[_KNUCKLES[:3]].mean(0) - joints[_WRIST]
    up /= np.linalg.norm(up) + 1e-6
    axes = np.array([[-up[1], up[0]], up])
    upright = joints[_STEADY_JOINTS] @ axes.T
    extent = np.ptp(upright, axis=0)
    x, y = (upright.min(0) + extent * (0.5, 0.6)) @ axes
    return RotatedBox(x, y, 2 * float(extent.max()), math.atan2(up[0], -up[1]))


def _follow(
    square: RotatedBox,
    frame: int,
    step: int,
    block: Mapping[int, Bytes],
    meshes: Mapping[int, Floats],
    hands: dict[int, list[Floats]],
) -> None:
    """Add one hand to `hands`, frame after frame, until it is lost, leaves the face, or is there already."""
    net = model(assets.HAND_JOINTS)
    while frame in block:
        size, centre = face_size(meshes[frame]), face_centre(meshes[frame])
        known = (_rotated_box_around(joints) for joints in hands[frame])
        if any(math.hypot(square.x - other.x, square.y - other.y) < 0.15 * other.side for other in known):
            return
        if not 0.6 < square.side / size < 5 or math.dist((square.x, square.y), centre) > 0.7 * size + square.side / 2:
            return
        for _ in range(2):  # The second look is centred on the first, which matters for a hand that moves fast.
            points, presence, *_ = net(normalise_exposure(square.cut(block[frame], net.size)))
            joints = square.to_picture(points.reshape(-1, 3)[:, :2] / net.size)
            before, square = square, _rotated_box_around(joints)
            if math.hypot(square.x - before.x, square.y - before.y, square.side - before.side) < 0.08 * square.side:
                break
        if presence.item() < 0.5:
            return
        hands[frame].append(joints)
        frame += step


def _reach(region: FaceRegion, hands: list[Floats]) -> Floats:
    """(H, W): the distance from the nearest bone or palm, in finger widths."""
    reaches = []
    for joints in map(region.placed, hands):
        palm = np.linalg.norm(joints[_KNUCKLES[1]] - joints[_WRIST])
        width = max(0.26 * palm, 0.38 * np.linalg.norm(joints[_KNUCKLES[0]] - joints[_KNUCKLES[-1]]), 2)
        canvas, local = np.ones(region.rgb.shape[:2], np.uint8), joints.round().astype(np.int32)
        hull = cv2.convexHull(local[_PALM])
        cv2.fillConvexPoly(canvas, hull, 0)
        cv2.polylines(canvas, [hull], True, 0, max(round(0.4 * width), 1))
        cv2.polylines(canvas, [local[finger] for finger in _FINGERS], False, 0)
        forearm = local[_WRIST].tolist(), (2 * local[_WRIST] - local[_KNUCKLES[1]]).tolist()
        cv2.line(canvas, *forearm, 0, round(2 * width))
        reaches.append(distance_to_zero(canvas) / width)
    return np.min(reaches, axis=0)


def roughly(region: FaceRegion, hands: list[Floats]) -> Pixels:
    """(H, W): the hands, drawn a little too large from their joints in the plate."""
    return _reach(region, hands) < 0.65 if hands else np.zeros(region.rgb.shape[:2], bool)


def outlined(region: FaceRegion, hands: list[Floats], change: Floats) -> Pixels:
    """(H, W): the hands, cut along their own edges. `change` is the log odds that the face looks different there."""
    reach, on_face = _reach(region, hands), region.inset > 0
    core = reach < 0.15
    if not (core.any() and (on_face & (reach < 1)).any()):
        return reach < 0.65
    colours = ColourModel.of([(region, reach < 0.25, on_face & (reach > 0.7))]).odds(region).clip(-3, 1)
    gain = np.interp(reach, (0.1, 0.2, 0.4, 0.8, 1.1), (20, 3, 0, -3, -12)) + colours + change.clip(max=1)
    # A superpixel can bridge the gap between two fingers, where a brow or make-up shows.
    found = region.superpixels.cut(0.1 * gain) & ~((cv2.blur(colours, (3, 3)) < -1.5) & (reach > 0.25))
    return (cv2.medianBlur(found.view(np.uint8), 5) > 0) | core | ((reach < 0.65) & ~on_face)

"""Whether a picture may show someone whose face the tracker cannot follow: half a face, a close-up, a turned head."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from aia_core.geometry.mesh import face_centre, face_size
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime import assets
from aia_core.runtime.litert import model, normalise_exposure
from aia_core.tracking import detect
from aia_core.tracking.mesh import fit, rotated_box_of

MODELS = (assets.PERSON,)

_SIDE = 512
_FAINT = 0.25  # A detector's score.
_ALONE, _BESIDE_A_BODY = 0.5, 0.8  # The mesh model's confidence. It sees faces in hands and folds of cloth.
_DARK = 80  # A median level.
_ZOOM = 1.6
_SURE = 0.9  # Of the person mask.
_BODY, _FILLED = 0.04, 0.15  # Shares of the picture.
_SAME_COLOUR = 0.05  # In chromaticity.


def may_show_person(rgb: Bytes, known: Sequence[Floats], skin: Floats) -> bool:
    """For (H, W, 3) RGB, apart from the faces whose meshes are `known`. `skin` is the subject's colour, as RGB."""
    scale = min(_SIDE / max(rgb.shape[:2]), 1)
    size = np.maximum(np.array(rgb.shape[1::-1]) * scale, 1).astype(int).tolist()
    rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    for mesh in known:
        x, y = (face_centre(mesh) * scale).astype(int).tolist()
        cv2.circle(rgb, (x, y), round(0.7 * scale * face_size(mesh)), (128, 128, 128), cv2.FILLED)
    rgb = _brightened(normalise_exposure(rgb))
    # The mask cannot say whose body it outlines, so beside a known face only another face counts.
    if not known and _has_body(rgb, skin):
        return True
    needed = _BESIDE_A_BODY if known else _ALONE
    return any(fit(picture, rotated_box_of(seen), 0.003).confidence > needed for picture, seen in _faint_faces(rgb))


def _brightened(rgb: Bytes) -> Bytes:
    """A night scene keeps its faces in the shadows, under a few bright lamps."""
    middle = max(float(np.median(rgb[::4, ::4])), 8)
    gamma = float(np.clip(np.log(_DARK / 255) / np.log(min(middle, _DARK) / 255), 0.5, 1))
    return np.asarray((255 * np.linspace(0, 1, 256) ** gamma).round().astype(np.uint8)[rgb])


def _faint_faces(rgb: Bytes) -> Iterator[tuple[Bytes, detect.Detection]]:
    """From afar, for a face larger than the picture, and with the picture mirrored at its sides, for half a face."""
    height, width = rgb.shape[:2]
    side, mirrored = max(height, width), cv2.copyMakeBorder(rgb, 0, 0, width, width, cv2.BORDER_REFLECT)
    views = [(rgb, width / 2, zoom * side) for zoom in (1.3, 2.0, 3.2)]
    views += [(mirrored, x, zoom * side) for x in (width, 2 * width) for zoom in (1.0, 2.2)]
    for picture, x, extent in views:
        yield from ((picture, seen) for seen in detect.NEAR(picture, RotatedBox(x, height / 2, extent), _FAINT)[:1])
    yield from ((rgb, seen) for seen in detect.TiledDetector().find(rgb)[:3])


def _has_body(rgb: Bytes, skin: Floats) -> bool:
    """The person mask takes in many a flower and cup, but seldom in two views, or in the subject's own colour."""
    net, (height, width) = model(assets.PERSON), rgb.shape[:2]
    stretched = cv2.resize(rgb, (net.size, net.size), interpolation=cv2.INTER_AREA)
    near = net(stretched)[0][0, ..., 0] > _SURE
    side = _ZOOM * max(height, width)
    far = net(RotatedBox(width / 2, height / 2, side).cut(rgb, net.size))[0][0, ..., 0]
    inside = max(1, round(net.size * width / side)), max(1, round(net.size * height / side))
    far = cv2.resize(cv2.getRectSubPix(far, inside, (net.size / 2, net.size / 2)), near.shape) > _SURE
    like_skin = np.linalg.norm(_chromaticity(stretched) - _chromaticity(skin), axis=2) < _SAME_COLOUR
    return bool(np.mean(near & far) > _BODY or np.mean((near | far) & like_skin) > _FILLED)


def _chromaticity(rgb: Bytes | Floats) -> Floats:
    levels = rgb.astype(np.float32) + 1
    return np.asarray(levels / levels.sum(-1, keepdims=True))

"""Put the invisible watermark on a swapped face. `detection` finds it again."""

import functools
import math
import weakref
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.box import Box, box_around
from aia_core.geometry.mesh import face_centre, face_size, rotated_box_around
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_floats
from aia_core.ops.filters import blur, smoothstep
from aia_core.ops.monochrome import is_monochrome
from aia_core.ops.raster import grid_sample, interpolate, rasterize
from aia_core.provenance import pattern
from aia_core.render import uv
from aia_core.runtime.spill import Spilled
from aia_core.tracking.mesh import fit_once
from aia_core.types.patch import Patch

_CPU = torch.device("cpu")  # The mesh model runs there, and the pattern is drawn small whatever the face's size.
_TEXELS = 256
_DRAWN_FACE = 112  # Pixels: three and a half to a cycle of the finest band.
_MOST_POWER = 2.35  # Mean square change, in levels. With the rounding, that keeps the PSNR above 44 dB.
_NOMINAL_FACE, _MOST_GAIN = 180, 1.5
_DARK_AND_LIT = (45, 90)  # The face's mean level, in its brightest channel.
_IN_THE_DARK = (0.2, 1.0, 0.45)
_SMOOTH_AND_LINED = (2.6, 3.2)  # Levels of `_detail`.
_SMALL_AND_LARGE = (60, 90)  # Face heights in pixels.

_marked = weakref.WeakKeyDictionary[Spilled, Spilled]()


def marked(patch: Patch) -> Patch:
    """The patch with the mark inside its matte, whichever engine or tool made it."""
    return patch.showing(*marked_rgbs([patch]))


def marked_rgbs(patches: Sequence[Patch]) -> list[Bytes]:
    """(H, W, 3) each. They are kept with the patches, so that saving again after a pin marks only new frames."""
    if new := [patch for patch in patches if patch.pixels not in _marked]:
        faces = _marked_faces([(patch.rgb, patch.matte, patch.box.local(patch.mesh)) for patch in new])
        _marked.update(zip((patch.pixels for patch in new), map(Spilled, faces), strict=True))
    return [_marked[patch.pixels].read() for patch in patches]


def marked_face(rgb: Bytes, matte: Bytes, mesh: Floats) -> Bytes:
    """(H, W, 3) with the mark on the face near `mesh`. Where `matte` (H, W) is 0, no pixel changes."""
    return next(_marked_faces([(rgb, matte, mesh)]))


def _marked_faces(faces: Sequence[tuple[Bytes, Bytes, Floats]]) -> Iterator[Bytes]:
    meshes = [_as_it_will_be_found(rgb, mesh) for rgb, _, mesh in faces]
    boxes = [box_around(mesh[:, :2]) for mesh in meshes]
    for (rgb, matte, _), mesh, box, drawn in zip(faces, meshes, boxes, _drawn(meshes, boxes), strict=True):
        yield _with_pattern(rgb, matte, face_size(mesh), box, drawn)


def _with_pattern(rgb: Bytes, matte: Bytes, size: float, box: Box, drawn: Floats) -> Bytes:
    result = rgb.copy()
    in_picture, in_box = box.shared(rgb.shape[1], rgb.shape[0])
    if any(part.stop <= part.start for part in in_picture) or not matte[in_picture].any():
        return result
    face, alpha = rgb[in_picture], matte[in_picture]
    grey = is_monochrome(face)
    drawn = cv2.transform(drawn[in_box], _balance(size, _form(face, alpha, size, grey)))
    change = cv2.multiply(drawn, cv2.merge([alpha] * 3), scale=1 / 255, dtype=cv2.CV_32F)
    power = cv2.norm(change, cv2.NORM_L2SQR) / (3 * np.count_nonzero(matte))
    # A monochrome face has only brightness, however lined it is, so it gets more of the mark.
    gain = min(_MOST_GAIN if grey else 1.0, math.sqrt(_MOST_POWER / max(power, 1e-9)))
    result[in_picture] = cv2.add(face, np.rint(change * gain) if grey else _rounded(change * gain), dtype=cv2.CV_8U)
    return result


def _rounded(change: Floats) -> Floats:
    """Whole levels. Red makes up for green's rounding, which would otherwise read as grain on very smooth skin."""
    red, green, blue = cv2.split(change)
    whole = np.rint(green)
    return cv2.merge([np.rint(red + 1.5 * (green - whole)), whole, np.rint(blue)])


def _detail(face: Bytes, size: float) -> float:
    """In levels: the usual strength of the skin's own shading at the pattern's scale."""
    height, width = face.shape[:2]
    middle = cv2.cvtColor(face[height // 6 : height - height // 6, width // 6 : width - width // 6], cv2.COLOR_RGB2GRAY)
    sides = [max(round(side * _DRAWN_FACE / size), 1) for side in middle.shape[::-1]]
    small = cv2.resize(middle, sides, interpolation=cv2.INTER_AREA).astype(np.float32)
    return float(np.median(np.abs(small - cv2.GaussianBlur(small, (0, 0), 1.2))))


def _form(face: Bytes, alpha: Bytes, size: float, grey: bool) -> Floats:
    """(3,): the factor on each carrier.

    Colour would tint a monochrome picture and mottle smooth skin, so those are marked in brightness. That is lost among
    wrinkles and on a small face, where colour does not show. On a dark face, brightness and red would sway a face
    encoder, so blue carries most of it.
    """
    if grey:
        return np.array(pattern.IN_BRIGHTNESS)
    dark = np.interp(max(cv2.mean(face, alpha)), _DARK_AND_LIT, (1, 0))
    lined, small = np.interp(_detail(face, size), _SMOOTH_AND_LINED, (0, 1)), np.interp(size, _SMALL_AND_LARGE, (1, 0))
    turn = max(dark, lined, small) * np.pi / 2  # So that a mix of the two keeps its power.
    in_colour = np.add(pattern.IN_COLOUR, np.subtract(_IN_THE_DARK, pattern.IN_COLOUR) * dark)
    return np.maximum(np.sin(turn) * in_colour, np.cos(turn) * np.array(pattern.IN_BRIGHTNESS))


def _balance(face: float, form: Floats) -> Floats:
    """(3, 3): what is done to the pattern's RGB on a face of this height.

    A large face shows the pattern sooner and loses less of it to a codec, so it gets less.
    """
    return (np.linalg.inv(pattern.COLOURS) @ np.diag(form) @ pattern.COLOURS).T * np.clip(
        _NOMINAL_FACE / face, 0.6, 1.15
    )


def _as_it_will_be_found(rgb: Bytes, mesh: Floats) -> Floats:
    """The detector has only the pixels. An engine's mesh can lie half a cycle away from the one that they give."""
    found = fit_once(rgb, rotated_box_around(mesh))
    near = np.linalg.norm(face_centre(found.mesh) - face_centre(mesh)) < 0.2 * face_size(mesh)
    return found.mesh if near and found.confidence > 0.5 else mesh


def _drawn(meshes: Sequence[Floats], boxes: Sequence[Box]) -> Iterator[Floats]:
    """The pattern on each mesh, in levels, as (H, W, 3) over its box."""
    sizes, small = [], []
    for mesh, box in zip(meshes, boxes, strict=True):
        scale = min(1.0, _DRAWN_FACE / face_size(mesh))
        rows, columns = math.ceil(box.height * scale), math.ceil(box.width * scale)
        sizes.append((rows, columns))
        small.append(box.local(mesh) * (columns / box.width, rows / box.height, scale))
    vertices, triangles = from_floats(np.stack(small), _CPU), uv.triangles(_CPU)
    values = torch.cat([uv.points(_CPU).expand(len(small), -1, -1), uv.view_cosine(vertices)], dim=2)
    drawn = interpolate(rasterize(vertices, triangles, *np.max(sizes, 0).tolist()), vertices, triangles, values)
    places, weights = drawn[:, :2].split(1), pattern.weight(drawn[:, 2:])
    for mesh, box, (rows, columns), where, weight in zip(meshes, boxes, sizes, places, weights, strict=True):
        texture = _texture(min(round(face_size(mesh) / 8) * 8, _NOMINAL_FACE))  # In steps: a clip needs only a few.
        change = (grid_sample(texture, where)[0] * weight)[:, :rows, :columns]
        yield cv2.resize(cv2.merge(list(change.numpy())), (box.width, box.height), interpolation=cv2.INTER_CUBIC)


@functools.lru_cache(maxsize=24)
def _texture(face: int) -> Tensor:
    """(1, 3, S, S): the pattern as an RGB UV texture."""
    waves, regions = pattern.cosines(_TEXELS), uv.regions(_CPU, _TEXELS)
    carriers = from_floats(waves.T @ (pattern.amplitudes(face) * pattern.signs()) @ waves, _CPU)
    # Around the eyes, nostrils and lips, brightness sways a face encoder most and is hardest to detect.
    plain = blur(torch.maximum(regions.skin, smoothstep(regions.inset, 0.09, 0.07)), 6.0)
    carriers[0] *= 0.5 + 0.5 * smoothstep(plain, 0.6, 0.95)[0, 0]
    return torch.tensordot(from_floats(pattern.COLOURS.T, _CPU), carriers, 1)[None] * regions.face

"""Put the invisible watermark on a swapped face. `detection` finds it again."""

import functools
import math
import weakref

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.arrays import Bytes, Floats
from aia_core.faces import atlas
from aia_core.faces.box import box_around
from aia_core.faces.mesh import face_centre, face_size, fit_once, square_around
from aia_core.faces.patch import Patch
from aia_core.pixels.convert import from_floats
from aia_core.pixels.raster import interpolate, lookup, rasterize
from aia_core.provenance import pattern
from aia_core.spill import Spilled

_CPU = torch.device("cpu")  # The mesh model runs there, and the pattern is drawn small whatever the face's size.
_TEXELS = 256
_DRAWN_FACE = 112  # Pixels: three and a half to a cycle of the finest band.
_MOST_POWER = 2.35  # Mean square change, in levels. With the rounding, that keeps the PSNR above 44 dB.
_NOMINAL_FACE = 180
_DARK_AND_LIT = (45, 90)  # The face's mean level, in its brightest channel.
_IN_THE_DARK = (0.2, 1.0, 0.45)

_marked = weakref.WeakKeyDictionary[Spilled, Spilled]()


def marked(patch: Patch) -> Patch:
    """The patch with the mark inside its matte, whichever engine or tool made it."""
    return patch.showing(marked_rgb(patch))


def marked_rgb(patch: Patch) -> Bytes:
    """Its pixels, (H, W, 3). They are kept with the patch, so that saving again after a pin marks only new frames."""
    if (known := _marked.get(patch.planes)) is None:
        known = _marked[patch.planes] = Spilled(marked_face(patch.rgb, patch.matte, patch.box.local(patch.mesh)))
    return known.read()


def marked_face(rgb: Bytes, matte: Bytes, mesh: Floats) -> Bytes:
    """(H, W, 3) with the mark on the face near `mesh`. Where `matte` (H, W) is 0, no pixel changes."""
    mesh = _as_it_will_be_found(rgb, mesh)
    box, result = box_around(mesh[:, :2]), rgb.copy()
    in_picture, in_box = box.shared(rgb.shape[1], rgb.shape[0])
    if any(part.stop <= part.start for part in in_picture) or not matte[in_picture].any():
        return result
    face, alpha = rgb[in_picture], matte[in_picture]
    balance = _balance(face_size(mesh), max(cv2.mean(face, alpha)))
    drawn = cv2.transform(_drawn(box.local(mesh), box.height, box.width)[in_box], balance)
    change = cv2.multiply(drawn, cv2.merge([alpha] * 3), scale=1 / 255, dtype=cv2.CV_32F)
    power = cv2.norm(change, cv2.NORM_L2SQR) / (3 * np.count_nonzero(matte))
    gain = min(1.0, math.sqrt(_MOST_POWER / max(power, 1e-9)))
    result[in_picture] = cv2.add(face, _rounded(change * gain), dtype=cv2.CV_8U)
    return result


def _rounded(change: Floats) -> Floats:
    """Whole levels. Red makes up for green's rounding, which would otherwise read as grain on very smooth skin."""
    red, green, blue = cv2.split(change)
    whole = np.rint(green)
    return cv2.merge([np.rint(red + 1.5 * (green - whole)), whole, np.rint(blue)])


def _balance(face: float, level: float) -> Floats:
    """(3, 3): what is done to the pattern's RGB on a face of this height and brightness.

    A large face shows the pattern sooner and loses less of it to a codec, so it gets less. On a dark face, brightness
    and red would sway a face encoder, so blue carries most of it.
    """
    carriers = np.diag([np.interp(level, _DARK_AND_LIT, (share, 1)) for share in _IN_THE_DARK])
    return (np.linalg.inv(pattern.COLOURS) @ carriers @ pattern.COLOURS).T * np.clip(_NOMINAL_FACE / face, 0.6, 1.15)


def _as_it_will_be_found(rgb: Bytes, mesh: Floats) -> Floats:
    """The detector has only the pixels. An engine's mesh can lie half a cycle away from the one that they give."""
    found = fit_once(rgb, square_around(mesh))
    near = np.linalg.norm(face_centre(found.mesh) - face_centre(mesh)) < 0.2 * face_size(mesh)
    return found.mesh if near and found.confidence > 0.5 else mesh


def _drawn(mesh: Floats, height: int, width: int) -> Floats:
    """(H, W, 3): the pattern on the mesh, in levels."""
    face = face_size(mesh)
    scale = min(1.0, _DRAWN_FACE / face)
    rows, columns = math.ceil(height * scale), math.ceil(width * scale)
    vertices = from_floats(mesh * (columns / width, rows / height, scale), _CPU)[None]
    triangles = atlas.triangles(_CPU)
    values = torch.cat([atlas.points(_CPU), atlas.facing(vertices)], dim=2)
    drawn = interpolate(rasterize(vertices, triangles, rows, columns), vertices, triangles, values)
    texture = _texture(min(round(face / 8) * 8, _NOMINAL_FACE))  # In steps, so that a clip needs only a few.
    change = lookup(texture, drawn[:, :2]) * pattern.weight(drawn[:, 2:])
    return cv2.resize(cv2.merge(list(change[0].numpy())), (width, height), interpolation=cv2.INTER_CUBIC)


@functools.lru_cache(maxsize=24)
def _texture(face: int) -> Tensor:
    """(1, 3, S, S): the pattern as an RGB atlas."""
    waves = pattern.cosines(_TEXELS)
    terms = np.tensordot(pattern.COLOURS, pattern.amplitudes(face) * pattern.signs(), (0, 0))
    return from_floats(waves.T @ terms @ waves, _CPU)[None] * atlas.regions(_CPU, _TEXELS).face

"""A patch from a whole frame that something else made: a painter, another model, another tool."""

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.errors import InputError
from aia_core.geometry.box import Box
from aia_core.geometry.mesh import face_size, rotated_box_around
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_bytes
from aia_core.ops.filters import blur, resize, smoothstep
from aia_core.render.composite import composite
from aia_core.render.context import RenderContext, plates_of, render_context
from aia_core.tracking.mesh import confirmed, fit
from aia_core.types.patch import Layers, Patch, interleaved
from aia_core.types.track import Observation, Track

_SAME_SHAPE = 0.02  # Models round a picture's sides to multiples of 8 or 16, which bends its shape by about this.
_CHANGED = 6 / 255, 12 / 255  # Local mean differences: the first is still re-encoding, the second is an edit.
_COARSE = 48
_FEATHER = 0.06  # Of the box's side.
_PAINT, _SLACK = 16, 0.015  # Levels, and face heights.


def fitted(rgb: Bytes, size: tuple[int, int], about: str) -> Bytes:
    """(H, W, 3) at the clip's width and height. Another size is scaled; another shape would not line up."""
    height, width = rgb.shape[:2]
    if (width, height) == size:
        return rgb
    if abs(width / height * size[1] / size[0] - 1) > _SAME_SHAPE:
        raise InputError(f"{about} is {width}×{height} and the clip is {size[0]}×{size[1]}; give the whole frame")
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if width > size[0] else cv2.INTER_CUBIC)


def shape_offsets_in(seen: Observation, rgb: Bytes) -> Floats | None:
    """How the face in a whole frame differs from the real one, in head space. None if it has no face there.

    Both are fitted alike and only their difference is kept, because the track's own mesh has been steadied.
    """
    square, picture = rotated_box_around(seen.box.local(seen.mesh)), seen.box.cut(rgb)
    found = fit(picture, square)
    if not confirmed(picture, found, new=False):
        return None
    moved = found.mesh - fit(interleaved(seen.plate.read()), square).mesh
    return seen.pose.to_head(seen.mesh + moved) - seen.pose.to_head(seen.mesh)


def face_from(track: Track, frame: int, rgb: Bytes, offsets: Floats) -> Patch:
    """The face alone, with the outline that the synthesizers will give the frames beside it."""
    return composite(render_context(track, [frame], [offsets]), _cut(track, frame, rgb))[0]


def left_out(patch: Patch, rgb: Bytes, real: Bytes) -> Box | None:
    """Around whatever was painted on the whole frame `rgb` and is not in the patch that was made from it."""
    kept, (in_frame, in_box) = real.copy(), patch.box.shared(real.shape[1], real.shape[0])
    kept[in_frame] = patch.rgb[in_box]
    # The scene beside the face has given way to its outline, by a little more or less in each of the two.
    near = np.ones((2 * round(_SLACK * face_size(patch.mesh)) + 1,) * 2, np.uint8)
    beyond = np.maximum(cv2.subtract(rgb, cv2.dilate(kept, near)), cv2.subtract(cv2.erode(kept, near), rgb))
    strokes = cv2.morphologyEx((beyond.max(2) > _PAINT).view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    return Box(*cv2.boundingRect(strokes)) if np.count_nonzero(strokes) > len(near) ** 2 else None


def changes_from(track: Track, frame: int, rgb: Bytes, offsets: Floats) -> Patch:
    """The face, and all else that `rgb` changed within the face's box."""
    context, picture, plate = (
        render_context(track, [frame], [offsets]),
        _cut(track, frame, rgb),
        plates_of(track, [frame]),
    )
    matte = _matte(context, picture, plate[:, :3], plate[:, 3:4])
    layers = Layers(
        torch.lerp(plate[:, :3], picture, matte), matte, context.padded(context.face), context.padded(context.skin)
    )
    return Patch(frame, track.observations[frame].box, context.meshes[0], *layers.stored())


def _cut(track: Track, frame: int, rgb: Bytes) -> Tensor:
    return from_bytes([track.observations[frame].box.cut(rgb).transpose(2, 0, 1)], track.device)


def _matte(context: RenderContext, picture: Tensor, real: Tensor, visible: Tensor) -> Tensor:
    """The face and whatever else was changed, fading out before the box ends, and never over an occluder."""
    difference = blur(resize((picture - real).abs().amax(1, keepdim=True), _COARSE, _COARSE), 1.0)
    along = np.linspace(0, 1, _COARSE)
    inset = real.new_tensor(np.minimum(along, 1 - along))
    changed = smoothstep(difference, *_CHANGED) * smoothstep(torch.minimum(inset[:, None], inset), 0.0, _FEATHER)
    matte = torch.maximum(context.matte, resize(changed, *real.shape[2:]) * visible)
    return (matte * 255).round_().div_(255)

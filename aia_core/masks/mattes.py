"""An artist's own masks, laid over what the tracker found."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from aia_core.errors import InputError
from aia_core.ops.arrays import Bytes
from aia_core.ops.convert import from_bytes, to_bytes
from aia_core.render import uv
from aia_core.render.context import local_meshes
from aia_core.runtime.spill import Spilled
from aia_core.types.track import Observation, Track

_ON_THE_FACE = 3  # Vertices under a mask.


def with_masks(track: Track, masks: Iterable[Bytes], *, paint: bool) -> Track:
    """The track with a mask added to the matte (`paint`) or cut from it. Masks are (H, W), one or one per frame.

    Adding overrules what was taken for a hand, hair or an object. It cannot reach beyond what an engine makes.
    """
    observations, count, mask = dict(track.observations), 0, None
    for count, mask in enumerate(masks, start=1):
        if mask.shape != track.size[::-1]:
            wanted = "×".join(map(str, track.size))
            raise InputError(f"the mask is {mask.shape[1]}×{mask.shape[0]}, but the clip is {wanted}")
        if count - 1 in observations:
            observations[count - 1] = _masked(track, observations[count - 1], mask, paint)
    if mask is None or count not in (1, track.length):
        raise InputError(f"there are {count} masks for {track.length} frames; give one for each frame, or one for all")
    if count == 1:
        observations |= {frame: _masked(track, seen, mask, paint) for frame, seen in observations.items() if frame}
    return replace(track, observations=observations)


def _masked(track: Track, seen: Observation, mask: Bytes, paint: bool) -> Observation:
    in_frame, in_box = seen.box.shared(*track.size)
    plate, non_skin = seen.plate.read().copy(), seen.non_skin.read()
    local = np.zeros_like(plate[3])
    local[in_box] = mask[in_frame]
    if paint:
        plate[3] = cv2.max(plate[3], local)
        unwrapped = uv.unwrap(from_bytes([local[None]], "cpu"), local_meshes([seen], "cpu"), non_skin.shape[1])[0]
        non_skin = np.minimum(non_skin, 255 - to_bytes(unwrapped)[0])
    else:
        plate[3:] = np.minimum(plate[3:], 255 - local)
    x, y, _ = seen.box.local(seen.mesh).astype(int).T
    doubt = 0.0 if np.count_nonzero(local[y, x]) > _ON_THE_FACE else seen.doubt  # The artist has seen to this frame.
    return replace(seen, plate=Spilled(plate), non_skin=Spilled(non_skin), doubt=doubt)

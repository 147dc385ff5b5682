"""A keyed clip's alpha is given back as it came, so the outline that it follows must not move."""

from collections.abc import Iterator

import cv2
import numpy as np

from aia_core.masks.mattes import with_masks
from aia_core.media.samples import alpha_of, as_type
from aia_core.ops.arrays import Bytes
from aia_core.runtime.progress import Progress, counted
from aia_core.types.track import Track


def with_transparency_held(track: Track, progress: Progress) -> Track:
    """The track with what is keyed out cut from the matte, or the swap would pull that background into view.

    The face itself is swapped whatever its alpha: the real one must not lie hidden in the file.
    """

    def masks() -> Iterator[Bytes]:
        for frame, picture in enumerate(counted(track.clip.pictures(), "Reading the alpha", track.length, progress)):
            alpha = alpha_of(picture)
            clear = np.zeros(track.size[::-1], np.uint8) if alpha is None else 255 - as_type(alpha, np.uint8)
            if seen := track.observations.get(frame):
                cv2.fillConvexPoly(clear, cv2.convexHull(np.rint(seen.mesh[:, :2]).astype(np.int32)), 0)
            yield clear

    return with_masks(track, masks(), paint=False) if track.clip.transparent else track

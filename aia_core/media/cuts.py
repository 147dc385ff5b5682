"""Cuts: changes between two frames that no motion explains."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from aia_core.ops.arrays import Bytes
from aia_core.ops.flow import flow_between, pulled

_THUMBNAIL = 64
_CUT = 0.25  # Of the pictures' contrast. Fast motion and a light coming on stay under 0.2; a punch-in is over 0.3.


def with_cuts(frames: Iterable[Bytes]) -> Iterator[tuple[Bytes, bool]]:
    """Each frame, and whether it opens a shot."""
    before = None
    for rgb in frames:
        now = cv2.resize(cv2.resize(rgb, (4 * _THUMBNAIL,) * 2), (_THUMBNAIL,) * 2, interpolation=cv2.INTER_AREA)
        yield rgb, before is None or _is_cut(before, now)
        before = now


def _is_cut(before: Bytes, now: Bytes) -> bool:
    limit = _CUT * (sum(cv2.meanStdDev(side.ravel())[1].item() for side in (before, now)) / 2 + 4)
    changed = cv2.absdiff(before, now).mean() > limit  # Most frames need no flow to tell.
    return bool(changed and np.abs(pulled(before, flow_between(now, before)) - now).mean() > limit)

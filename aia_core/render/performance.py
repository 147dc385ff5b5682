"""A's performance, apart from who A is: the expression that A usually wears, and B's shape made to wear it."""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.geometry import landmarks, topology
from aia_core.geometry.shape import frontal_third, shape_offsets
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_bytes, from_floats
from aia_core.render.creases import skin_detail
from aia_core.render.face_model import face_model
from aia_core.runtime.memo import Memo
from aia_core.types.identity import Identity
from aia_core.types.track import Observation, Track

_SAMPLES = 16
_EYES = landmarks.LEFT_EYE, landmarks.RIGHT_EYE
_UPPER, _LOWER = ([vertex for eye in _EYES for vertex in eye[edge][1:-1]] for edge in (0, 1))
_LID_REACH = 0.07  # Of the face's height: skin this near an eye follows its lids.
_OPENING = (0.75, 1.25)  # How much narrower or wider than A's the new eyes may be.
_UPPER_SHARE = 0.7  # Of a change in an eye's opening.

# How much of each action's shape is exchanged. Low brows and narrow eyes read as actions, but are partly the person.
EXCHANGED = np.array([1.0, 1.0, 0.5, 0.7, 0.7])


@dataclass(frozen=True)
class Usual:
    """The subject over the clip: the `actions` that `track.shape` shows, and the mean `skin_detail`."""

    actions: Floats
    detail: Tensor


_usuals: Memo[Usual] = Memo(4)


def usual(track: Track) -> Usual:
    def made() -> Usual:
        every = list(track.observations.values())
        frontal = frontal_third([seen.pose for seen in every])
        details, weights = zip(
            *(_detail(seen, track.device) for seen in every[:: 1 + len(every) // _SAMPLES]), strict=True
        )
        weight = torch.cat(weights) + 1e-4
        detail = (torch.cat(details) * weight).sum(0, keepdim=True) / weight.sum(0, keepdim=True)
        return Usual(np.median([every[index].expression.actions for index in frontal], axis=0), detail)

    return _usuals.get([([track], None, made)])[0]


def _detail(seen: Observation, device: str) -> tuple[Tensor, Tensor]:
    return skin_detail(from_bytes([seen.plate.read()], device), from_floats(seen.box.local(seen.mesh), device)[None])


def identity_offsets(track: Track, identity: Identity) -> Floats:
    """(468, 3) in head space: what turns A's shape into B's, with the photos' expression taken out."""
    shape = identity.shape + np.tensordot(
        (usual(track).actions - identity.actions) * EXCHANGED, face_model().action_shapes, 1
    )
    ratio = np.clip(_gaps(shape).mean() / max(_gaps(track.shape).mean(), 1e-3), *_OPENING)
    return shape_offsets(track.shape, shape) + _opened((ratio - 1) * _gaps(track.shape))


def follow_blinks(offsets: Floats, seen: Observation, usual_shape: Floats) -> tuple[Floats, Floats]:
    """One frame's offsets, in which the eyes close when A's do. And those by which the real eyes' content moves.

    Lids that close further than A's cover the real eye, and do not squeeze it.
    """
    now, change = _gaps(seen.pose.to_head(seen.mesh)), _gaps(offsets)
    wanted = np.maximum(change * np.clip(now / np.maximum(_gaps(usual_shape), 4e-3), 0, 1), -0.5 * now.clip(0))
    return offsets + _opened(wanted - change), offsets + _opened(wanted.clip(0) - change)


def _gaps(shape: Floats) -> Floats:
    return shape[_LOWER, 1] - shape[_UPPER, 1]


def _opened(more: Floats) -> Floats:
    """(468, 3): offsets that open each pair of lid vertices by `more`."""
    down = topology.spread(
        _lids_and_beyond(), np.concatenate([-_UPPER_SHARE * more, (1 - _UPPER_SHARE) * more])[:, None]
    )
    return down * (0, 1, 0)


@functools.cache
def _lids_and_beyond() -> list[int]:
    shape, lids = topology.mean_shape(), [*_UPPER, *_LOWER]
    far = np.linalg.norm(shape[:, None] - shape[lids], axis=2).min(1) > _LID_REACH
    return [*lids, *(eye[0][end] for eye in _EYES for end in (0, -1)), *np.flatnonzero(far).tolist()]

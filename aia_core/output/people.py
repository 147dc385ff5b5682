"""Several people's swaps in one frame, and their certificates in one."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from aia_core.media.overlay import Overlay
from aia_core.ops.arrays import Bytes, Floats
from aia_core.types.mint import Mint

_VERDICTS = ("accepted", "flagged", "rejected")
_SHARED = ("format", "synthetic", "frames", "cuts", "marks", "earlier", "output", "embeddings")
_FEATHER = 0.03  # Of a face's height.


def apart(mints: Sequence[Mint], frame: int, overlays: Sequence[Sequence[Overlay]]) -> list[Overlay]:
    """Each mint's overlay for a frame, if it has one, kept off the other faces.

    A swap also bends the scene around the new outline, and would bend a neighbour's face with it. Where two faces
    themselves overlap, the larger is taken to be in front.
    """
    present = [(mint, overlay) for mint, own in zip(mints, overlays, strict=True) for overlay in own]
    present.sort(key=lambda each: each[0].track.observations[frame].size)
    laid = [overlay for _, overlay in present]
    for back, front in itertools.combinations(range(len(laid)), 2):
        if _meet(laid[back], laid[front]):
            behind, before = (_face(present[index][0], frame) for index in (back, front))
            laid[back], laid[front] = _yielding(laid[back], before), _yielding(laid[front], behind * (1 - before))
    return laid


def _meet(one: Overlay, other: Overlay) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(one.region, other.region, strict=True))


def _face(mint: Mint, frame: int) -> Floats:
    """(H, W) over the whole frame, from 0 to 1: the new face, and the real one that it hides."""
    patch, seen = mint.patches[frame], mint.track.observations[frame]
    hull = np.zeros_like(patch.face)
    for mesh in (patch.mesh, seen.mesh):
        cv2.fillConvexPoly(hull, cv2.convexHull(patch.box.local(mesh)[:, :2].round().astype(np.int32)), 255)
    soft = cv2.GaussianBlur(np.minimum(hull, patch.matte), None, _FEATHER * seen.size / 2)
    whole, (in_frame, in_box) = np.zeros(mint.track.size[::-1], np.float32), patch.box.shared(*mint.track.size)
    whole[in_frame] = np.minimum(2 * np.float32(1 / 255) * soft[in_box], 1)
    return whole


def _yielding(overlay: Overlay, to: Floats) -> Overlay:
    kept = 1 - to[overlay.region][..., None]

    def faded(rgb: Bytes) -> Bytes:
        return np.rint(overlay.before + kept * (rgb.astype(np.float32) - overlay.before)).astype(np.uint8)

    return replace(
        overlay, after=faded(overlay.after), unmarked=None if overlay.unmarked is None else faded(overlay.unmarked)
    )


def combined(mints: Sequence[Mint], certificates: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """One certificate from each person's. `types.certificate.per_person` takes it apart again."""
    first, *others = certificates
    if not others:
        return dict(first)
    own = [{key: first[key] for key in ("verdict", "reasons")}]
    own += [{key: value for key, value in other.items() if key not in _SHARED} for other in others]
    people = [{"person": mint.track.person, **block} for mint, block in zip(mints, own, strict=True)]
    return {
        **first,
        "verdict": worst_verdict([one["verdict"] for one in people]),
        "reasons": [f"person {one['person']} ({one['verdict']}): {why}" for one in people for why in one["reasons"]],
        "people": people,
    }


def worst_verdict(verdicts: Sequence[str]) -> str:
    return max(verdicts, key=_VERDICTS.index)

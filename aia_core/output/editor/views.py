"""What the editor shows of each value on a wire. Swapped pixels come from `preview`, like all others."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from aia_core import registry
from aia_core.edits.painted import observation_at
from aia_core.errors import InputError
from aia_core.gate import Footage
from aia_core.masks.photo_check import remarks
from aia_core.media.clip import Clip
from aia_core.ops.arrays import Bytes
from aia_core.output import preview
from aia_core.output.editor.timeline import timeline
from aia_core.render.skeleton import draw_pose
from aia_core.runtime.progress import silent
from aia_core.settings import DEFAULTS
from aia_core.steps import Tracked
from aia_core.types.identity import Identity
from aia_core.types.mint import Mint
from aia_core.types.patch import interleaved
from aia_core.types.track import Track

Viewable = Footage | Identity | Tracked | Mint

_LARGEST = 640, 640
_MESH_COLOUR = (80, 255, 160)


def describe(value: Viewable) -> dict[str, Any]:
    """Plain data: the `kind` of value, how many `frames` `write_frame` has for it, and a `note` or a timeline."""
    if isinstance(value, Mint):
        return {"kind": "mint", **timeline(value)}
    if isinstance(value, Identity):
        note = "\n".join([f"Photos: {len(value.portraits)}", *remarks(value)])
        return {"kind": "identity", "frames": len(value.portraits), "note": note}
    if isinstance(value, Tracked):
        track = value.track
        note = f"Followed in {len(track.observations)} of {track.length} frames. Cuts: {len(track.shots) - 1}"
        return {"kind": "track", "frames": track.length, "note": note, "focus": min(track.observations)}
    clip, facts = value.clip, value.clip.facts
    trim = f"Frames {clip.start} to {clip.start + clip.length - 1} of {facts.length}"
    height, width = _whole(clip, 0).shape[:2]  # Upright, which the stored size need not be.
    note = f"{trim}, {width}×{height}, {float(facts.rate):.4g} fps"
    return {"kind": "clip", "frames": clip.length, "note": note}


def write_frame(path: Path, value: Viewable, frame: int, *, minted: bool) -> None:
    """One frame as a PNG: the face where there is one, else the whole frame. Real, if nothing is minted there."""
    if minted and isinstance(value, Mint) and frame in value.patches:
        preview.write_picture(path, preview.face(value, frame)[1])
        return
    picture = Image.fromarray(_real(value, frame))
    picture.thumbnail(_LARGEST)
    picture.save(path, compress_level=1)


def _real(value: Viewable, frame: int) -> Bytes:
    if isinstance(value, Identity):
        if frame >= len(value.portraits):
            raise InputError(f"there is no photo {frame}")
        return value.portraits[frame].rgb
    if isinstance(value, Footage):
        return _whole(value.clip, frame)
    track = value.track
    seen = track.observations.get(frame)
    if seen is None:
        return _whole(track.clip, frame)
    face = interleaved(seen.plate.read())
    if isinstance(value, Tracked):
        for x, y, _ in seen.box.local(seen.mesh).round().astype(int).tolist():
            cv2.circle(face, (x, y), round(seen.size / 250), _MESH_COLOUR, cv2.FILLED)
        return _beside_pose(face, track, frame)
    return face[seen.box.shared(*track.size)[1]]


def _beside_pose(face: Bytes, track: Track, frame: int) -> Bytes:
    """The face, and its pose as Wan is shown it, though still in A's shape. Only a studio track looks for a body."""
    seen = track.observations[frame]
    body = registry.body("cpu") if any(asset.folders for asset in track.models) else None
    joints = body.joints(_whole(track.clip, frame), seen.mesh) if body else None
    scale = DEFAULTS.crop / seen.box.height
    size = round(seen.box.width * scale), DEFAULTS.crop
    pose = draw_pose(seen.mesh, joints, np.array([seen.box.x, seen.box.y]), scale, size)
    return np.hstack([cv2.resize(face, size), pose])


def _whole(clip: Clip, frame: int) -> Bytes:
    if not 0 <= frame < clip.length:
        raise InputError(f"frame is {frame}, but the clip has frames 0 to {clip.length - 1}")
    return next(replace(clip, start=clip.start + frame, length=1).frames())


def to_paint_on(mint: Mint, frame: int) -> tuple[Bytes, Bytes]:
    """A whole frame, (H, W, 3): the real one, and as the mint's swapper makes it."""
    in_frame = observation_at(mint.track, frame).box.shared(*mint.track.size)[0]
    real = _whole(mint.track.clip, frame)
    draft = real.copy()
    draft[in_frame] = preview.face(mint.with_anchors([frame], silent), frame)[1]
    return real, draft


def write_to_paint_on(folder: Path, real: Bytes, draft: Bytes) -> list[Path]:
    """The two pictures of `to_paint_on` as files for the editor's brush: the draft, then the real one."""
    preview.write_picture(folder / "draft.png", draft)
    Image.fromarray(real).save(folder / "real.png", compress_level=1)
    return [folder / "draft.png", folder / "real.png"]

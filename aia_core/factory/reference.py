"""The two reference pictures of a pair: I_g, from B's photo, and I_r, from A's clip."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from aia_core.errors import AIAError
from aia_core.factory import entries
from aia_core.factory.loading.crops import fitted
from aia_core.factory.loading.service import UNKNOWN_FRAME
from aia_core.factory.people.faces import LIKELY, embedded_faces
from aia_core.factory.store import Say, Store, read_json, replacing, write_json
from aia_core.geometry.mesh import face_centre, face_size
from aia_core.geometry.pose import pose_of
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.media.clip import Clip, open_clip
from aia_core.ops.arrays import Bytes, Floats
from aia_core.provenance import screen
from aia_core.tracking.view import covered
from aia_core.types.portrait import Portrait
from aia_core.types.track import Track

_SIDE = 1.6  # Of a reference picture, in face sizes.
_LARGEST = 1920
_TRIED, _GAP, _REACH = 5, 8, 240  # Frames outside a take: how many are searched, from how near it and to how far.
_LARGE_ENOUGH = 160  # A face of this many pixels is as good a reference as a larger one.


def keep_generated(store: Store, portrait: Portrait) -> str:
    """Returns the picture's path in the data set."""
    return _kept(store, f"{portrait.sha256[:20]}-b.png", lambda: _square(portrait.photo.read(), portrait.placed))


def keep_real(store: Store, take: str, track: Track) -> tuple[str, int]:
    """The picture's path, and its frame in the whole clip. It is from outside the take if A can be found there."""

    def most_frontal() -> tuple[Bytes, int]:
        seen = track.observations
        frame = max(seen, key=lambda frame: seen[frame].pose.rotation[2, 2] - covered(seen[frame]))
        return _square(_frame(track.clip, track.clip.start + frame), seen[frame].mesh), track.clip.start + frame

    return _real(store, take, lambda: _outside(track.clip, track.embedding) or most_frontal()) or ("", 0)


def renew_real(store: Store, say: Say) -> None:
    """Give format 1 pairs, whose I_r is a frame of their own take, one from outside it. Hold the lock."""
    table = entries.refresh(store, say)
    old = table.filter(table["real_image_frame"].is_null()).sort_by("real_image").to_pylist()
    for image, group in itertools.groupby(old, lambda row: row["real_image"]):
        rows, found = list(group), None
        with contextlib.suppress(AIAError):  # A damaged source is named when it is read for training.
            clip = open_clip(store.root / rows[0]["real_video"], rows[0]["start"], rows[0]["frames"])
            embedding = np.frombuffer(rows[0]["faces"][0]["embedding"], np.float32)
            found = _real(store, Path(image).stem, functools.partial(_outside, clip, embedding))
        path, frame = found or (image, UNKNOWN_FRAME)
        for record in (store.record(row["pair"]) for row in rows):
            write_json(record, {**read_json(record), "real_image": path, "real_image_frame": frame})


def _real(store: Store, take: str, find: Callable[[], tuple[Bytes, int] | None]) -> tuple[str, int] | None:
    if earlier := min((store.root / "sources").glob(f"{take}-*.png"), default=None):
        return f"sources/{earlier.name}", int(earlier.stem.partition("-")[2])
    if found := find():
        return _kept(store, f"{take}-{found[1]}.png", lambda: found[0]), found[1]
    return None


def _outside(clip: Clip, embedding: Floats) -> tuple[Bytes, int] | None:
    first, last = clip.start, clip.start + clip.length - 1
    around = range(max(0, first - _REACH), min(clip.facts.length, last + _REACH))
    gaps = {frame: max(first - frame, frame - last) for frame in around}
    least = max(1, min(_GAP, max(gaps.values())))
    frames = [frame for frame, gap in gaps.items() if gap >= least]
    best, found = -np.inf, None
    for frame in (part[len(part) // 2] for part in np.array_split(frames, _TRIED) if len(part)):
        with contextlib.suppress(AIAError):  # The content screen and the decoder have seen only the take so far.
            rgb = _frame(clip, int(frame))
            for mesh, seen in embedded_faces(rgb):
                quality = seen @ embedding + pose_of(mesh).rotation[2, 2] + min(1, face_size(mesh) / _LARGE_ENOUGH)
                if seen @ embedding >= LIKELY and quality > best:
                    screen.check_picture(rgb, "the frame")
                    best, found = quality, (_square(rgb, mesh), int(frame))
    return found


def _frame(clip: Clip, frame: int) -> Bytes:
    with contextlib.closing(dataclasses.replace(clip, start=frame, length=1).frames()) as frames:
        return next(frames)


def _square(rgb: Bytes, mesh: Floats) -> Bytes:
    x, y = face_centre(mesh).tolist()
    square = fitted(RotatedBox(x, y, _SIDE * face_size(mesh)), rgb.shape[1], rgb.shape[0])
    side = max(1, int(square.side))
    whole = RotatedBox(round(square.x - side / 2) + side / 2, round(square.y - side / 2) + side / 2, side)
    return whole.cut(rgb, min(side, _LARGEST))


def _kept(store: Store, name: str, picture: Callable[[], Bytes]) -> str:
    if not store.source(name).exists():
        with replacing(store.source(name)) as draft:
            Image.fromarray(picture()).save(draft)
    return f"sources/{name}"

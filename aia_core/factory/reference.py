"""The two reference pictures of a pair: I_g, from B's photo, and I_r, from A's clip."""

import contextlib
import dataclasses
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
from aia_core.tracking.view import most_frontal_frame
from aia_core.types.portrait import Portrait
from aia_core.types.track import Track

_SIDE = 1.6  # Of a reference picture, in face sizes.
_LARGEST = 1920
_TRIED, _GAP, _REACH = 5, 8, 240  # Frames outside a take: how many are searched, from how near it and to how far.
_LARGE_ENOUGH = 160  # A face of this many pixels is as good a reference as a larger one.


def keep_generated(store: Store, portrait: Portrait) -> str:
    """Returns the picture's path in the data set."""
    return _written(store, f"{portrait.sha256[:20]}-b.png", lambda: _square(portrait.photo.read(), portrait.placed))


def keep_real(store: Store, take: str, track: Track) -> tuple[str, int]:
    """The picture's path, and its frame in the whole clip. It is from outside the take if A can be found there."""

    def most_frontal() -> tuple[Bytes, int]:
        clip, frame = track.clip, most_frontal_frame(track)
        return _square(_frame(clip, clip.start + frame), track.observations[frame].mesh), clip.start + frame

    return _earlier(store, take) or _keep(store, take, *(_outside(track.clip, track.embedding) or most_frontal()))


def renew_real(store: Store, say: Say) -> None:
    """Give format 1 pairs, whose I_r is a frame of their own take, one from outside it. Hold the lock."""
    table = entries.refresh(store, say)
    old = table.filter(table["real_image_frame"].is_null()).sort_by("real_image").to_pylist()
    for image, group in itertools.groupby(old, lambda row: row["real_image"]):
        rows, found = list(group), None
        with contextlib.suppress(AIAError):  # A damaged source is named when it is read for training.
            clip = open_clip(store.root / rows[0]["real_video"], rows[0]["start"], rows[0]["frames"], whole=False)
            embedding = np.frombuffer(rows[0]["faces"][0]["embedding"], np.float32)
            outside = _outside(clip, embedding)
            found = outside and _keep(store, Path(image).stem, *outside)
        path, frame = found or (image, UNKNOWN_FRAME)
        for record in (store.record(row["pair"]) for row in rows):
            write_json(record, {**read_json(record), "real_image": path, "real_image_frame": frame})


def _earlier(store: Store, take: str) -> tuple[str, int] | None:
    path = min((store.root / "sources").glob(f"{take}-*.png"), default=None)
    return (f"sources/{path.name}", int(path.stem.partition("-")[2])) if path else None


def _keep(store: Store, take: str, rgb: Bytes, frame: int) -> tuple[str, int]:
    return _written(store, f"{take}-{frame}.png", lambda: rgb), frame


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
    with contextlib.closing(dataclasses.replace(clip, start=frame, length=1).frames(flat=True)) as frames:
        return next(frames)


def _square(rgb: Bytes, mesh: Floats) -> Bytes:
    x, y = face_centre(mesh).tolist()
    square = fitted(RotatedBox(x, y, _SIDE * face_size(mesh)), rgb.shape[1], rgb.shape[0])
    side = max(1, int(square.side))
    whole = RotatedBox(round(square.x - side / 2) + side / 2, round(square.y - side / 2) + side / 2, side)
    return whole.cut(rgb, min(side, _LARGEST))


def _written(store: Store, name: str, picture: Callable[[], Bytes]) -> str:
    if not store.source(name).exists():
        with replacing(store.source(name)) as draft:
            Image.fromarray(picture()).save(draft)
    return f"sources/{name}"

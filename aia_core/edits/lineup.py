"""Who is in a clip, from a quick look at a few frames, numbered so that an artist can point at one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aia_core.edits.incoming import write_photo
from aia_core.errors import InputError
from aia_core.geometry.mesh import face_centre
from aia_core.media.clip import Clip, rgb_of
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.progress import Progress, counted
from aia_core.tracking import subject
from aia_core.tracking.multi_face import Tracklet, Tracklets
from aia_core.tracking.portrait import faces_in, portrait_box
from aia_core.types.encoder import Encoder, chip

_SECONDS_APART = 1
_MOST_SAMPLES = 12


@dataclass(frozen=True)
class Found:
    """A person: cut out as a photo where first seen, and as an embedding."""

    photo: Bytes
    embedding: Floats


def people_in(clip: Clip, encoder: Encoder, progress: Progress) -> list[Found]:
    """In order of appearance, then from left to right. The order does not depend on who is then tracked."""
    count = min(1 + int(clip.length / clip.facts.rate / _SECONDS_APART), _MOST_SAMPLES)
    due = {clip.length * (2 * index + 1) // (2 * count) for index in range(count)}
    seen = Tracklets()
    photos: dict[tuple[int, float], Bytes] = {}
    for frame, picture in enumerate(counted(clip.pictures(), "Looking for people", clip.length, progress)):
        if frame not in due:
            continue
        rgb = rgb_of(picture)
        for face in faces_in(rgb):
            tracklet = Tracklet({frame: face}, {frame: encoder.embed([chip(encoder, rgb, face.mesh)])[0]})
            seen.tracklets.append(tracklet)
            photos[_entrance(tracklet)] = portrait_box(face.mesh).cut(rgb)
    people = sorted(subject.people_in(seen, encoder), key=_entrance)  # Told apart as the tracker will.
    return [Found(photos[_entrance(person)], person.embedding) for person in people]


def _entrance(tracklet: Tracklet) -> tuple[int, float]:
    """The first frame, and how far from the left the face is in it."""
    frame = min(tracklet.fits)
    return frame, float(face_centre(tracklet.fits[frame].mesh)[0])


def match(people: Sequence[Found], embedding: Floats, encoder: Encoder) -> int | None:
    """The index of the person with this embedding, if any has it."""
    likeness = [float(person.embedding @ embedding) for person in people]
    return int(np.argmax(likeness)) if likeness and max(likeness) >= encoder.same_person else None


def photo_of(people: Sequence[Found], number: int, folder: Path) -> Path:
    """Person `number`, counted from 1, as a photo for the tracker to look for."""
    if not 1 <= number <= len(people):
        raise InputError(f"person is {number}, but {len(people)} found in this clip; set it to 0 to see who")
    return write_photo(folder, people[number - 1].photo)

"""Sort a clip's tracklets into people, choose the subject, and say where the subject was missed."""

import bisect
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from aia_core.geometry.mesh import face_centre, face_size
from aia_core.geometry.pose import pose_of
from aia_core.ops.arrays import Floats
from aia_core.tracking.multi_face import Tracklet, Tracklets
from aia_core.types.encoder import Encoder

_DOUBT = 0.15  # This far below the encoder's `same_person`, a face is not swapped but may still be the subject.
_CLEAR_VIEW = 0.05  # Two large, frontal views of one person agree by this much more, which keeps look-alikes apart.
_BYSTANDER = 0.1  # "left" and "right" pass over people with less than this share of the leading person's presence.


Person = Tracklet
"""Tracklets that look alike and are never in view together, kept as one tracklet with gaps."""


def presence(seen: Tracklet) -> float:
    """Face area summed over frames."""
    return sum(face_size(found.mesh) ** 2 for found in seen.fits.values())


def people_in(found: Tracklets, encoder: Encoder) -> list[Person]:
    """Everyone who was followed, the most present first."""
    pieces = [piece for tracklet in found.tracklets for piece in _pieces(tracklet, found.tracklets, encoder)]
    # Twice: small views that each fall short of a large one can match it once they are averaged together.
    return _joined(_joined(pieces, encoder), encoder)


def _joined(pieces: Sequence[Tracklet], encoder: Encoder) -> list[Person]:
    people: list[Person] = []
    embeddings: list[tuple[Floats, bool]] = []
    for piece in sorted(pieces, key=presence, reverse=True):
        embedding, clear = piece.embedding, _seen_clearly(piece)
        likeness = [
            (embedding @ theirs - _CLEAR_VIEW * (clear and also_clear)) * person.fits.keys().isdisjoint(piece.fits)
            for person, (theirs, also_clear) in zip(people, embeddings, strict=True)
        ]
        if likeness and max(likeness) >= encoder.same_person:
            best = people[int(np.argmax(likeness))]
            best.fits.update(piece.fits)
            best.embeddings.update(piece.embeddings)
        else:
            people.append(Person(piece.fits, piece.embeddings))
            embeddings.append((embedding, clear))
    return sorted(people, key=presence, reverse=True)


def _seen_clearly(tracklet: Tracklet) -> bool:
    meshes = [tracklet.fits[frame].mesh for frame in tracklet.embeddings]
    return bool(np.mean([face_size(mesh) > 100 and pose_of(mesh).rotation[2, 2] > 0.85 for mesh in meshes]) > 0.6)


def _pieces(tracklet: Tracklet, tracklets: list[Tracklet], encoder: Encoder) -> Iterator[Tracklet]:
    """Break a tracklet where the face changes at once, and drop frames in which it shows a neighbour's face."""
    own = tracklet.embedding
    rivals = [
        other.embedding
        for other in tracklets
        if other is not tracklet and not other.fits.keys().isdisjoint(tracklet.fits)
    ]
    piece = Tracklet()
    for frame in sorted(tracklet.fits):
        seen, before = tracklet.embeddings.get(frame), tracklet.embeddings.get(frame - 1)
        stolen = seen is not None and any(seen @ rival > seen @ own + _DOUBT / 2 for rival in rivals)
        if stolen or (seen is not None and before is not None and seen @ before < encoder.same_person):
            if piece.embeddings:
                yield piece
            piece = Tracklet()
        if not stolen:
            piece.fits[frame] = tracklet.fits[frame]
            if seen is not None:
                piece.embeddings[frame] = seen
    if piece.embeddings:
        yield piece


def choose(people: list[Person], subject: str | Floats, encoder: Encoder) -> Person | None:
    """`subject` is largest, left, right, or the embedding of a photo. None if the photo matches nobody."""
    if not isinstance(subject, str):
        best = max(people, key=lambda person: float(person.embedding @ subject))
        return best if best.embedding @ subject >= encoder.same_person else None
    if subject == "largest":
        return people[0]
    leads = [person for person in people if presence(person) >= _BYSTANDER * presence(people[0])]
    side = min if subject == "left" else max
    return side(leads, key=lambda person: float(face_centre(person.fits[min(person.fits)].mesh)[0]))


def missed_frames(found: Tracklets, people: list[Person], subject: Person, encoder: Encoder) -> frozenset[int]:
    """Frames without a mesh on the subject in which the subject's real face may be in view.

    Within a shot, the subject counts as present until seen to leave by the edge of the frame.
    """
    missed: set[int] = set()
    embedding = subject.embedding
    for other in people:
        if other.fits.keys().isdisjoint(subject.fits) and other.embedding @ embedding >= encoder.same_person - _DOUBT:
            missed |= other.fits.keys()
    for tracked, run in itertools.groupby(range(found.length), lambda f: (f in subject.fits, _shot(found, f))):
        gap = list(run)
        if tracked[0]:
            continue
        if found.unfitted.intersection(gap):
            missed.update(gap)
        for edge, step in ((gap[0] - 1, 1), (gap[-1] + 1, -1)):
            if edge in subject.fits and _shot(found, edge) == tracked[1]:
                missed.update(gap[::step][: _frames_to_leave(subject, edge, step, found)])
    return frozenset(missed)


def _shot(found: Tracklets, frame: int) -> int:
    return bisect.bisect(found.shots, frame)


def _frames_to_leave(subject: Person, last: int, step: int, found: Tracklets) -> int:
    """How long a face lost at frame `last` stays in view, going on as it was. All the clip if it was not leaving."""
    earlier = next(frame for frame in range(last - 3 * step, last + step, step) if frame in subject.fits)
    mesh = subject.fits[last].mesh
    centre, size = face_centre(mesh), face_size(mesh)
    velocity = (centre - face_centre(subject.fits[earlier].mesh)) / max(abs(last - earlier), 1)
    to_edge = np.where(velocity > 0, found.size - centre, centre)
    leaving = (to_edge < 0.6 * size) & (np.abs(velocity) > 0.01 * size)
    return int(np.min(((to_edge + size / 2) / np.maximum(np.abs(velocity), 1e-6))[leaving], initial=found.length))

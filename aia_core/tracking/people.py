"""Sort a clip's tracklets into people. docs/tracking.md gives the method behind each threshold."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from aia_core.geometry.mesh import face_centre, face_size
from aia_core.geometry.pose import pose_of
from aia_core.ops.arrays import Floats
from aia_core.tracking.mesh import MeshFit
from aia_core.tracking.multi_face import CLEAR_MATCH, Tracklet, Tracklets
from aia_core.types.encoder import Encoder, mean_embedding

CONTINUITY = 0.1
"""A face that reappears where it was lost, or goes on from one frame to the next, may match by this much less."""

_SMALLEST_VIEW = 48  # Pixels. A smaller face loses likeness even to itself.
_CONFUSABLE = 32  # Pixels. From this size, frontal look-alikes score nearly as high as they do when large.
_FRONTAL, _THREE_QUARTER = 0.85, 0.7  # Cosines of the angle to the camera.
_LEAD = 0.05  # Between two people who both match, or a face and its neighbour's.
_SOON = 12  # Frames.

Person = Tracklet
"""Tracklets that look alike and are never in view together, kept as one tracklet with gaps."""


def presence(seen: Tracklet) -> float:
    """Face area summed over frames."""
    return sum(face_size(found.mesh) ** 2 for found in seen.fits.values())


def usual_size(seen: Tracklet) -> float:
    return float(np.median([face_size(found.mesh) for found in seen.fits.values()]))


def seen_clearly(seen: Tracklet, smallest: float = _SMALLEST_VIEW) -> bool:
    """Whether it is mostly large and frontal."""
    return bool(np.mean([_shows(seen.fits[frame], _FRONTAL, smallest) for frame in seen.embeddings]) > 0.6)


def recognisable(seen: Tracklet) -> bool:
    """Whether it is mostly seen well enough for a low likeness to mean someone else."""
    return bool(np.mean([_shows(seen.fits[frame], _THREE_QUARTER) for frame in seen.embeddings]) > 0.5)


def together(one: Tracklet, other: Tracklet) -> bool:
    return not one.fits.keys().isdisjoint(other.fits)


def _shows(found: MeshFit, facing: float, smallest: float = _SMALLEST_VIEW) -> bool:
    return face_size(found.mesh) >= smallest and bool(pose_of(found.mesh).rotation[2, 2] > facing)


def people_in(found: Tracklets, encoder: Encoder) -> list[Person]:
    """Everyone who was followed, the most present first. Where the evidence is weak, one person may be two."""
    pieces = [piece for tracklet in found.tracklets for piece in _pieces(tracklet, found.tracklets, encoder)]
    groups = [_Group(piece, piece.embedding, [piece.embedding] * seen_clearly(piece, _CONFUSABLE)) for piece in pieces]
    # Again and again: small views that each fall short of a large one can match it once they are averaged together.
    while len(joined := _joined(groups, found.shots, encoder)) < len(groups):
        groups = joined
    return [group.person for group in joined]


@dataclass(eq=False)
class _Group:
    """A person so far, with their embedding, and those of the tracklets in which they are seen clearly."""

    person: Person
    embedding: Floats
    clear: list[Floats]

    def add(self, other: "_Group") -> None:
        self.person.fits.update(other.person.fits)
        self.person.embeddings.update(other.person.embeddings)
        self.embedding = self.person.embedding
        self.clear += other.clear


def _joined(groups: Sequence[_Group], shots: Sequence[int], encoder: Encoder) -> list[_Group]:
    kept: list[_Group] = []
    for group in sorted(groups, key=lambda group: presence(group.person), reverse=True):
        margins = {other: _margin(group, other, shots, encoder) for other in kept}
        best = max(margins, key=margins.__getitem__, default=None)
        if best and margins[best] >= 0 and not _contested(group, best, groups):
            best.add(group)
        else:
            kept.append(group)
    return sorted(kept, key=lambda group: presence(group.person), reverse=True)


def _margin(one: _Group, other: _Group, shots: Sequence[int], encoder: Encoder) -> float:
    """By how much the evidence that two groups are one person exceeds what is needed."""
    likeness = float(one.embedding @ other.embedding)
    if likeness < encoder.same_person - CONTINUITY or together(one.person, other.person):
        return -1.0
    if one.clear and other.clear:  # Then these decide, so that no poor view can link two look-alikes.
        return float(mean_embedding(one.clear) @ mean_embedding(other.clear)) - encoder.same_person - CLEAR_MATCH
    return likeness - encoder.same_person + CONTINUITY * _continues(one.person, other.person, shots)


def _contested(group: _Group, match: _Group, groups: Sequence[_Group]) -> bool:
    """Whether someone who is seen beside one of the two, and so is another person, matches the other as well."""
    enough = group.embedding @ match.embedding - _LEAD
    return any(
        rival.embedding @ far.embedding > enough and together(rival.person, near.person)
        for near, far in ((group, match), (match, group))
        for rival in groups
        # One that was joined to either already is no rival, and shares its fits.
        if not any(_is_part(rival.person, own.person) for own in (group, match))
    )


def _is_part(part: Tracklet, whole: Tracklet) -> bool:
    frame = next(iter(part.fits))
    return whole.fits.get(frame) is part.fits[frame]


def _continues(one: Tracklet, other: Tracklet, shots: Sequence[int]) -> bool:
    """Whether `other` is seen in the same shot and place just before `one` begins, or just after it ends."""
    for edge, step in ((min(one.fits), -1), (max(one.fits), 1)):
        near = next((frame for frame in range(edge, edge + step * _SOON, step) if frame in other.fits), None)
        if near is not None and bisect.bisect(shots, near) == bisect.bisect(shots, edge):
            here, there = one.fits[edge].mesh, other.fits[near].mesh
            if np.linalg.norm(face_centre(here) - face_centre(there)) < face_size(here):
                return True
    return False


def _pieces(tracklet: Tracklet, tracklets: list[Tracklet], encoder: Encoder) -> Iterator[Tracklet]:
    """Break a tracklet where the face changes, and drop frames in which it shows a neighbour's face."""
    own = tracklet.embedding
    rivals = [other.embedding for other in tracklets if other is not tracklet and together(other, tracklet)]
    clear = {frame: seen for frame, seen in tracklet.embeddings.items() if _shows(tracklet.fits[frame], _FRONTAL)}
    piece, first = Tracklet(), None

    def changed(frame: int, seen: Floats) -> bool:
        """At once, as at a cut that went unnoticed, or little by little, as in a dissolve."""
        needed = encoder.same_person + (CLEAR_MATCH if {frame - 1, frame} <= clear.keys() else -CONTINUITY)
        drifted = frame in clear and first is not None and seen @ first < encoder.same_person - encoder.pose_allowance
        return bool(drifted or seen @ tracklet.embeddings.get(frame - 1, seen) < needed)

    for frame in sorted(tracklet.fits):
        seen = tracklet.embeddings.get(frame)
        stolen = seen is not None and any(seen @ rival > seen @ own + _LEAD for rival in rivals)
        if stolen or (seen is not None and changed(frame, seen)):
            if piece.embeddings:
                yield piece
            piece, first = Tracklet(), None
        if not stolen:
            piece.fits[frame] = tracklet.fits[frame]
            first = clear.get(frame) if first is None else first
            if seen is not None:
                piece.embeddings[frame] = seen
    if piece.embeddings:
        yield piece

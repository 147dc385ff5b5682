"""The frames in which the subject's real face may stay in view, and why."""

import bisect
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from aia_core.geometry.mesh import face_centre, face_size
from aia_core.media.clip import Clip
from aia_core.media.samples import rgb_of
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.executor import parallel_map
from aia_core.runtime.progress import Progress, counted
from aia_core.tracking.multi_face import Tracklets
from aia_core.tracking.people import Person, recognisable, seen_clearly, together, usual_size
from aia_core.tracking.person_detection import may_show_person
from aia_core.types.encoder import Encoder
from aia_core.types.track import runs

LOST = "the subject may be in view but could not be tracked, so the real face may show"
UNSURE = "a face that may be the subject's could not be tracked as theirs and was left alone, so the real face may show"
UNSEEN = "someone may be in view whose face could not be tracked, so the real face may show"
TWICE = "the subject seems to be in view twice, as in a mirror or an inset, and the second face is still real"

_STRIDE = 8  # Frames between looks for a person.
_SIZES, _SECOND_FACE = (24, 64), (0.38, 0.5)  # At each size in pixels, the likeness that one stranger in 100 reaches.


def exposures(
    clip: Clip,
    found: Tracklets,
    people: Sequence[Person],
    subject: Person,
    encoder: Encoder,
    skin: Floats,
    progress: Progress,
) -> dict[int, str]:
    """By frame, in words that follow "frames 3 to 5". `skin` is the subject's colour, as RGB."""
    reasons: dict[int, str] = {}
    for other in (person for person in people if person is not subject):
        if reason := _suspicion(other, subject, encoder):
            reasons |= {frame: reason if frame in subject.fits else UNSURE for frame in other.fits}
    reasons |= dict.fromkeys(_lost(found, subject), LOST)
    unexamined = set(range(found.length)) - subject.fits.keys() - reasons.keys()
    gaps = runs(unexamined, found.shots)
    return reasons | dict.fromkeys(_with_someone(clip, gaps, people, skin, progress), UNSEEN)


def second_face_limit(size: float, clear: bool, encoder: Encoder) -> float:
    """The likeness from which a face beside the subject's is taken for theirs too. `clear` is for both faces."""
    return encoder.same_person if clear else float(np.interp(size, _SIZES, _SECOND_FACE))


def _suspicion(other: Person, subject: Person, encoder: Encoder) -> str | None:
    """None if `other` is surely someone else."""
    likeness = other.embedding @ subject.embedding
    if together(other, subject):
        clear = seen_clearly(other) and seen_clearly(subject)
        limit = second_face_limit(min(usual_size(other), usual_size(subject)), clear, encoder)
        return TWICE if likeness >= limit else None
    ruled_out = likeness < encoder.same_person - encoder.pose_allowance and all(map(recognisable, (other, subject)))
    return None if ruled_out else UNSURE


def _lost(found: Tracklets, subject: Person) -> Iterator[int]:
    """Within a shot, the subject counts as present until seen to leave by the edge of the frame."""
    for gap in runs(set(range(found.length)) - subject.fits.keys(), found.shots):
        if found.unfitted.intersection(gap):
            yield from gap
        for edge, step in ((gap[0] - 1, 1), (gap[-1] + 1, -1)):
            if edge in subject.fits and bisect.bisect(found.shots, edge) == bisect.bisect(found.shots, gap[0]):
                yield from gap[::step][: _frames_to_leave(subject, edge, step, found)]


def _frames_to_leave(subject: Person, last: int, step: int, found: Tracklets) -> int:
    """How long a face lost at frame `last` stays in view, going on as it was. All the clip if it was not leaving."""
    earlier = next(frame for frame in range(last - 3 * step, last + step, step) if frame in subject.fits)
    mesh = subject.fits[last].mesh
    centre, size = face_centre(mesh), face_size(mesh)
    velocity = (centre - face_centre(subject.fits[earlier].mesh)) / max(abs(last - earlier), 1)
    to_edge = np.where(velocity > 0, found.size - centre, centre)
    leaving = (to_edge < 0.6 * size) & (np.abs(velocity) > 0.01 * size)
    return int(np.min(((to_edge + size / 2) / np.maximum(np.abs(velocity), 1e-6))[leaving], initial=found.length))


def _with_someone(
    clip: Clip, gaps: list[list[int]], people: Sequence[Person], skin: Floats, progress: Progress
) -> Iterator[int]:
    """The frames of `gaps` that lie beside a look which found somebody other than `people`."""
    looks = [sorted({*gap[::_STRIDE], gap[-1]}) for gap in gaps]
    due = set(itertools.chain(*looks))
    if not due:
        return
    pictures = counted(itertools.islice(clip.pictures(), max(due) + 1), "Checking other shots", max(due) + 1, progress)
    frames = ((frame, rgb_of(picture)) for frame, picture in enumerate(pictures) if frame in due)

    def looked(sample: tuple[int, Bytes]) -> tuple[int, bool]:
        frame, rgb = sample
        return frame, may_show_person(rgb, [one.fits[frame].mesh for one in people if frame in one.fits], skin)

    someone = dict(parallel_map(looked, frames, "cpu"))
    for frames_looked in looks:
        yield from (frame for frame in frames_looked if someone[frame])
        for first, last in itertools.pairwise(frames_looked):
            yield from range(first + 1, last) if someone[first] or someone[last] else ()

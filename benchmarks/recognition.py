"""How well SFace tells people apart at the tracker's thresholds, and what the tracker makes of each clip.

It needs `portraits/*.jpg` in the footage too, each of a different generated person.
"""

import functools
import itertools
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from common import Footage, row, run

from aia_core import registry
from aia_core.geometry.mesh import face_centre, face_size, rotated_box_around
from aia_core.media.clip import Clip, open_clip
from aia_core.ops.arrays import Bytes, Floats
from aia_core.output.verdict import frame_list
from aia_core.tracking import exposure, people
from aia_core.tracking.detect import TiledDetector
from aia_core.tracking.mesh import fit
from aia_core.tracking.multi_face import CLEAR_MATCH, Tracklets, track_faces
from aia_core.tracking.person_detection import may_show_person
from aia_core.tracking.portrait import read_portrait
from aia_core.types.encoder import chip
from aia_core.types.portrait import Portrait

ENCODER = registry.encoder(registry.RECOGNIZER, "cpu")
LIMITS = {
    "doubt": ENCODER.same_person - ENCODER.pose_allowance,
    "continuity": ENCODER.same_person - people.CONTINUITY,
    "same person": ENCODER.same_person,
    "clear match": ENCODER.same_person + CLEAR_MATCH,
}
CHEEKS = 50, 280, 151  # Vertices: both cheeks and the forehead.
PARTS = {  # Left, top, width and height, in face heights from the nose.
    "half a face": [(0, -0.6, 1.1, 1.1), (-1.1, -0.6, 1.1, 1.1)],
    "eyes to mouth": [(-0.3, -0.3, 0.6, 0.6)],
    "eyes, or mouth": [(-0.35, -0.35, 0.7, 0.39), (-0.3, 0.05, 0.6, 0.4)],
    "one eye": [(0, -0.35, 0.35, 0.3)],
}


@functools.cache
def portraits(folder: Path) -> tuple[list[Portrait], Floats]:
    each = [read_portrait(path) for path in sorted([*folder.glob("portraits/*.jpg"), *folder.glob("faces/*.png")])]
    return each, ENCODER.embed([chip(ENCODER, one.rgb, one.mesh) for one in each])


@functools.cache
def followed(path: Path) -> tuple[Clip, Tracklets]:
    clip = open_clip(path)
    return clip, track_faces(clip.frames(), ENCODER, TiledDetector(), "cpu", lambda frame: None)


def skin(rgb: Bytes, mesh: Floats) -> Floats:
    side = max(3, round(face_size(mesh) / 15))
    patches = [cv2.getRectSubPix(rgb, (side, side), mesh[vertex, :2].tolist()) for vertex in CHEEKS]
    return np.median(np.reshape(patches, (-1, 3)), axis=0)


def shares(likeness: Floats) -> list[str]:
    return [f"{np.mean(likeness >= limit):.2%}" for limit in LIMITS.values()]


def strangers(footage: Footage) -> None:
    """False accepts: among all portraits, and within each third of them by the measured lightness (L*) of the skin."""
    each, embeddings = portraits(footage.folder)
    colours = np.float32([[skin(one.rgb, one.mesh) / 255 for one in each]])
    lightness = cv2.cvtColor(colours, cv2.COLOR_RGB2Lab)[0, :, 0]
    row("Skin, L*", "People", "Pairs", *(f"≥ {limit:.2f}" for limit in LIMITS.values()), "Highest")
    for group in (np.arange(len(each)), *np.array_split(np.argsort(lightness), 3)):
        likeness = (embeddings[group] @ embeddings[group].T)[np.triu_indices(len(group), 1)]
        span = f"{lightness[group].min():.0f} to {lightness[group].max():.0f}"
        row(span, len(group), len(likeness), *shares(likeness), float(likeness.max()))


def small(footage: Footage) -> None:
    """A portrait shrunk and saved as JPEG, as in an inset, against the large portraits."""
    each, embeddings = portraits(footage.folder)
    row("Face, px", "Limit", "Own face found", "Strangers taken for it")
    for size in (24, 32, 48, 64):
        chips = []
        for one in each:
            scale = size / face_size(one.mesh)
            shrunk = cv2.resize(one.rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            rgb = cv2.imdecode(cv2.imencode(".jpg", shrunk, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_COLOR)
            chips.append(chip(ENCODER, rgb, fit(rgb, rotated_box_around(one.mesh * scale)).mesh))
        limit = exposure.second_face_limit(size, False, ENCODER)
        taken, own = ENCODER.embed(chips) @ embeddings.T >= limit, np.eye(len(each), dtype=bool)
        row(size, limit, f"{taken[own].mean():.1%}", f"{taken[~own].mean():.1%}")


def same(footage: Footage) -> None:
    """True accepts: each 12 frames of a clip's subject against every other 12, as if a cut lay between them."""
    found: dict[str, list[float]] = defaultdict(list)
    for name in footage.names("clips"):
        subject = people.people_in(followed(footage.clip(name))[1], ENCODER)[0]
        blocks = (list(block) for _, block in itertools.groupby(sorted(subject.embeddings), lambda frame: frame // 12))
        views = [people.Person(subject.fits, {frame: subject.embeddings[frame] for frame in block}) for block in blocks]
        for one, other in itertools.combinations(views, 2):
            kind = "large and frontal" if people.seen_clearly(one) and people.seen_clearly(other) else "small or turned"
            found[kind].append(float(one.embedding @ other.embedding))
    row("Views", "Pairs", *(f"≥ {limit:.2f}" for limit in LIMITS.values()), "Lowest")
    for kind, likeness in found.items():
        row(kind, len(likeness), *shares(np.array(likeness)), min(likeness))


def clips(footage: Footage) -> None:
    row("Clip", "Frames", "People", "Followed", "Flagged")
    words = {exposure.LOST: "lost", exposure.UNSURE: "unsure", exposure.UNSEEN: "someone", exposure.TWICE: "twice"}
    for name in footage.names("clips"):
        track, frames = footage.tracked(name).track, defaultdict(list)
        for frame, reason in track.exposures.items():
            frames[words[reason]].append(frame)
        flagged = "; ".join(f"{word}: {frame_list(own)}" for word, own in frames.items())
        row(name, track.length, len(track.people), len(track.observations), flagged)


def parts(footage: Footage) -> None:
    """Whether someone is seen in crops of a face: from the middle of each clip, and from every tenth portrait."""
    faces = [(one.rgb, one.mesh) for one in portraits(footage.folder)[0][::10]]
    for name in footage.names("clips"):
        clip, found = followed(footage.clip(name))
        fits = people.people_in(found, ENCODER)[0].fits
        frame = sorted(fits)[len(fits) // 2]
        faces.append((next(itertools.islice(clip.frames(), frame, None)), fits[frame].mesh))
    row("Crop", "Pictures", "Someone seen")
    for name, boxes in PARTS.items():
        seen = []
        for (rgb, mesh), box in itertools.product(faces, boxes):
            left, top, width, height = np.multiply(box, face_size(mesh))
            x, y = mesh[1, 0] + left, face_centre(mesh)[1] + top
            crop = rgb[max(round(y), 0) : round(y + height), max(round(x), 0) : round(x + width)]
            large = cv2.resize(crop, None, fx=350 / width, fy=350 / width)
            seen.append(may_show_person(large, [], skin(rgb, mesh)))
        row(name, len(seen), sum(seen))


if __name__ == "__main__":
    run(__doc__, {"strangers": strangers, "small": small, "same": same, "clips": clips, "parts": parts})

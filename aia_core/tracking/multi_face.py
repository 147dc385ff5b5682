"""Follow every face in a clip, in one pass and a few frames at a time. `subject` then says which of them is whom."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from aia_core.geometry.mesh import face_centre, face_size, square_around
from aia_core.media.cuts import with_cuts
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.executor import in_parallel, on_one_core, read_ahead
from aia_core.tracking import detect
from aia_core.tracking.eyes import with_eyelids
from aia_core.tracking.mesh import Fit, confirmed, detector_score, first_fit, fit, square_of
from aia_core.types.encoder import Encoder, chip, mean_embedding

MAX_FACES = 12
"""Faces followed at once. The largest are taken first."""

_BLOCK = 12  # Frames held at once: a face found in one of them is followed both ways through the rest.
_AHEAD = 2**26  # Bytes of frames.
_CERTAIN, _RECHECK = 1 - 1e-5, 4  # While the mesh model is this sure, the detectors check it every fourth frame.
_THUMBNAIL, _AT_REST = 28, 4  # A face is at rest while no cell of a picture this small changes by more levels.
_MERGED, _CLOSE = 0.3, 1.0  # Distances between two faces, in face sizes.


@dataclass(eq=False)
class Trail:
    """One face over consecutive frames of one shot, with its embedding at some of them."""

    fits: dict[int, Fit] = field(default_factory=dict)
    embeddings: dict[int, Floats] = field(default_factory=dict)

    @property
    def look(self) -> Floats:
        return mean_embedding(list(self.embeddings.values()))

    def moves_at(self, frame: int) -> bool:
        return frame in self.fits and self.fits[frame] is not self.fits.get(frame - 1)


@dataclass
class Survey:
    """`shots` holds each shot's first frame; `glimpses`, the frames with a face that no mesh could be fitted to."""

    length: int = 0
    size: tuple[int, int] = (0, 0)
    shots: list[int] = field(default_factory=list)
    trails: list[Trail] = field(default_factory=list)
    glimpses: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class _Arrival:
    """A frame, the first frames of its shot and of its block, and if it fills that block, the finder's detections."""

    frame: int
    rgb: Bytes
    shot: int
    block: int
    seen: list[detect.Detection] | None


def survey(frames: Iterable[Bytes], encoder: Encoder, finder: detect.Finder, report: Callable[[int], None]) -> Survey:
    """`frames` are read on another thread. `report` is called with the number of each."""
    result = Survey()
    live: list[Trail] = []
    block: dict[int, Bytes] = {}
    searched: dict[int, list[detect.Detection] | None] = {}

    def followed(arrivals: Iterable[_Arrival]) -> Iterator[tuple[Bytes, Fit]]:
        """Each new fit is given at once, so that other cores can fit its eyelids."""
        for new in arrivals:
            report(new.frame)
            block[new.frame], searched[new.frame] = new.rgb, new.seen
            _advance(live, new.frame, new.rgb, encoder)
            yield from ((new.rgb, trail.fits[new.frame]) for trail in live if trail.moves_at(new.frame))

    for (shot, first), arrivals in itertools.groupby(_read(frames, finder), lambda new: (new.shot, new.block)):
        if shot == first:
            result.shots.append(first)
            live.clear()
        fitted = dict(in_parallel(_with_eyelids, followed(arrivals)))
        for frame in _frames_to_search(block, live, shot == first):
            seen = searched[frame]
            seen = finder.find(block[frame]) if seen is None else seen
            result.trails += _search(block, frame, live, result.glimpses, seen)
        for trail in live:
            _fit_eyelids(trail, block, fitted)
            _identify(trail, block, live, encoder)
        last = max(block)
        live[:] = [trail for trail in live if last in trail.fits]
        result.length, result.size = last + 1, (block[last].shape[1], block[last].shape[0])
        block.clear()
        searched.clear()
    return result


def _read(frames: Iterable[Bytes], finder: detect.Finder) -> Iterator[_Arrival]:
    """Read and searched ahead, by as many frames as is cheap. A block crosses no cut."""

    def arrivals() -> Iterator[_Arrival]:
        shot = 0
        for frame, (rgb, cut) in enumerate(with_cuts(frames)):
            shot = frame if cut else shot
            place = (frame - shot) % _BLOCK
            yield _Arrival(frame, rgb, shot, frame - place, finder.find(rgb) if place == _BLOCK - 1 else None)

    coming = arrivals()
    yield (first := next(coming))
    yield from read_ahead(coming, min(max(_AHEAD // first.rgb.nbytes, 2), _BLOCK))


def _apart(one: Fit, other: Fit) -> float:
    distance = np.linalg.norm(face_centre(one.mesh) - face_centre(other.mesh))
    return float(distance / max(face_size(one.mesh), face_size(other.mesh)))


def _within(distance: float, found: Fit, frame: int, trails: Iterable[Trail]) -> list[Trail]:
    near = (trail for trail in trails if frame in trail.fits and trail.fits[frame] is not found)
    return [trail for trail in near if _apart(found, trail.fits[frame]) < distance]


def _next_fit(rgb: Bytes, before: Fit, frame: int) -> Fit | None:
    square = square_around(before.mesh)
    # A repeated frame, or a face at rest, keeps its mesh: any change in it would be the model's own jitter.
    if before.thumbnail is not None and cv2.absdiff(before.thumbnail, square.cut(rgb, _THUMBNAIL)).max() <= _AT_REST:
        return before
    found = fit(rgb, square)
    steady = 0.7 < face_size(found.mesh) / face_size(before.mesh) < 1.4 and _apart(found, before) < 0.6
    trusted = min(found.confidence, before.confidence) > _CERTAIN and frame % _RECHECK
    return _finished(rgb, found) if steady and (trusted or confirmed(rgb, found, new=False)) else None


def _finished(rgb: Bytes, found: Fit) -> Fit:
    return replace(found, thumbnail=square_around(found.mesh).cut(rgb, _THUMBNAIL))


def _with_eyelids(seen: tuple[Bytes, Fit]) -> tuple[Fit, Fit]:
    return seen[1], with_eyelids(*seen)


def _fit_eyelids(trail: Trail, block: dict[int, Bytes], fitted: dict[Fit, Fit]) -> None:
    """`fitted` has those that are known already. A face at rest keeps the eyelids that it has."""
    moved = {frame: trail.fits[frame] for frame in block if trail.moves_at(frame)}
    late = ((block[at], found) for at, found in moved.items() if found not in fitted)
    fitted = fitted | dict(in_parallel(_with_eyelids, late))
    for frame in (frame for frame in block if frame in trail.fits):
        trail.fits[frame] = fitted[moved[frame]] if frame in moved else trail.fits[frame - 1]


def _advance(live: list[Trail], frame: int, rgb: Bytes, encoder: Encoder) -> None:
    for trail in live:
        found = _next_fit(rgb, trail.fits[frame - 1], frame) if frame - 1 in trail.fits else None
        if found is None:
            continue
        trail.fits[frame] = found
        for rival in _within(_MERGED, found, frame, live)[:1]:
            # One face has passed behind another, and both meshes lie on the one in front.
            seen = encoder.embed([chip(encoder, rgb, found.mesh)])[0]
            del (trail if trail.look @ seen < rival.look @ seen else rival).fits[frame]


def _frames_to_search(block: dict[int, Bytes], live: list[Trail], opens_shot: bool) -> Iterator[int]:
    """The block's last frame, and more of them for as long as a face is missing."""
    frames = list(block)
    yield frames[-1]
    for frame in frames[:-1:3]:
        followed = sum(frame in trail.fits for trail in live)
        if followed < len(live) or (opens_shot and frame == frames[0]) or (not live and frame - frames[0] == 6):
            yield frame


def _search(
    block: dict[int, Bytes], frame: int, live: list[Trail], glimpses: set[int], seen: list[detect.Detection]
) -> list[Trail]:
    """Start a trail for each new face in one frame, add it to `live`, and follow it through the block."""
    rgb, started = block[frame], []
    for detection in sorted(seen, key=lambda d: -d.side * d.score):
        here = [trail.fits[frame].mesh for trail in live if frame in trail.fits]
        if len(here) >= MAX_FACES or any(detection.overlaps(face_centre(mesh), face_size(mesh)) for mesh in here):
            continue
        found = first_fit(rgb, detection)
        if not confirmed(rgb, found, new=True):
            if detection.score > 0.7 and detector_score(rgb, square_of(detection)) > 0.6:
                glimpses.add(frame)
            continue
        if _within(_MERGED, found, frame, live):
            continue
        trail = Trail({frame: _finished(rgb, found)})
        for step in (1, -1):
            at = frame
            while at + step in block and (following := _next_fit(block[at + step], trail.fits[at], at + step)):
                at += step
                if _within(_MERGED, following, at, live):
                    break
                trail.fits[at] = following
        live.append(trail)
        started.append(trail)
    return started


def _identify(trail: Trail, block: dict[int, Bytes], live: list[Trail], encoder: Encoder) -> None:
    """Embed the trail where the block leaves it, and in every frame if it may have slipped onto someone else."""

    def embed(frames: Iterable[int]) -> None:
        if wanted := sorted(set(frames) - set(trail.embeddings)):
            chips = [chip(encoder, block[frame], trail.fits[frame].mesh) for frame in wanted]
            trail.embeddings.update(zip(wanted, on_one_core(lambda: encoder.embed(chips)), strict=True))

    frames = [frame for frame in block if frame in trail.fits]
    if not frames:
        return
    before = frames[0] - 1 if frames[0] - 1 in trail.embeddings else frames[0]
    embed([before, frames[-1]])
    changed = trail.embeddings[before] @ trail.embeddings[frames[-1]] < encoder.same_person
    if changed or any(_within(_CLOSE, trail.fits[frame], frame, live) for frame in frames):
        embed(frames)

"""Follow every face in a clip, in one pass and a few frames at a time. `people` then says which of them is whom."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from aia_core.geometry.mesh import face_centre, face_size, rotated_box_around
from aia_core.media.cuts import with_cuts
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.executor import on_one_core, parallel_map, read_ahead
from aia_core.tracking import detect
from aia_core.tracking.landmarker import refine
from aia_core.tracking.mesh import MeshFit, confirmed, detector_score, first_fit, fit, rotated_box_of
from aia_core.types.encoder import Encoder, chip, mean_embedding

MAX_FACES = 12
"""Faces followed at once. The largest are taken first."""

CLEAR_MATCH = 0.12
"""Two large, frontal views must agree by this much more than `same_person`, which keeps look-alikes apart."""

_BLOCK = 12  # Frames held at once: a face found in one of them is followed both ways through the rest.
_AHEAD = 2**26  # Bytes of frames.
_CERTAIN, _RECHECK = 1 - 1e-5, 4  # While the mesh model is this sure, the detectors check it every fourth frame.
_THUMBNAIL, _AT_REST = 28, 4  # A face is at rest while no cell of a picture this small changes by more levels.
_MERGED, _CLOSE = 0.3, 1.0  # Distances between two faces, in face sizes.


@dataclass(eq=False)
class Tracklet:
    """One face over consecutive frames of one shot, with its embedding at some of them."""

    fits: dict[int, MeshFit] = field(default_factory=dict)
    embeddings: dict[int, Floats] = field(default_factory=dict)

    @property
    def embedding(self) -> Floats:
        return mean_embedding(list(self.embeddings.values()))

    def moves_at(self, frame: int) -> bool:
        return frame in self.fits and self.fits[frame] is not self.fits.get(frame - 1)


@dataclass
class Tracklets:
    """`shots` holds each shot's first frame; `unfitted`, the frames with a face that no mesh could be fitted to."""

    length: int = 0
    size: tuple[int, int] = (0, 0)
    shots: list[int] = field(default_factory=list)
    tracklets: list[Tracklet] = field(default_factory=list)
    unfitted: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class _Arrival:
    """A frame, the first frames of its shot and of its block, and if it fills that block, the detector's detections."""

    frame: int
    rgb: Bytes
    shot: int
    block: int
    seen: list[detect.Detection] | None


def track_faces(
    frames: Iterable[Bytes], encoder: Encoder, detector: detect.Detector, device: str, report: Callable[[int], None]
) -> Tracklets:
    """`device` is where the encoder and the detector run. `report` is called with the number of each frame."""
    result = Tracklets()
    live: list[Tracklet] = []
    block: dict[int, Bytes] = {}
    searched: dict[int, list[detect.Detection] | None] = {}

    def followed(arrivals: Iterable[_Arrival]) -> Iterator[tuple[Bytes, MeshFit]]:
        """Each new fit is given at once, so that other cores can refine it."""
        for new in arrivals:
            report(new.frame)
            block[new.frame], searched[new.frame] = new.rgb, new.seen
            _advance(live, new.frame, new.rgb, encoder)
            yield from ((new.rgb, tracklet.fits[new.frame]) for tracklet in live if tracklet.moves_at(new.frame))

    for (shot, first), arrivals in itertools.groupby(
        _read(frames, detector, device), lambda new: (new.shot, new.block)
    ):
        if shot == first:
            result.shots.append(first)
            live.clear()
        fitted = dict(parallel_map(_refine, followed(arrivals), "cpu"))
        for frame in _frames_to_search(block, live, shot == first):
            seen = searched[frame]
            seen = detector.find(block[frame]) if seen is None else seen
            result.tracklets += _search(block, frame, live, result.unfitted, seen)
        for tracklet in live:
            _refine_tracklet(tracklet, block, fitted)
            _identify(tracklet, block, live, encoder, device)
        last = max(block)
        live[:] = [tracklet for tracklet in live if last in tracklet.fits]
        result.length, result.size = last + 1, (block[last].shape[1], block[last].shape[0])
        block.clear()
        searched.clear()
    return result


def _read(frames: Iterable[Bytes], detector: detect.Detector, device: str) -> Iterator[_Arrival]:
    """Read and searched ahead, by as many frames as is cheap. A block crosses no cut."""

    def arrivals() -> Iterator[_Arrival]:
        shot = 0
        for frame, (rgb, cut) in enumerate(with_cuts(frames)):
            shot = frame if cut else shot
            place = (frame - shot) % _BLOCK
            yield _Arrival(frame, rgb, shot, frame - place, detector.find(rgb) if place == _BLOCK - 1 else None)

    coming = arrivals()
    yield (first := next(coming))
    yield from read_ahead(coming, min(max(_AHEAD // first.rgb.nbytes, 2), _BLOCK), device)


def _apart(one: MeshFit, other: MeshFit) -> float:
    distance = np.linalg.norm(face_centre(one.mesh) - face_centre(other.mesh))
    return float(distance / max(face_size(one.mesh), face_size(other.mesh)))


def _within(distance: float, found: MeshFit, frame: int, tracklets: Iterable[Tracklet]) -> list[Tracklet]:
    near = (tracklet for tracklet in tracklets if frame in tracklet.fits and tracklet.fits[frame] is not found)
    return [tracklet for tracklet in near if _apart(found, tracklet.fits[frame]) < distance]


def _next_fit(rgb: Bytes, before: MeshFit, frame: int) -> MeshFit | None:
    square = rotated_box_around(before.mesh)
    # A repeated frame, or a face at rest, keeps its mesh: any change in it would be the model's own jitter.
    if before.thumbnail is not None and cv2.absdiff(before.thumbnail, square.cut(rgb, _THUMBNAIL)).max() <= _AT_REST:
        return before
    found = fit(rgb, square)
    steady = 0.7 < face_size(found.mesh) / face_size(before.mesh) < 1.4 and _apart(found, before) < 0.6
    trusted = min(found.confidence, before.confidence) > _CERTAIN and frame % _RECHECK
    return _finished(rgb, found) if steady and (trusted or confirmed(rgb, found, new=False)) else None


def _finished(rgb: Bytes, found: MeshFit) -> MeshFit:
    return replace(found, thumbnail=rotated_box_around(found.mesh).cut(rgb, _THUMBNAIL))


def _refine(seen: tuple[Bytes, MeshFit]) -> tuple[MeshFit, MeshFit]:
    return seen[1], refine(*seen)


def _refine_tracklet(tracklet: Tracklet, block: dict[int, Bytes], fitted: dict[MeshFit, MeshFit]) -> None:
    """`fitted` has those that are known already. A face at rest keeps the mesh that it has."""
    moved = {frame: tracklet.fits[frame] for frame in block if tracklet.moves_at(frame)}
    late = ((block[at], found) for at, found in moved.items() if found not in fitted)
    fitted = fitted | dict(parallel_map(_refine, late, "cpu"))
    for frame in (frame for frame in block if frame in tracklet.fits):
        tracklet.fits[frame] = fitted[moved[frame]] if frame in moved else tracklet.fits[frame - 1]


def _advance(live: list[Tracklet], frame: int, rgb: Bytes, encoder: Encoder) -> None:
    for tracklet in live:
        found = _next_fit(rgb, tracklet.fits[frame - 1], frame) if frame - 1 in tracklet.fits else None
        if found is None:
            continue
        tracklet.fits[frame] = found
        for rival in _within(_MERGED, found, frame, live)[:1]:
            # One face has passed behind another, and both meshes lie on the one in front.
            seen = encoder.embed([chip(encoder, rgb, found.mesh)])[0]
            del (tracklet if tracklet.embedding @ seen < rival.embedding @ seen else rival).fits[frame]


def _frames_to_search(block: dict[int, Bytes], live: list[Tracklet], opens_shot: bool) -> Iterator[int]:
    """The block's last frame, and more of them for as long as a face is missing."""
    frames = list(block)
    yield frames[-1]
    for frame in frames[:-1:3]:
        followed = sum(frame in tracklet.fits for tracklet in live)
        if followed < len(live) or (opens_shot and frame == frames[0]) or (not live and frame - frames[0] == 6):
            yield frame


def _search(
    block: dict[int, Bytes], frame: int, live: list[Tracklet], unfitted: set[int], seen: list[detect.Detection]
) -> list[Tracklet]:
    """Start a tracklet for each new face in one frame, add it to `live`, and follow it through the block."""
    rgb, started = block[frame], []
    for detection in sorted(seen, key=lambda d: -d.side * d.score):
        here = [tracklet.fits[frame].mesh for tracklet in live if frame in tracklet.fits]
        if len(here) >= MAX_FACES or any(detection.overlaps(face_centre(mesh), face_size(mesh)) for mesh in here):
            continue
        found = first_fit(rgb, detection)
        if not confirmed(rgb, found, new=True):
            if detection.score > 0.7 and detector_score(rgb, rotated_box_of(detection)) > 0.6:
                unfitted.add(frame)
            continue
        if _within(_MERGED, found, frame, live):
            continue
        tracklet = Tracklet({frame: _finished(rgb, found)})
        for step in (1, -1):
            at = frame
            while at + step in block and (following := _next_fit(block[at + step], tracklet.fits[at], at + step)):
                at += step
                if _within(_MERGED, following, at, live):
                    break
                tracklet.fits[at] = following
        live.append(tracklet)
        started.append(tracklet)
    return started


def _identify(tracklet: Tracklet, block: dict[int, Bytes], live: list[Tracklet], encoder: Encoder, device: str) -> None:
    """Embed the tracklet where the block leaves it, and in every frame if it may have slipped onto someone else."""

    def embed(frames: Iterable[int]) -> None:
        if wanted := sorted(set(frames) - set(tracklet.embeddings)):
            chips = [chip(encoder, block[frame], tracklet.fits[frame].mesh) for frame in wanted]
            tracklet.embeddings.update(zip(wanted, on_one_core(lambda: encoder.embed(chips), device), strict=True))

    frames = [frame for frame in block if frame in tracklet.fits]
    if not frames:
        return
    before = frames[0] - 1 if frames[0] - 1 in tracklet.embeddings else frames[0]
    embed([before, frames[-1]])
    changed = tracklet.embeddings[before] @ tracklet.embeddings[frames[-1]] < encoder.same_person + CLEAR_MATCH
    if changed or any(_within(_CLOSE, tracklet.fits[frame], frame, live) for frame in frames):
        embed(frames)

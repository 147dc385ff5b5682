"""The embedded tracker: survey the clip, choose the subject, steady the mesh, and cut the plates."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from aia_core.errors import InputError
from aia_core.geometry.box import Box, bounds, box_around
from aia_core.geometry.mesh import face_size
from aia_core.geometry.shape import shape_of
from aia_core.masks import hands, probe
from aia_core.media.clip import Clip
from aia_core.ops.arrays import Floats
from aia_core.provenance.lineage import carries_mark
from aia_core.runtime import assets
from aia_core.runtime.executor import read_ahead
from aia_core.runtime.fetch import fetch, sha256_of
from aia_core.runtime.progress import Progress, counted
from aia_core.tracking import person_detection
from aia_core.tracking.detect import Detector, TiledDetector
from aia_core.tracking.exposure import exposures
from aia_core.tracking.multi_face import track_faces
from aia_core.tracking.people import Person, people_in
from aia_core.tracking.plates import markings_of, observations_of
from aia_core.tracking.portrait import read_portrait
from aia_core.tracking.smoothing import smooth_meshes
from aia_core.tracking.subject import Lineup
from aia_core.types.encoder import Encoder, chip
from aia_core.types.mask import Mask
from aia_core.types.subject import FaceLocation, Subject
from aia_core.types.track import Observation, Track, runs

MODELS = (
    assets.FAR_DETECTOR,
    assets.NEAR_DETECTOR,
    assets.FACE_MESH,
    assets.MESH_EDGES,
    assets.FACE_LANDMARKER,
    *hands.MODELS,
    *probe.MODELS,
    *person_detection.MODELS,
)

_MARGIN = 0.15  # Of the face's height: room for B's outline, and for the scene to give way to it.
_SAME_SIZE = 8  # Frames in a row whose boxes are one size, so that they can be batched.
_FOR_THE_COLOUR = 8  # Frames.
_FOR_THE_SHAPE, _COVERED = 300, 0.25  # Frames at most, and the share of the mesh that may be hidden in one.


def _in_plain_view(observations: list[Observation]) -> list[Floats]:
    """The meshes that a face's shape can be taken from. Under a hand, the model only guesses."""

    def uncovered(seen: Observation) -> float:
        x, y, _ = seen.box.local(seen.mesh).astype(int).T
        return float(seen.plate.read()[3, y, x].mean() / 255)

    sampled = observations[:: 1 + len(observations) // _FOR_THE_SHAPE]
    shares = np.array([uncovered(seen) for seen in sampled])
    return [seen.mesh for seen, share in zip(sampled, shares, strict=True) if share >= shares.max() - _COVERED]


def _skin_colour(observations: list[Observation]) -> Floats:
    """As RGB."""
    plates = (seen.plate.read()[:, ::4, ::4] for seen in observations[:: 1 + len(observations) // _FOR_THE_COLOUR])
    pixels = np.hstack([plate.reshape(len(plate), -1) for plate in plates])
    return np.asarray(np.average(pixels[:3], axis=1, weights=pixels[4] + 1e-3))


@dataclass(frozen=True)
class MeshTracker:
    """`recognizer` tells people apart. `encoder` will score the mint."""

    encoder: Encoder
    recognizer: Encoder
    device: str = "cpu"
    detector: Detector = field(default_factory=TiledDetector)
    masks: tuple[Mask, ...] = ()

    def track(self, clip: Clip, subject: Subject, progress: Progress) -> Track:
        for asset in MODELS:  # Here, because a download on a worker thread could not be interrupted.
            fetch(asset)
        with threadpool_limits(1, "blas"):  # Idle BLAS threads spin, and take a core from the models.
            return self._track(clip, subject, progress)

    def _track(self, clip: Clip, subject: Subject, progress: Progress) -> Track:
        choose = self._chooser(subject)
        found = track_faces(
            clip.frames(),
            self.recognizer,
            self.detector,
            self.device,
            lambda n: progress("Finding faces", n, clip.length),
        )
        people = people_in(found, self.recognizer)
        if not people:
            raise InputError(f"no face was found in any frame of {clip.path}")
        lineup = Lineup(clip, found.shots, people, self.recognizer)
        person, chosen_by = choose(lineup)

        meshes: dict[int, Floats] = {}
        boxes: dict[int, Box] = {}
        for run in runs(person.fits, found.shots):
            meshes.update(zip(run, smooth_meshes(np.stack([person.fits[frame].mesh for frame in run])), strict=True))
            boxes.update(counted(self._boxes({frame: meshes[frame] for frame in run}), "Framing", len(run), progress))
        fits = {frame: replace(person.fits[frame], mesh=mesh) for frame, mesh in meshes.items()}
        frames = read_ahead(clip.frames(), hands.BLOCK)
        observations = observations_of(frames, fits, boxes, found.shots, self.masks, self.device, progress)
        skin = _skin_colour(list(observations.values()))
        return Track(
            clip=clip,
            subject=chosen_by,
            people=lineup.locations,
            person=lineup.number_of(person),
            marked=carries_mark(clip, lineup.numbered),
            length=found.length,
            size=found.size,
            shots=tuple(found.shots),
            observations=observations,
            exposures=exposures(clip, found, people, person, self.recognizer, skin, progress),
            encoder=self.encoder,
            recognizer=self.recognizer,
            embedding=person.embedding,
            shape=shape_of(_in_plain_view(list(observations.values()))),
            markings=markings_of(list(observations.values()), self.device),
            models=(
                *MODELS,
                *self.recognizer.models,
                *self.detector.models,
                *(asset for mask in self.masks for asset in mask.models),
            ),
            device=self.device,
        )

    def _chooser(self, subject: Subject) -> Callable[[Lineup], tuple[Person, str]]:
        """What gives the subject, and `Track.subject`. A photo is read at once, so that a bad one costs no waiting."""
        if isinstance(subject, Path):
            embedding = self._embedding_of(subject)
            return lambda lineup: (lineup.by_photo(embedding, subject), sha256_of(subject))
        if isinstance(subject, FaceLocation):
            return lambda lineup: (lineup.by_location(subject), str(subject))
        if isinstance(subject, int):
            return lambda lineup: (lineup.by_number(subject), str(lineup.locations[subject - 1]))
        return lambda lineup: (lineup.by_place(subject), "largest" if subject == "auto" else subject)

    def _embedding_of(self, photo: Path) -> Floats:
        portrait = read_portrait(photo)
        return np.asarray(self.recognizer.embed([chip(self.recognizer, portrait.rgb, portrait.mesh)])[0])

    def _boxes(self, meshes: Mapping[int, Floats]) -> Iterator[tuple[int, Box]]:
        """Boxes that hold the face with its margin, and the encoders' chips."""
        corners = np.array([[-0.04, -0.04], [1.04, -0.04], [-0.04, 1.04], [1.04, 1.04]])

        def extent(mesh: Floats) -> Floats:
            margin = _MARGIN * face_size(mesh)
            chips = (encoder.crop_box(mesh).to_picture(corners) for encoder in (self.encoder, self.recognizer))
            least, greatest = bounds(mesh)
            return np.vstack([least - margin, greatest + margin, *chips])

        frames = iter(meshes)
        while group := {frame: extent(meshes[frame]) for frame in itertools.islice(frames, _SAME_SIZE)}:
            tight = [box_around(points) for points in group.values()]
            size = max(box.width for box in tight), max(box.height for box in tight)
            yield from ((frame, box_around(points, size)) for frame, points in group.items())

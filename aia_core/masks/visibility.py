"""Everything that covers the face in a few seconds of one shot: hands, objects, hair and glasses."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from aia_core.masks import glasses, hands, objects, occlusion
from aia_core.masks.appearance import Appearance, appearance_of
from aia_core.masks.face_region import FaceRegion, Pixels, face_region
from aia_core.masks.glasses import Glasses
from aia_core.masks.lines import LineMap, line_map
from aia_core.masks.objects import Evidence, Expected
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import to_bytes
from aia_core.runtime.executor import parallel_map
from aia_core.runtime.spill import Spilled
from aia_core.types.patch import interleaved

_EVERY, _LEAST = 4, 6  # Frames between samples, and the samples that a short stretch should still have.
_FOR_GLASSES = 6


@dataclass(frozen=True)
class Crop:
    """One frame's plate, with the mesh and each hand's joints in its pixels.

    `planes` is (4, H, W): RGB, and 0 where the frame has ended or a segmentation model sees an occluder.
    """

    planes: Spilled
    mesh: Floats
    hands: list[Floats]

    def evidence(self) -> Evidence:
        planes = self.planes.read()
        region = face_region(interleaved(planes), self.mesh)
        return Evidence(region, region.shrunk(planes[3]) * np.float32(1 / 255) * ~hands.roughly(region, self.hands))

    def lines(self) -> LineMap:
        return line_map(interleaved(self.planes.read()), self.mesh)


@dataclass(frozen=True)
class Visibility:
    """`visible`, `skin` and `non_skin` are as in an `Observation`, and so is `doubt`."""

    visible: Bytes
    skin: Bytes
    non_skin: Bytes
    doubt: float


@dataclass(frozen=True)
class Stretch:
    """What samples of some consecutive frames have shown.

    Attributes:
        samples: By their place in the stretch.
        busy: Those samples in which something may cover the face.
    """

    samples: dict[int, Evidence]
    busy: frozenset[int]
    usual: Appearance
    expected: Expected
    glasses: Glasses | None

    def visibility(self, place: int, crop: Crop) -> Visibility:
        frame, given = self.samples.get(place) or crop.evidence(), crop.planes.read()[3]
        region, doubt, change = frame.region, 0.0, frame.change(self.usual)
        if self.glasses:
            lines = crop.lines()
            rims, followed = glasses.covered(self.glasses, lines, given.shape)
            given, change = np.minimum(given, 255 - rims), change * (cv2.dilate(region.shrunk(rims), None) == 0)
            doubt = float(not followed)
        covered = hands.outlined(region, crop.hands, change) if crop.hands else np.zeros_like(frame.inner)
        # The probes are slow, and between clear samples nothing can arrive without changing the face's appearance.
        if self.expected.colours or any(abs(place - at) < _EVERY for at in self.busy) or frame.shows(change):
            found = objects.occluders(frame, change, self.expected)
            covered, doubt = covered | found.covered, max(doubt, found.doubt)
        held = _feathered(covered)
        hair, sides = _hair_and_sides(region, frame.visible * (1 - held))
        visible = np.minimum(given, 255 - region.enlarged(np.maximum(held, hair), given.shape))
        skin = region.enlarged(region.skin * (1 - region.drawn(sides)[0]), given.shape)
        return Visibility(visible, cv2.multiply(skin, visible, scale=1 / 255), to_bytes(sides)[0], doubt)


def _feathered(covered: Pixels) -> Floats:
    """The soft edge lies wholly outside, or some of the thing would be painted over."""
    grown = cv2.dilate(covered.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return np.maximum(grown, (1.6 * cv2.GaussianBlur(grown.astype(np.float32), (0, 0), 0.9)).clip(0, 1))


def _hair_and_sides(region: FaceRegion, visible: Floats) -> tuple[Floats, torch.Tensor]:
    """Hair over the forehead, (H, W); and the UV texture of where the mesh reaches past the skin."""
    faces = region.unwrapped(np.dstack([region.rgb * np.float32(1 / 255), visible]), occlusion.SIZE)
    sides, hair = occlusion.non_skin(occlusion.skin_residual(faces))
    on_mesh = (region.drawn(hair)[0] / 0.9).clip(0, 1)
    # Hair that covers the face's edge goes on beyond it, and must not be bent with the outline.
    near = cv2.blur(on_mesh, (round(0.25 * region.size) | 1,) * 2)
    return np.maximum(on_mesh, ((near - 0.02) / 0.04).clip(0, 1) * (region.inset == 0)), sides


def glasses_in(crops: Sequence[Crop], frames: Sequence[Evidence], earlier: Glasses | None = None) -> Glasses | None:
    """The glasses that some pictures of one face show, if any. `earlier` ones are kept as long as they fit."""
    if not any(frame.may_show_glasses for frame in frames):
        return None
    pairs = list(zip(crops, frames, strict=True))[:: -(-len(crops) // _FOR_GLASSES)]
    maps = [crop.lines() for crop, _ in pairs]
    chances = [frame.glasses(crop.planes.read().shape[1:]) for crop, frame in pairs]
    return glasses.find(maps, chances, earlier)


def survey(crops: Sequence[Crop], earlier: Glasses | None) -> Stretch:
    """`earlier` has the glasses of the stretch before, in the same shot."""
    places = sorted({*range(0, len(crops), min(_EVERY, max(len(crops) // _LEAST, 1))), len(crops) - 1})
    frames = list(parallel_map(lambda place: crops[place].evidence(), places, "cpu"))
    usual = appearance_of(list(parallel_map(Evidence.bare, frames, "cpu")))
    found = list(parallel_map(lambda frame: objects.occluders(frame, frame.change(usual), Expected()), frames, "cpu"))
    return Stretch(
        dict(zip(places, frames, strict=True)),
        frozenset(place for place, one in zip(places, found, strict=True) if one.doubt or one.covered.any()),
        usual,
        objects.expected_from(list(zip(frames, found, strict=True))),
        glasses_in([crops[place] for place in places], frames, earlier),
    )

"""The track: the one chosen subject in each frame of a clip."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from aia_core.geometry.box import Box
from aia_core.geometry.landmarks import LIPS
from aia_core.geometry.mesh import face_size
from aia_core.geometry.pose import Pose, pose_of
from aia_core.media.clip import Clip
from aia_core.ops.arrays import Floats
from aia_core.runtime.assets import Asset
from aia_core.runtime.cache import keep_caches_for
from aia_core.runtime.spill import Spilled
from aia_core.types.encoder import Encoder
from aia_core.types.expression import Expression
from aia_core.types.subject import FaceLocation

_BATCH_PIXELS = {"cpu": 2**19}  # A CPU is fastest on what fits its cache.
_GPU_BATCH_PIXELS = 2**23


@dataclass(frozen=True)
class Observation:
    """The subject in one frame.

    `plate` is (5, H, W) over `box`: the real RGB; the visibility, which is 0 where something is in front of the
    face or the frame has ended; and the real face's bare skin.
    `non_skin` is a (1, S, S) UV texture: 255 where the mesh reaches past the skin, onto hair or the background.
    `noise_patches` is (2, N, 16, 16, 3): flat tiles from the rest of the frame, for its grain, and from its neighbour.
    `doubt` is the share of the face that may or may not be covered.
    """

    mesh: Floats
    confidence: float
    box: Box
    plate: Spilled
    non_skin: Spilled
    noise_patches: Spilled
    expression: Expression
    doubt: float = 0.0

    @cached_property
    def pose(self) -> Pose:
        return pose_of(self.mesh)

    @cached_property
    def lips_hidden(self) -> float:
        """The share of the lips' outline that is behind something, or outside the frame."""
        x, y, _ = self.box.local(self.mesh)[list(LIPS)].astype(int).T
        return 1 - float(self.plate.read()[3, y, x].mean()) / 255

    @property
    def size(self) -> float:
        return face_size(self.mesh)


@dataclass(frozen=True)
class Track:
    """
    Attributes:
        subject: How the subject was chosen: largest, left, right, the SHA-256 of a photo, or the location of a face.
        people, person: The line-up, and the subject's number in it: from 1, or 0 if the subject has none.
        marked: Whether a face in the clip has the watermark already.
        size: The upright frame's width and height.
        shots: The first frame of each shot.
        exposures: The frames in which the subject's real face may stay in view, each with the reason in words.
        encoder, recognizer: The encoder that scores the mint, and the one that told people apart.
        embedding: A's embedding, by `recognizer`.
        shape: A's face in head space, (468, 3).
        markings: A's own light and dark areas, as `light.markings` gives them.
    """

    clip: Clip
    subject: str
    people: tuple[FaceLocation, ...]
    person: int
    marked: bool
    length: int
    size: tuple[int, int]
    shots: tuple[int, ...]
    observations: Mapping[int, Observation]
    exposures: Mapping[int, str]
    encoder: Encoder
    recognizer: Encoder
    embedding: Floats
    shape: Floats
    markings: Tensor
    models: tuple[Asset, ...]
    device: str

    def __post_init__(self) -> None:
        keep_caches_for(self)

    @property
    def missed(self) -> frozenset[int]:
        return frozenset(self.exposures)

    def segments(self, window: int) -> tuple[tuple[int, int], ...]:
        """First and last frames of near-equal pieces, at most `window` long. Neighbours in a run share a frame."""
        pieces: list[tuple[int, int]] = []
        for run in runs(self.observations, self.shots):
            count = max(1, math.ceil((len(run) - 1) / (window - 1)))
            pieces += itertools.pairwise(run[0] + (len(run) - 1) * piece // count for piece in range(count + 1))
        return tuple(pieces)

    def batches(self, frames: Iterable[int]) -> Iterator[list[int]]:
        """`frames` in order, in groups whose boxes are the same size and few enough to work on at once."""
        budget = _BATCH_PIXELS.get(self.device, _GPU_BATCH_PIXELS)
        boxes = {frame: self.observations[frame].box for frame in frames}
        for (width, height), alike in itertools.groupby(boxes, lambda f: (boxes[f].width, boxes[f].height)):
            while batch := list(itertools.islice(alike, max(1, budget // (width * height)))):
                yield batch


def runs(frames: Iterable[int], breaks: Iterable[int] = ()) -> list[list[int]]:
    """Frames as runs of consecutive numbers. A run also begins at each of `breaks`."""
    ordered, starts = sorted(frames), set(breaks)
    edges = [i for i in range(1, len(ordered)) if ordered[i] != ordered[i - 1] + 1 or ordered[i] in starts]
    return [part.tolist() for part in np.split(np.array(ordered, int), edges) if len(part)]

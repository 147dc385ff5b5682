"""What a student's output is marked on, after IDBench-V: identity, pose, expression and smoothness, by stratum."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from aia_core.experiments import fvd
from aia_core.experiments.judge import Judge
from aia_core.experiments.statistics import Row
from aia_core.geometry import landmarks
from aia_core.geometry.mesh import rotated_box_around
from aia_core.geometry.pose import pose_of
from aia_core.ops.arrays import Bytes, Floats
from aia_core.referees.pulse import roughness
from aia_core.tracking.mesh import fit
from aia_core.tracking.view import covered, stratum, turn
from aia_core.types.mint import Mint
from aia_core.types.patch import interleaved
from aia_core.types.track import Observation

MEASURES = {
    "identity": ("Identity", ".3f"),
    "variance": ("Its variance", ".5f"),
    "loop_identity": ("Mean s", ".3f"),
    "pose": ("Pose error, °", ".1f"),
    "expression": ("Expression error, %", ".2f"),
    "roughness": ("Roughness", ".2f"),
}
"""Each column's heading and format."""

ALL, GENERIC, HARD = "all", "generic", ("profile", "occluded", "long")
OCCLUDED = 0.15
"""The share of a face that must be hidden for its frame to count as occluded."""

_LEAST = 4  # Frames. A clip with fewer in a stratum says nothing about it.
_EXPRESSIVE = sorted(
    {*landmarks.LIPS, *(point for opening in landmarks.OPENINGS for edge in opening for point in edge)}
)


def evaluate(mint: Mint, judge: Judge, length: int) -> Iterator[Row]:
    """A row for each stratum of one shot, which has identity and spectral scores. A long shot exceeds `length`."""
    frames, track = sorted(mint.patches), mint.track
    observations, patches = [track.observations[frame] for frame in frames], [mint.patches[frame] for frame in frames]
    # The real face is fitted again too, so that both meshes lack the track's smoothing.
    real = [_fitted(interleaved(seen.plate.read()), seen) for seen in observations]
    made = [_fitted(patch.rgb, seen) for patch, seen in zip(patches, observations, strict=True)]
    steps = [roughness(track, before, after)[0] for before, after in itertools.pairwise(patches)]
    columns = {
        "identity": 1 - judge.errors(mint),
        "loop_identity": [mint.scores["identity"][frame].value for frame in frames],
        "pose": pose_errors(real, made),
        "expression": expression_errors(real, made),
        "roughness": [steps[0], *steps],
        "detail": [mint.scores["spectral"][frame].value for frame in frames],
    }
    profile = np.array([stratum(turn(seen)) == "profile" for seen in observations])
    occluded, every = np.array([covered(seen) > OCCLUDED for seen in observations]), np.ones(len(frames), bool)
    strata = every, ~profile & ~occluded, profile, occluded, every & (len(frames) > length)
    for name, chosen in zip((ALL, GENERIC, *HARD), strata, strict=True):
        if chosen.sum() >= _LEAST:
            means = {column: float(np.asarray(values)[chosen].mean()) for column, values in columns.items()}
            yield {"stratum": name, **means, "variance": float(np.asarray(columns["identity"])[chosen].var())}


def pose_errors(real: list[Floats], made: list[Floats]) -> Floats:
    """The angle between two heads' rotations, in degrees, frame by frame."""
    traces = np.array([np.sum(pose_of(a).rotation * pose_of(b).rotation) for a, b in zip(real, made, strict=True)])
    return np.degrees(np.arccos(((traces - 1) / 2).clip(-1, 1)))


def expression_errors(real: list[Floats], made: list[Floats]) -> Floats:
    """How differently the lips and eyelids move, RMS, as a percentage of the face's height.

    Each face's mean over the shot is taken out, since that holds its shape, which a swap is meant to change.
    """
    first, second = (np.array([pose_of(mesh).to_head(mesh) for mesh in meshes]) for meshes in (real, made))
    apart = (second - first)[:, _EXPRESSIVE, :2]
    return 100 * np.sqrt(np.square(apart - apart.mean(0)).sum(2).mean(1))


def video_features(mint: Mint) -> tuple[list[Floats], list[Floats]]:
    """For FVD: those of the real shot, and those of the minted one."""
    real, made = [], []
    for frame, patch in sorted(mint.patches.items()):
        seen = mint.track.observations[frame]
        square = rotated_box_around(seen.box.local(seen.mesh))
        real.append(square.cut(interleaved(seen.plate.read()), fvd.SIDE, cv2.BORDER_REPLICATE))
        made.append(square.cut(patch.rgb, fvd.SIDE, cv2.BORDER_REPLICATE))
    return fvd.features(real, mint.track.device), fvd.features(made, mint.track.device)


def _fitted(rgb: Bytes, seen: Observation) -> Floats:
    return fit(rgb, rotated_box_around(seen.box.local(seen.mesh))).mesh

"""Likeness by dlib itself, flicker, pose and occlusion, all on saved videos.

python benchmarks/picture.py --footage DIR [likeness] [control] [hand] [clips]
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import dlib
import numpy as np
from common import Footage, row, run

from aia_core import pipeline
from aia_core.geometry.mesh import rotated_box_around
from aia_core.geometry.pose import pose_of
from aia_core.media.clip import open_clip
from aia_core.ops.arrays import Bytes, Floats
from aia_core.output.certificate import Certificate
from aia_core.output.folder import next_free
from aia_core.output.save import save
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.tracking.mesh import fit
from aia_core.tracking.portrait import read_portrait
from aia_core.types.mint import Mint
from aia_core.types.patch import interleaved

MEN = ("man_afro_smiling", "man_brown_hair_stubble", "man_short_fair_hair_beard", "man_elderly_white_hair_smiling")
PAIRS = {
    "woman_smiling_backlit": (
        *("woman_red_long_hair", "woman_long_auburn_hair"),
        *("woman_grey_long_hair", "woman_elderly_lilac_bob"),
    ),
    "man_singing_guitar": MEN,
    "man_glasses_expressive_talking": MEN,
}

# The fingers in front of the face in four frames of woman_hand_over_face, model-labelled, with the frame's side as 546.
HANDS = {
    10: (266, 300, 272, 245, 290, 195, 318, 160, 345, 145, 385, 138, 412, 170, 424, 215, 395, 290),
    14: (178, 300, 182, 190, 205, 125, 224, 97, 234, 110, 258, 97, 274, 100, 300, 115, 312, 175, 334, 175, 334, 300),
    24: (148, 300, 158, 190, 186, 105, 206, 105, 232, 92, 252, 100, 282, 122, 286, 190, 310, 178, 310, 300),
    40: (160, 300, 168, 190, 198, 102, 218, 102, 244, 92, 262, 98, 292, 122, 296, 185, 320, 176, 322, 300),
}

FIVE_POINTS = replace(
    assets.DLIB_RESNET,
    name="shape_predictor_5_face_landmarks.dat",
    sha256="c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888",
    url=None,
    member=f"{Path(assets.DLIB_RESNET.member).parent.as_posix()}/shape_predictor_5_face_landmarks.dat",
)


class Dlib:
    """dlib's own detector, landmarks and network. Where its detector sees no face, it is given the mesh's box."""

    def __init__(self) -> None:
        self.detect = dlib.get_frontal_face_detector()
        self.landmarks = dlib.shape_predictor(str(fetch(FIVE_POINTS)))
        self.network = dlib.face_recognition_model_v1(str(fetch(assets.DLIB_RESNET)))

    def __call__(self, rgb: Bytes, mesh: Floats) -> Floats:
        box = dlib.rectangle(*mesh[:, :2].min(0).astype(int).tolist(), *mesh[:, :2].max(0).astype(int).tolist())
        box = next((found for found in self.detect(rgb) if found.contains(box.center())), box)
        return np.array(self.network.compute_face_descriptor(rgb, self.landmarks(rgb, box)))


def minted(footage: Footage, clip: str, face: str, format: str = "mp4") -> tuple[Mint, Certificate, list[Bytes]]:
    mint = pipeline.make(footage.tracked(clip), footage.identity(face))
    with tempfile.TemporaryDirectory() as scratch:
        certificate = save(mint, Path(scratch, "mint"), format)
        return mint, certificate, list(open_clip(Path(scratch, "mint", "swap.mp4")).frames())


def flicker(mint: Mint, frames: list[Bytes]) -> float:
    """The mean error inside the face after warping each frame onto the next by its own optical flow."""
    search, errors = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), []
    for frame in range(1, len(frames)):
        patch = mint.patches[frame]
        before, now = patch.box.cut(frames[frame - 1]), patch.box.cut(frames[frame])
        flow = search.calc(*(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (now, before)), None)
        warped = cv2.remap(before, flow + np.indices(flow.shape[:2], np.float32)[::-1].transpose(1, 2, 0), None, 1)
        errors.append(np.average(cv2.absdiff(warped, now).mean(2), weights=patch.face))
    return float(np.mean(errors))


def pose_error(mint: Mint, real: list[Bytes], saved: list[Bytes]) -> float:
    """The mean absolute difference in yaw, pitch and roll, with a mesh fitted afresh to each video."""
    squares = {frame: rotated_box_around(seen.mesh) for frame, seen in mint.track.observations.items()}
    angles = [[pose_of(fit(video[frame], at).mesh).angles for frame, at in squares.items()] for video in (real, saved)]
    return float(np.abs(np.subtract(*angles)).mean())


def likeness(footage: Footage) -> None:
    describe = Dlib()
    row("clip", "face", "median to B", "worst to B", "least to A", "nearer B", "flicker", "pulse", "pose °", "verdict")
    for clip, faces in PAIRS.items():
        track = footage.tracked(clip).track
        real = list(track.clip.frames())
        observations = list(track.observations.values())[::8]
        a = np.mean(
            [describe(interleaved(seen.plate.read()), seen.box.local(seen.mesh)) for seen in observations], axis=0
        )
        for face in faces:
            portrait = read_portrait(footage.face(face))
            mint, certificate, saved = minted(footage, clip, face)
            seen = np.array([describe(p.box.cut(saved[f]), p.box.local(p.mesh)) for f, p in mint.patches.items()])
            to_b, to_a = (np.linalg.norm(seen - who, axis=1) for who in (describe(portrait.rgb, portrait.mesh), a))
            distances = np.median(to_b), to_b.max(), to_a.min(), f"{np.mean(to_b < to_a):.0%}"
            steadiness = flicker(mint, saved) / flicker(mint, real), max(certificate["pulse"]["scores"])
            row(clip, face, *distances, *steadiness, pose_error(mint, real, saved), certificate["verdict"])


def control(footage: Footage) -> None:
    """What no swap can beat: the real person against the most frontal frame of their own clip."""
    describe = Dlib()
    row("clip", "median", "worst")
    for clip in PAIRS:
        observations = list(footage.tracked(clip).track.observations.values())
        frontal = max(observations, key=lambda seen: seen.pose.rotation[2, 2])
        photo, *frames = (
            describe(interleaved(s.plate.read()), s.box.local(s.mesh)) for s in (frontal, *observations[::3])
        )
        distances = np.linalg.norm(np.array(frames) - photo, axis=1)
        row(clip, np.median(distances), distances.max())


def hand(footage: Footage) -> None:
    mint, _, saved = minted(footage, "woman_hand_over_face", "woman_long_auburn_hair", "lossless")
    real = list(mint.track.clip.frames())
    row("frame", "share of the hand unchanged")
    for frame, outline in HANDS.items():
        corners = (np.reshape(outline, (-1, 2)) * len(real[0]) / 546).round().astype(np.int32)
        inside = cv2.fillPoly(np.zeros(real[0].shape[:2], np.uint8), [corners], 1) > 0
        row(frame, float((saved[frame] == real[frame]).all(2)[inside].mean()))


def clips(footage: Footage) -> None:
    """Every clip once, saved under mints/ to be looked at."""
    row("clip", "tracked", "untracked", "anchors", "lowest identity", "largest |h|", "verdict")
    for clip in footage.names("clips"):
        face = "man_brown_hair_stubble" if clip.startswith("man") else "woman_red_long_hair"
        mint = pipeline.make(footage.tracked(clip), footage.identity(face))
        found = save(mint, next_free(Path("mints", clip)))
        counts = f"{len(mint.patches)} of {found['frames']}", len(found["untracked"]), len(found["anchors"])
        row(clip, *counts, found["identity"]["min"], found["spectral"]["max_abs"], found["verdict"])


if __name__ == "__main__":
    run(__doc__, {"likeness": likeness, "control": control, "hand": hand, "clips": clips})

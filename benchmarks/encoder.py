"""The encoder against dlib, and the calibration of τ: python benchmarks/encoder.py --footage DIR [speed] [tau]"""

import itertools
import time
from collections.abc import Callable

import dlib
import numpy as np
from common import Footage, row, run

from aia_core.encoders.dlib_resnet import DlibEncoder
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.types.encoder import chip
from aia_core.types.patch import interleaved

ENCODER = DlibEncoder()
SAME_PERSON = ("man_studio_push_in_1080p", "upper_body_man_red_hair")


def real_chips(footage: Footage, clip: str) -> list[Bytes]:
    observations = footage.tracked(clip).track.observations.values()
    return [chip(ENCODER, interleaved(seen.plate.read()), seen.box.local(seen.mesh)) for seen in observations]


def timed(describe: Callable[[list[Bytes]], Floats], chips: list[Bytes]) -> tuple[Floats, float]:
    describe(chips[:2])
    began = time.perf_counter()
    return np.array(describe(chips)), 1000 * (time.perf_counter() - began) / len(chips)


def speed(footage: Footage) -> None:
    chips = real_chips(footage, "woman_smiling_backlit")
    theirs, their_time = timed(
        dlib.face_recognition_model_v1(str(fetch(assets.DLIB_RESNET))).compute_face_descriptor, chips
    )
    ours, our_time = timed(ENCODER.describe, chips)
    row("faces", "largest difference", "dlib, ms a face", "ours", "ratio")
    row(len(chips), f"{np.abs(ours - theirs).max():.1e}", their_time, our_time, their_time / our_time)


def tau(footage: Footage) -> None:
    """Unswapped frames against other people's portraits are exactly what the referee has to refuse."""
    portraits = {name: footage.identity(name).portraits[0] for name in footage.names("faces")}
    photos = {name: ENCODER.describe([chip(ENCODER, p.rgb, p.mesh)])[0] for name, p in portraits.items()}
    clips = {
        name: ENCODER.describe(real_chips(footage, name)[::3]) for name in footage.names("clips") if "two" not in name
    }
    pairs = [(f, photos[b]) for a, b in itertools.product(clips, photos) if (a, b) != SAME_PERSON for f in clips[a]]
    frames, faces = (np.array(side) for side in zip(*pairs, strict=True))
    cosines = (frames * faces).sum(1) / np.linalg.norm(frames, axis=1) / np.linalg.norm(faces, axis=1)
    at_limit = cosines[np.abs(np.linalg.norm(frames - faces, axis=1) - 0.6) < 0.01]
    row("pairs", "median cosine", "99th percentile", "largest", "cosines at dlib's distance of 0.6")
    row(len(pairs), *map(float, np.quantile(cosines, [0.5, 0.99, 1])), f"{at_limit.min():.3f} to {at_limit.max():.3f}")


if __name__ == "__main__":
    run(__doc__, {"speed": speed, "tau": tau})

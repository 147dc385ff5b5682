"""dlib's encoder in torch, and the calibration of τ: python benchmarks/encoder.py --footage DIR [speed] [tau]"""

import time
from collections.abc import Callable

import dlib
import numpy as np
from common import Footage, row, run

from aia_core import registry
from aia_core.encoders.dlib_resnet import DlibEncoder
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.tracking.portrait import read_portrait
from aia_core.types.encoder import Encoder, chip
from aia_core.types.patch import interleaved

ENCODER = DlibEncoder()


def real_chips(footage: Footage, clip: str, encoder: Encoder = ENCODER, frames: int | None = 48) -> list[Bytes]:
    observations = footage.tracked(clip, frames).track.observations.values()
    return [chip(encoder, interleaved(seen.plate.read()), seen.box.local(seen.mesh)) for seen in observations]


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
    portraits = [read_portrait(file) for file in sorted(footage.folder.glob("portraits/*.jpg"))]
    row("encoder", "pairs", "median cosine", "99th percentile", "99.9th", "τ", "share at τ or above")
    for encoder in (registry.encoder(name, "cpu") for name in registry.WITNESSES):
        photos = encoder.embed([chip(encoder, portrait.rgb, portrait.mesh) for portrait in portraits])
        clips = (name for name in footage.names("clips") if "two" not in name)
        cosines = encoder.embed([one for name in clips for one in real_chips(footage, name, encoder)[::4]]) @ photos.T
        levels = map(float, np.quantile(cosines, [0.5, 0.99, 0.999]))
        row(encoder.name, cosines.size, *levels, encoder.tau, f"{np.mean(cosines >= encoder.tau):.2%}")


if __name__ == "__main__":
    run(__doc__, {"speed": speed, "tau": tau})

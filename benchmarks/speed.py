"""`aia mint` as a whole process, against dlib merely embedding the same frames.

python benchmarks/speed.py --footage DIR [mint] [help]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dlib
from common import Footage, row, run
from encoder import real_chips

from aia_core import assets
from aia_core.fetch import fetch

PAIRS = (
    ("man_glasses_expressive_talking", "man_afro_smiling"),
    ("woman_smiling_backlit", "woman_red_long_hair"),
    ("man_singing_guitar", "man_brown_hair_stubble"),
    ("man_studio_push_in_1080p", "man_brown_hair_stubble"),
)


def seconds(*arguments: object) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "aia_core", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - began


def mint(footage: Footage) -> None:
    network = dlib.face_recognition_model_v1(str(fetch(assets.DLIB_RESNET)))
    row("clip", "frames", "verdict", "aia mint, s", "of which tracking", "dlib, s", "ratio")
    for clip, face in PAIRS:
        with tempfile.TemporaryDirectory() as folder:
            ours = seconds("mint", footage.clip(clip), footage.face(face), "-o", folder, "--consent", "synthetic")
            found = json.loads(Path(folder, "certificate.json").read_text(encoding="utf-8"))
        chips = real_chips(footage, clip)
        began = time.perf_counter()
        network.compute_face_descriptor(chips)
        theirs = time.perf_counter() - began
        times = (f"{value:.1f}" for value in (ours, found["cost"]["seconds"]["track"], theirs, ours / theirs))
        row(clip, found["frames"], found["verdict"], *times)


if __name__ == "__main__":
    run(__doc__, {"mint": mint, "help": lambda _: row("aia --help, s", min(seconds("--help") for _ in range(3)))})

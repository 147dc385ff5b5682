"""`aia mint` as a whole process, against dlib merely embedding the same frames.

python benchmarks/speed.py --footage DIR [length] [mint] [help]
"""

import itertools
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dlib
from common import Footage, row, run
from encoder import real_chips
from PIL import Image

from aia_core import assets
from aia_core.fetch import fetch
from aia_core.media.clip import open_clip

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


def length(footage: Footage) -> None:
    """One clip played forward and back, at two lengths, with the loop held to its end anchors. Linux only."""
    frames = list(open_clip(footage.clip(PAIRS[0][0])).frames())
    row("frames", "seconds", "peak memory, MB")
    for count in (90, 900):
        with tempfile.TemporaryDirectory() as folder:
            for number, rgb in zip(range(count), itertools.cycle(frames + frames[-2:0:-1])):
                Image.fromarray(rgb).save(Path(folder, f"{number}.bmp"))
            options = "-o", Path(folder, "mint"), "--consent", "synthetic", "--budget", 2
            taken = seconds("mint", folder, footage.face(PAIRS[0][1]), *options)
        row(count, f"{taken:.1f}", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)


if __name__ == "__main__":
    run(
        __doc__,
        {
            "length": length,
            "mint": mint,
            "help": lambda _: row("aia --help, s", min(seconds("--help") for _ in range(3))),
        },
    )

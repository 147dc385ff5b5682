"""What each format costs to read and write at 1080p, whether memory grows with length, and how much ProRes changes.

No face is made: a 400-pixel square is brightened, so that only the way in and the way out are measured.
"""

import multiprocessing
import resource
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import cv2
import numpy as np
from common import Footage, row, run

from aia_core.media.clip import open_clip
from aia_core.media.formats import Encoding
from aia_core.media.overlay import Overlay, matte_of
from aia_core.media.samples import planes_of, rgb_of
from aia_core.media.writer import saved_path, writing, writing_matte
from aia_core.output.layers import writing_layers
from aia_core.output.mattes import PARTS

CLIP = "man_studio_push_in_1080p"
LENGTHS = (12, 48)
SOURCES = {
    "8-bit H.264": ("a.mp4", "-c copy"),
    "ProRes 422": ("a.mov", "-c:v prores -profile:v 3"),
    "16-bit PNG": ("%d.png", "-frames:v 1 -pix_fmt rgba64be -compression_level 1"),
    "10-bit DPX": ("%d.dpx", "-frames:v 1 -pix_fmt gbrp10le"),
    "half EXR": ("%d.exr", "-frames:v 1 -pix_fmt gbrpf32le -format half -compression zip16"),
}
CASES = (
    ("8-bit H.264", "mp4", False),
    ("ProRes 422", "prores", False),
    ("ProRes 422", "prores", True),
    ("16-bit PNG", "png", False),
    ("10-bit DPX", "dpx", False),
    ("half EXR", "exr", False),
)


def _source(footage: Footage, folder: Path, name: str) -> Path:
    file, options = SOURCES[name]
    command = ["ffmpeg", "-v", "error", "-i", footage.clip(CLIP), "-frames:v", str(max(LENGTHS)), *options.split()]
    subprocess.run([*command, folder / file], check=True)
    if "%" not in file:
        return folder / file
    for number in range(2, max(LENGTHS) + 1):
        (folder / (file % number)).hardlink_to(folder / (file % 1))
    return folder


def _rewrite(source: Path, format: str, length: int, layers: bool) -> tuple[float, int]:
    """CPU seconds a frame, and the process's peak megabytes."""
    encoding, region = Encoding(open_clip(source, frames=length), format), np.s_[300:700, 300:700]
    began = time.process_time()
    with (
        tempfile.TemporaryDirectory() as folder,
        writing(saved_path(Path(folder), "swap", format), encoding) as write,
        writing_matte(saved_path(Path(folder), "matte", format), encoding) as write_matte,
        writing_layers(Path(folder), encoding) if layers else nullcontext() as write_layers,
    ):
        for plate in encoding.clip.plates():
            before = rgb_of(plate.picture)[region]
            overlays = [Overlay(300, 300, before, cv2.add(before, (9, 9, 9, 0)), np.full((400, 400), 255, np.uint8))]
            write(plate, overlays)
            write_matte(plate, matte := matte_of(overlays, plate.picture.width, plate.picture.height))
            if write_layers:
                write_layers(plate, overlays, dict.fromkeys(PARTS, matte))
    return (time.process_time() - began) / length, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def cost(footage: Footage) -> None:
    row("clip", "format", "CPU seconds a frame", *(f"peak MB, {length} frames" for length in LENGTHS))
    for name, format, layers in CASES:
        with tempfile.TemporaryDirectory() as folder:
            source, results = _source(footage, Path(folder), name), []
            for length in LENGTHS:
                with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
                    results.append(process.submit(_rewrite, source, format, length, layers).result())
        row(name, format + " with layers" * layers, results[-1][0], *(megabytes for _, megabytes in results))


def prores(footage: Footage) -> None:
    with tempfile.TemporaryDirectory() as folder:
        clip, path = open_clip(footage.clip(CLIP), frames=LENGTHS[0]), Path(folder, "swap.mov")
        with writing(path, Encoding(clip, "prores")) as write:
            for plate in clip.plates():
                write(plate, [])
        pairs = zip(clip.pictures(), open_clip(path).pictures(), strict=True)
        errors = [np.square(planes_of(real)[0] * 4.0 - planes_of(saved)[0]).mean() for real, saved in pairs]
        row("luma PSNR of ProRes 422 HQ, in dB", 10 * np.log10(1023**2 / np.mean(errors)))


if __name__ == "__main__":
    run(__doc__, {"cost": cost, "prores": prores})

"""`aia mint` as a whole process, against each of its aims. Memory is read as on Linux.

python benchmarks/speed.py --footage DIR [mint] [literal] [length] [sizes]
"""

import json
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import dlib
import inputs
import numpy as np
from common import CONSENT, Footage, Process, aia, row, run
from encoder import real_chips

from aia_core import gate, pipeline, registry, steps
from aia_core.encoders.dlib_resnet import DlibEncoder
from aia_core.media.clip import open_clip
from aia_core.media.formats import Encoding
from aia_core.media.writer import writing, writing_matte
from aia_core.ops.arrays import Bytes, Floats
from aia_core.output.certificate import Certificate
from aia_core.output.save import save
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.settings import DEFAULTS, Settings
from aia_core.synthesizers.warp import WarpSynthesizer
from aia_core.types.engines import Synthesizer
from aia_core.types.patch import Patch
from aia_core.types.track import Track

PAIRS = (
    ("man_singing_guitar", "man_brown_hair_stubble"),
    ("two_people_side_by_side_composite", "woman_grey_long_hair"),
    ("man_studio_push_in_1080p", "man_elderly_white_hair_smiling"),
    ("man_glasses_expressive_talking", "man_afro_smiling"),
)
_REPEATS = 3


def minted(clip: Path, face: Path, *options: object) -> tuple[Process, Certificate]:
    with tempfile.TemporaryDirectory() as folder:
        process = aia("mint", clip, face, "-o", folder, "--consent", "synthetic", *options)
        return process, json.loads(Path(folder, "certificate.json").read_text(encoding="utf-8"))


def mint(footage: Footage) -> None:
    """Against dlib merely embedding the same frames. The two take turns, and each figure is a median."""
    network = dlib.face_recognition_model_v1(str(fetch(assets.DLIB_RESNET)))
    row("clip", "face", "frames", "aia mint, s", "dlib, s", "ratio")
    for clip, face in PAIRS:
        chips, times = real_chips(footage, clip, frames=None), []
        for _ in range(_REPEATS):
            process, certificate = minted(footage.clip(clip), footage.face(face), "--subject", "largest")
            began = time.perf_counter()
            network.compute_face_descriptor(chips)
            times.append((process.seconds, time.perf_counter() - began))
        ours, theirs = np.median(times, axis=0)
        row(clip, face, certificate["frames"], f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}")


class _ThroughDlib(DlibEncoder):
    network = None

    def describe(self, chips: Sequence[Bytes]) -> Floats:
        type(self).network = self.network or dlib.face_recognition_model_v1(str(fetch(assets.DLIB_RESNET)))
        return np.array([self.network.compute_face_descriptor(chip) for chip in chips], np.float32)


@dataclass(frozen=True)
class _Whole(Synthesizer):
    """The warp engine, without its offer to make one frame on trial."""

    name: str = "warp"
    models: tuple[assets.Asset, ...] = ()

    def synthesize(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Iterator[Patch]:
        return WarpSynthesizer().synthesize(track, anchors, frames)


def literal(footage: Footage) -> None:
    """Against Algorithm 1 with full re-synthesis and dlib's own network, at a τ that every segment just fails."""
    clip, face = footage.clip("man_singing_guitar"), footage.face("man_elderly_white_hair_smiling")
    same_engines = "--swapper", "mesh", "--encoder", "dlib"
    draft = minted(clip, face, *same_engines, "--budget", 2)[1]
    tau = round(max(min(draft["identity"]["scores"][a : b + 1]) for a, b in draft["segments"]) + 0.004, 3)
    process, ours = minted(clip, face, *same_engines, "--tau", tau)

    began, settings = time.perf_counter(), Settings(swapper="mesh", encoder="dlib", tau=tau, regenerate="full")
    tracked = steps.track(gate.load_clip(clip, CONSENT), registry.tracker("dlib", "cpu"))
    tracked = replace(tracked, track=replace(tracked.track, encoder=_ThroughDlib()))
    engines = pipeline.Engines(registry.swapper("mesh"), _Whole())
    with tempfile.TemporaryDirectory() as folder:
        theirs = save(
            pipeline.make(tracked, gate.load_identity([face], CONSENT), settings, engines=engines), Path(folder)
        )
    seconds = time.perf_counter() - began

    row(f"τ = {tau}", "seconds", "anchors spent", "frames synthesized", "lowest identity")
    for name, taken, found in (("aia mint", process.seconds, ours), ("literal", seconds, theirs)):
        spent = f"{sum(bool(t['span']) for t in found['history'])} of {len(found['segments']) * (DEFAULTS.budget - 2)}"
        row(name, f"{taken:.1f}", spent, found["cost"]["frames_synthesized"], found["identity"]["min"])
    row("ratio", f"{seconds / process.seconds:.1f}")


def length(footage: Footage) -> None:
    row("1080p frames", "face enlarged", "seconds", "peak memory, MB")
    for count, zoom in ((300, 1), (3000, 1), (165, 3)):
        with tempfile.TemporaryDirectory() as folder:
            clip = inputs.staged(footage.clip(inputs.CLIP), Path(folder, "clip.mp4"), "1080p", count, zoom)
            process = minted(clip, footage.face(inputs.FACE))[0]
        row(count, zoom, f"{process.seconds:.1f}", process.megabytes)


def _coding_seconds(path: Path, folder: Path) -> float:
    """The decoding and encoding that a mint does, with no face work: four readings, two writings, one reading back."""
    began, clip = time.perf_counter(), open_clip(path)
    for pictures in (clip.pictures(), clip.frames(), clip.frames()):
        for _ in pictures:
            pass
    black, encoding = np.zeros((clip.facts.height, clip.facts.width), np.uint8), Encoding(clip, "mp4")
    with writing(folder / "a.mp4", encoding) as swap, writing_matte(folder / "b.mp4", encoding) as matte:
        for plate in clip.plates():
            swap(plate, [])
            matte(plate, black)
    for _ in open_clip(folder / "a.mp4").frames():
        pass
    return time.perf_counter() - began


def _face_seconds(certificate: Certificate) -> float:
    return sum(seconds for stage, seconds in certificate["cost"]["seconds"].items() if stage not in ("track", "save"))


def sizes(footage: Footage) -> None:
    """The same face, at the same size, in three sizes of frame."""
    row(
        "frame",
        "aia mint, s",
        "decoding and encoding, s",
        "the rest, s",
        "of which swapping to scoring, s",
        "peak memory, MB",
    )
    for size in inputs.SIZES:
        with tempfile.TemporaryDirectory() as folder:
            clip = inputs.staged(footage.clip(inputs.CLIP), Path(folder, "clip.mp4"), size, 90)
            runs = [
                (minted(clip, footage.face(inputs.FACE), "--budget", 2), _coding_seconds(clip, Path(folder)))
                for _ in range(_REPEATS)
            ]
        whole, faces, coding = np.median([(p.seconds, _face_seconds(c), s) for (p, c), s in runs], axis=0)
        row(size, f"{whole:.1f}", f"{coding:.1f}", f"{whole - coding:.1f}", f"{faces:.1f}", runs[0][0][0].megabytes)


if __name__ == "__main__":
    run(__doc__, {part.__name__: part for part in (mint, literal, length, sizes)})

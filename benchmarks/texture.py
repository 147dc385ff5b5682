"""Grain, restoration and the cutoff: python benchmarks/texture.py --footage DIR [grain] [restore] [cutoff]"""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from common import CONSENT, Footage, row, run
from PIL import Image

from aia_core import gate, pipeline, registry, steps
from aia_core.media.clip import open_clip
from aia_core.ops.arrays import Bytes, Floats
from aia_core.output.pair import write_pair
from aia_core.output.save import save
from aia_core.runtime.progress import silent
from aia_core.settings import Settings
from aia_core.synthesizers.warp import WarpSynthesizer
from aia_core.types.mint import Mint

PAIRS = (
    ("woman_smiling_backlit", "woman_red_long_hair"),
    ("man_singing_guitar", "man_brown_hair_stubble"),
    ("man_glasses_expressive_talking", "man_afro_smiling"),
)
KINDS = ("white", "coarse", "coloured", "intensity")


def grained(rgb: Bytes, kind: str, sigma: float, random: np.random.Generator) -> Bytes:
    noise = random.standard_normal(rgb.shape if kind == "coloured" else rgb.shape[:2]).astype(np.float32)
    if kind == "coarse":
        noise = cv2.GaussianBlur(noise, (0, 0), 0.8)
    if kind == "coloured":  # As on film: the layers are partly independent, and blue is the grainiest.
        noise = (noise + noise.sum(2, keepdims=True)) * (1.0, 0.8, 1.5)
    noise = np.atleast_3d(noise / noise.std())
    if kind == "intensity":
        noise = noise * (1.6 - 1.2 * rgb.mean(2, keepdims=True) / 255)
    return (rgb + sigma * noise).round().clip(0, 255).astype(np.uint8)


def live_grain(frames: list[Bytes], skin: Floats) -> tuple[float, float]:
    """The luma's change from frame to frame on a still scene: its strength, and its correlation between neighbours."""
    luma = np.stack(frames) @ np.array([0.299, 0.587, 0.114])
    change = luma - luma.mean(0)
    variance = float(np.average((change**2).mean(0), weights=skin))
    beside = change * (np.roll(change, 1, 1) + np.roll(change, 1, 2)) / 2
    return (variance * len(frames) / (len(frames) - 1)) ** 0.5, float(
        np.average(beside.mean(0), weights=skin) / variance
    )


def grain(footage: Footage) -> None:
    """One frame, held for eight with fresh grain in each, minted and saved as MP4."""
    row("clip", "grain", "σ", "plate", "face", "ratio", "plate r", "face r", "ratio to the saved plate", "its r")
    for clip, face in PAIRS[:2]:
        still, identity = next(open_clip(footage.clip(clip), 60).frames()), footage.identity(face)
        for kind in KINDS:
            for sigma in (1, 3, 8):
                random = np.random.default_rng(sigma)
                plates = [grained(still, kind, sigma, random) for _ in range(8)]
                with tempfile.TemporaryDirectory() as scratch:
                    for number, plate in enumerate(plates):
                        Image.fromarray(plate).save(Path(scratch, f"{number}.png"), compress_level=0)
                    tracked = steps.track(gate.load_clip(Path(scratch), CONSENT), registry.tracker("dlib", "cpu"))
                    mint = pipeline.make(tracked, identity, Settings(budget=2))
                    save(mint, Path(scratch, "mint"))
                    write_pair(replace(mint, patches={}), Path(scratch), "mp4", silent)
                    videos = [list(open_clip(Path(scratch, at, "swap.mp4")).frames()) for at in ("mint", ".")]
                patch = mint.patches[4]
                skin = patch.masks.read()[2] > 230
                (real, real_r), (made, made_r), (coded, coded_r) = (
                    live_grain(list(map(patch.box.cut, f)), skin) for f in (plates, *videos)
                )
                row(clip, kind, sigma, real, made, made / real, real_r, made_r, made / coded, coded_r)


def smoothed(footage: Footage, clip: str, face: str) -> Mint:
    """A swap with a beauty filter on it."""
    mint = steps.anchor(footage.tracked(clip, 40), footage.identity(face), registry.swapper("mesh"))
    mint = steps.synthesize(mint, WarpSynthesizer())
    patches = {}
    for frame, patch in mint.patches.items():
        skin = patch.masks.read()[2][..., None] / 255
        blurred = cv2.GaussianBlur(patch.rgb, (0, 0), mint.track.observations[frame].size / 200)
        patches[frame] = patch.showing((patch.rgb * (1 - skin) + blurred * skin).round().astype(np.uint8))
    return replace(mint, patches=patches)


def measures(mint: Mint) -> tuple[float, float, float]:
    """The largest |h|, and the mean similarity to B and to A."""
    scores = steps.gate_spectrum(steps.score_identity(mint)).scores
    to_b, to_a = np.mean([(score.value, score.notes["source"]) for score in scores["identity"].values()], axis=0)
    return max(abs(score.value) for score in scores["spectral"].values()), to_b, to_a


def restore(footage: Footage, cutoffs: tuple[float, ...] = (Settings().cutoff,)) -> None:
    row("clip", "cutoff", "|h| before", "|h| after", "change to B", "change to A")
    for clip, face in PAIRS:
        mint = smoothed(footage, clip, face)
        before = measures(mint)
        for cutoff in cutoffs:
            after = measures(steps.regrain(steps.transfer_bands(mint, cutoff)))
            row(clip, int(cutoff), before[0], after[0], f"{after[1] - before[1]:+.4f}", f"{after[2] - before[2]:+.4f}")


if __name__ == "__main__":
    run(
        __doc__,
        {"grain": grain, "restore": restore, "cutoff": lambda footage: restore(footage, (12, 20, 30, 40, 50, 70))},
    )

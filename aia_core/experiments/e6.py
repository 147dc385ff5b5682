"""E6: the texture passes, each alone and together, with the spectral channel only logging."""

import itertools
import math
import operator
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from aia_core.experiments.cases import MODES, Case
from aia_core.experiments.findings import Findings, curves, panels
from aia_core.experiments.judge import Judge
from aia_core.experiments.statistics import Row, by_clip, interval, paired, verdict, where
from aia_core.experiments.study import Study
from aia_core.factory.card import markdown
from aia_core.loop import placement
from aia_core.referees.spectral import SpectralReferee
from aia_core.runtime.progress import silent
from aia_core.texture.bands import BandSplit
from aia_core.texture.grain import ReGrain
from aia_core.types.engines import TexturePass
from aia_core.types.mint import frames_of

_HYPOTHESIS = (
    "Restoration moves the ratio of fine detail, minted to real, toward 1, with s unchanged (within a tenth of the"
    " room above τ), and raters then pick the minted crop no more often than chance."
)
_VARIANTS = ("none", "re-grain", "band split", "both")
_UNCHANGED = 0.1
_LABELS = ("clip", "mode", "texture")


def measure(case: Case, judge: Judge, study: Study) -> Iterator[Row]:
    """On uniform anchors and the frames halfway between them. A texture pass works on each frame by itself."""
    anchors = placement.uniform(case.segment, case.settings.budget, case.settings.guard)
    between = sorted({(a + b) // 2 for a, b in itertools.pairwise(anchors)} - set(anchors))
    plain = case.stock.with_anchors(anchors[1:-1], silent).with_synthesized(between, silent)
    frames, bands = sorted([*anchors, *between]), BandSplit(case.settings.cutoff)
    plain = replace(plain, patches={frame: plain.patches[frame] for frame in frames}, scores={})
    passes: tuple[list[TexturePass], ...] = ([], [ReGrain()], [bands], [bands, ReGrain()])
    referees = plain.recipe.referees["identity"], SpectralReferee(None, bands.cutoff)
    shown = frames_of(case.segment)[1:-1]
    study.add_control(case, shown[len(shown) // 3])
    for name, texture_passes in zip(_VARIANTS, passes, strict=True):
        mint = plain.with_texture(frames, texture_passes, silent).with_scores(frames, referees, silent)
        spectra = list(mint.scores["spectral"].values())
        study.add(case, name, mint, (between or anchors)[len(between) // 2])
        yield {
            "texture": name,
            "ratio": math.exp(np.mean([score.value for score in spectra])),
            "off": float(np.mean([abs(score.value) for score in spectra])),
            **{note: float(np.mean([score.notes[note] for score in spectra])) for note in spectra[0].notes},
            "score": float(np.mean([score.value for score in mint.scores["identity"].values()])),
            "room": 1 - case.tau,
            "distance": judge.distance_to_real(mint.patches[frame] for frame in anchors),
            "error": float(judge.errors(mint).mean()),
        }


def conclude(rows: list[Row], units: Mapping[str, str]) -> Findings:
    (figure, axes), table, verdicts = panels(), [], []
    for mode in MODES:
        own = where(rows, mode=mode)
        ratios = [interval(by_clip(own, "ratio", texture=name)) for name in _VARIANTS]
        for name, ratio in zip(_VARIANTS, ratios, strict=True):
            arm = where(own, texture=name)
            mean = {column: interval(by_clip(arm, column)).mean for column in arm[0] if column not in _LABELS}
            shapes = (f"{mean[note]:.2f} ({mean[f'real_{note}']:.2f})" for note in ("kurtosis", "autocorrelation"))
            rest = f"{mean['score']:.4f}", f"{mean['distance']:.3f}", f"{mean['error']:.3g}"
            table.append((mode, name, f"{ratio:.2f}", f"{mean['off']:.2f}", *shapes, *rest))
        before, after = where(own, texture="none"), where(own, texture="both")
        closer, moved = (paired(by_clip(before, c), by_clip(after, c), operator.sub) for c in ("off", "score"))
        limit = _UNCHANGED * own[0]["room"]
        within = [replace(moved, mean=limit + sign * moved.mean) for sign in (1, -1)]
        verdicts.append(
            f"{mode}: a ratio nearer to 1 is {verdict([closer])} (mean |h| falls by {closer:.2f});"
            f" an unchanged s is {verdict(within)} (it falls by {moved:.4f})."
        )
        axes[mode].axhline(1, color="0.3", lw=1, ls="--", label="the real face")
        curves(axes[mode], {"minted": dict(enumerate(ratios))}, "texture passes", "fine detail, minted to real")
        axes[mode].set_xticks(range(len(_VARIANTS)), _VARIANTS)
    verdicts.append("What raters see is untested until their answers to study/index.html are scored with `aia study`.")
    heads = ("Mode", "Texture", "Energy ratio", "Mean abs h", "Kurtosis (real)", "Autocorrelation (real)", "Mean s")
    return Findings(_HYPOTHESIS, verdicts, markdown((*heads, "Distance to real at anchors", "Error"), table), figure)

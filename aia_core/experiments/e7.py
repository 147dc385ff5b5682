"""E7: each generation of students learns from the pairs of the one before, with the texture channel and without."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from aia_core.experiments.findings import Findings, curves, panels
from aia_core.experiments.measures import ALL
from aia_core.experiments.metrics import labelled
from aia_core.experiments.statistics import Row, by_clip, clips, interval, verdict, where
from aia_core.experiments.student_training import StudentTraining
from aia_core.factory.card import markdown

_HYPOTHESIS = (
    "Without the texture channel and restoration, the fine detail in a student's output falls from generation to"
    " generation. With them it holds (it loses less than 5% in each)."
)
_HOLDS = math.log(0.95)
_ARMS = {"with": "aia", "without": "plain"}


def measure(training: StudentTraining) -> Iterator[Row]:
    for arm, mint in _ARMS.items():
        student = training.first_student(mint)
        for generation in range(1, training.config.generations + 1):
            if generation > 1:
                student = training.next_student(f"{mint}-{generation}", student, texture=arm == "with")
            yield from labelled(where(training.evaluate(student), stratum=ALL), texture=arm, generation=generation)


def conclude(rows: list[Row], units: Mapping[str, str]) -> Findings:
    rows = [{**row, "ratio": math.exp(row["detail"])} for row in rows]
    kept, bare = (interval(_slopes(where(rows, texture=arm))) for arm in _ARMS)
    verdicts = [
        f"Decay without the channel is {verdict([replace(bare, mean=-bare.mean)])} (h moves {bare:.3f} a generation).",
        f"That it holds with it is {verdict([replace(kept, mean=kept.mean - _HOLDS)])} (h moves {kept:.3f}).",
    ]
    generations, (figure, axes) = sorted({row["generation"] for row in rows}), panels(("ratio", "identity"))
    found = {
        column: {
            f"{arm} texture": {n: interval(by_clip(rows, column, texture=arm, generation=n)) for n in generations}
            for arm in _ARMS
        }
        for column in axes
    }
    for (column, panel), words in zip(axes.items(), ("fine detail, student's to real", "Identity"), strict=True):
        curves(panel, found[column], "generation", words)
        panel.set_xticks(generations)
    table = [
        (arm, n, f"{ratios[n]:.3f}", f"{found['identity'][arm][n]:.3f}")
        for arm, ratios in found["ratio"].items()
        for n in generations
    ]
    return Findings(_HYPOTHESIS, verdicts, markdown(("Pairs", "Generation", "Energy ratio", "Identity"), table), figure)


def _slopes(rows: list[Row]) -> dict[str, float]:
    return {
        clip: float(np.polyfit([row["generation"] for row in own], [row["detail"] for row in own], 1)[0])
        for clip, own in clips(rows).items()
    }

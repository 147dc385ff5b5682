"""E3: two students that differ only in their pairs, stock or AIA."""

import operator
from collections.abc import Iterator, Mapping
from dataclasses import replace

from aia_core.experiments.findings import Findings, curves, panels
from aia_core.experiments.measures import ALL, GENERIC, HARD, MEASURES
from aia_core.experiments.metrics import gains, labelled, metrics_table
from aia_core.experiments.statistics import Row, by_clip, interval, paired, verdict, where
from aia_core.experiments.student_training import StudentTraining

MINTS = ("stock", "aia")

_HYPOTHESIS = (
    "A student of AIA's pairs has better identity than one of the stock mint's, most of all in the hard strata, and"
    " keeps pose, expression and smoothness as well (to within a tenth) on generic frames."
)
_WITHIN = 0.1
_KEPT = ("pose", "expression", "roughness")


def measure(training: StudentTraining) -> Iterator[Row]:
    for mint in MINTS:
        yield from labelled(training.evaluate(training.first_student(mint)), pairs=mint)


def conclude(rows: list[Row], units: Mapping[str, str]) -> Findings:
    students = {mint: where(rows, pairs=mint) for mint in MINTS}
    stock, aia = students.values()
    better, steadier = interval(gains(stock, aia, "identity")), interval(gains(aia, stock, "variance"))
    verdicts = [
        f"Better identity is {verdict([better])} (it rises by {better:.3f}).",
        f"Steadier identity is {verdict([steadier])} (its variance falls by {steadier:.5f}).",
    ]
    for hard in HARD:
        more = paired(gains(stock, aia, "identity", hard), gains(stock, aia, "identity", GENERIC), operator.sub)
        verdicts.append(f"A larger gain on {hard} than on generic frames is {verdict([more])} ({more:.3f}).")
    for column in _KEPT:
        lost = interval(gains(stock, aia, column, GENERIC))
        room = replace(lost, mean=_WITHIN * interval(by_clip(stock, column, stratum=GENERIC)).mean - lost.mean)
        verdicts.append(f"No loss in {column} on generic frames is {verdict([room])} (it rises by {lost:.2f}).")
    strata = [name for name in (ALL, GENERIC, *HARD) if where(rows, stratum=name)]
    figure, axes = panels(("identity", "variance"))
    for column, panel in axes.items():
        lines = {
            mint: {place: interval(by_clip(own, column, stratum=name)) for place, name in enumerate(strata)}
            for mint, own in students.items()
        }
        curves(panel, lines, "frames", MEASURES[column][0])
        panel.set_xticks(range(len(strata)), strata)
    return Findings(_HYPOTHESIS, verdicts, metrics_table(students), figure)

"""E4: stock or AIA pairs, each with and without Identity-Coherence re-weighting (IRL)."""

import itertools
import operator
from collections.abc import Iterator, Mapping

from aia_core.experiments.e3 import MINTS
from aia_core.experiments.findings import Findings, curves, panels
from aia_core.experiments.measures import ALL, MEASURES
from aia_core.experiments.metrics import gains, labelled, metrics_table
from aia_core.experiments.statistics import Row, by_clip, interval, paired, verdict, where
from aia_core.experiments.student_training import StudentTraining

_HYPOTHESIS = "IRL does less for identity and for its variance on AIA's pairs than on the stock mint's."
_STAGES = ("without", "with")


def measure(training: StudentTraining) -> Iterator[Row]:
    for mint, stage in itertools.product(MINTS, _STAGES):
        yield from labelled(
            training.evaluate(training.last_stage(mint, coherence=stage == "with")), pairs=mint, irl=stage
        )


def conclude(rows: list[Row], units: Mapping[str, str]) -> Findings:
    arms = {mint: [where(rows, pairs=mint, irl=stage) for stage in _STAGES] for mint in MINTS}
    (figure, axes), verdicts = panels(("identity", "variance")), []
    for column, panel in axes.items():
        # A benefit is more identity, or less variance.
        ordered = (stages if column == "identity" else stages[::-1] for stages in arms.values())
        stock, aia = (gains(worse, better, column) for worse, better in ordered)
        less = paired(stock, aia, operator.sub)
        verdicts.append(
            f"A smaller benefit to {column} on AIA's pairs is {verdict([less])} (by {less:.5f}): it is"
            f" {interval(stock):.5f} on stock pairs and {interval(aia):.5f} on AIA's."
        )
        lines = {
            mint: {place: interval(by_clip(own, column, stratum=ALL)) for place, own in enumerate(stages)}
            for mint, stages in arms.items()
        }
        curves(panel, lines, "IRL", MEASURES[column][0])
        panel.set_xticks(range(len(_STAGES)), _STAGES)
    students = {f"{mint}, {stage} IRL": own for mint in MINTS for stage, own in zip(_STAGES, arms[mint], strict=True)}
    return Findings(_HYPOTHESIS, verdicts, metrics_table(students, [ALL]), figure)

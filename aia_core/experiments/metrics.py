"""The parts that the reports on students share."""

import math
from collections.abc import Mapping, Sequence

from aia_core.experiments import fvd
from aia_core.experiments.measures import ALL, GENERIC, HARD, MEASURES
from aia_core.experiments.statistics import Row, by_clip, interval, where
from aia_core.factory.card import markdown

_NO_FVD = f"FVD is not given: it needs `{fvd.I3D.name}` in a model folder, and two runs of {fvd.FRAMES} frames."


def labelled(rows: Sequence[Row], **labels: object) -> list[Row]:
    return [{**labels, **row} for row in rows]


def gains(before: list[Row], after: list[Row], column: str, stratum: str = ALL) -> dict[str, float]:
    """How much each clip's measure rose from one student to another."""
    first, second = (by_clip(rows, column, stratum=stratum) for rows in (before, after))
    return {clip: second[clip] - value for clip, value in first.items()}


def metrics_table(students: Mapping[str, list[Row]], strata: Sequence[str] = (ALL, GENERIC, *HARD)) -> str:
    lines = []
    for stratum in strata:
        for name, rows in students.items():
            if own := where(rows, stratum=stratum):
                cells = (f"{interval(by_clip(own, column)):{style}}" for column, (_, style) in MEASURES.items())
                lines.append((stratum, name, len(own), *cells))
    table = markdown(("Frames", "Student", "Clips", *(head for head, _ in MEASURES.values())), lines)
    distances = {name: rows[0]["fvd"] for name, rows in students.items()}
    if any(map(math.isnan, distances.values())):
        return f"{table}\n\n{_NO_FVD}"
    return f"{table}\n\nFVD to the real crops: {'; '.join(f'{name} {d:.1f}' for name, d in distances.items())}."

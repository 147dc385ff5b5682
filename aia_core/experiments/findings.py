"""What an experiment concludes, and the parts that its plot is drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aia_core.experiments.cases import MODES
from aia_core.experiments.statistics import Interval


@dataclass(frozen=True)
class Findings:
    """`table` is Markdown. Each of `verdicts` is one sentence."""

    hypothesis: str
    verdicts: list[str]
    table: str
    figure: Figure


def panels(titles: Sequence[str] = MODES) -> tuple[Figure, dict[str, Axes]]:
    """A panel for each title."""
    figure = Figure((9, 3.4), 90, layout="constrained")
    figure.supxlabel("Means over clips, with 95% confidence intervals", size=8, color="0.4")
    axes = {title: figure.add_subplot(1, len(titles), place, title=title) for place, title in enumerate(titles, 1)}
    for panel in axes.values():
        panel.grid(alpha=0.25)
    return figure, axes


def curves(panel: Axes, lines: Mapping[str, Mapping[int, Interval]], across: str, up: str) -> None:
    """Lines are set a little apart, so that their intervals do not hide each other."""
    places = [x for points in lines.values() for x in points]
    for number, (label, points) in enumerate(lines.items()):
        shift = (number - (len(lines) - 1) / 2) * np.ptp(places) / 70
        values: Sequence[Interval] = list(points.values())
        means, spreads = [one.mean for one in values], [one.spread for one in values]
        panel.errorbar([x + shift for x in points], means, spreads, marker="o", ms=4, capsize=2, lw=1.2, label=label)
    panel.set_xlabel(across, size=9)
    panel.set_ylabel(up, size=9)
    panel.legend(fontsize=8)

"""E1: drift against the gap to the nearest anchor, on the stock two-anchor mint."""

import operator
from collections.abc import Iterator, Mapping

import numpy as np

from aia_core.experiments.cases import MODES, Case
from aia_core.experiments.findings import Findings, curves, panels
from aia_core.experiments.judge import Judge
from aia_core.experiments.measures import OCCLUDED
from aia_core.experiments.statistics import Interval, Row, by_clip, clips, interval, paired, verdict, where
from aia_core.factory.card import markdown
from aia_core.tracking.view import POSES, covered, stratum, turn

_HYPOTHESIS = (
    "Identity error grows with the gap to the nearest anchor, and most steeply in profile and under occlusion."
)
_LEAST_GAPS = 4  # A clip gives a stratum a slope only if it has this many different gaps in it.
_LENGTHS = {"whole": "whole clips", "third": "clips a third as long"}
_STRATA: dict[str, dict[str, object]] = {
    "all frames": {"length": "whole"},
    **{name: {"length": "whole", "pose": name} for name in POSES},
    "clear": {"length": "whole", "occluded": False},
    "occluded": {"length": "whole", "occluded": True},
    _LENGTHS["third"]: {"length": "third"},
}


def measure(case: Case, judge: Judge) -> Iterator[Row]:
    """A row for each frame that is not an anchor. Anchors would give any engine a slope, being exact."""
    first, last = case.segment
    thirds = case.scored(case.synthesized(-((first - last) // 3) + 1))
    for length, mint in zip(_LENGTHS, (case.stock, thirds), strict=True):
        for frame, error in zip(sorted(mint.patches), judge.errors(mint), strict=True):
            seen = case.track.observations[frame]
            if gap := min(abs(frame - anchor) for anchor in mint.anchors):
                yield {
                    "length": length,
                    "frame": frame,
                    "gap": gap,
                    "pose": stratum(turn(seen)),
                    "occluded": covered(seen) > OCCLUDED,
                    "error": float(error),
                    "loop_error": 1 - mint.scores["identity"][frame].value,
                }


def slopes(rows: list[Row], column: str = "error") -> dict[str, float]:
    """Each clip's least-squares growth over ten frames of gap."""
    return {
        clip: 10 * float(np.polyfit([row["gap"] for row in own], [row[column] for row in own], 1)[0])
        for clip, own in clips(rows).items()
        if len({row["gap"] for row in own}) >= _LEAST_GAPS
    }


def conclude(rows: list[Row], units: Mapping[str, str]) -> Findings:
    (figure, axes), table, verdicts = panels(), [], []
    for mode in MODES:
        own = where(rows, mode=mode)
        found = {name: slopes(where(own, **wanted)) for name, wanted in _STRATA.items()}
        for name, wanted in _STRATA.items():
            by_loop = interval(slopes(where(own, **wanted), "loop_error"))
            table.append((mode, name, len(found[name]), f"{interval(found[name]):.3f}", f"{by_loop:.4f}"))
        growth = interval(found["all frames"])
        verdicts.append(f"{mode}: growth with the gap is {verdict([growth])} ({growth:.3f} in ten frames).")
        for hard, easy in (("profile", "frontal"), ("occluded", "clear")):
            steeper = paired(found[hard], found[easy], operator.sub)
            verdicts.append(f"{mode}: steeper growth when {hard} than {easy} is {verdict([steeper])} ({steeper:.3f}).")
        lines = {label: _rise(where(own, length=length)) for length, label in _LENGTHS.items()}
        curves(axes[mode], lines, "frames to the nearest anchor", f"rise above a gap of 1\n({units[mode]})")
    heads = ("Mode", "Stratum", "Clips", "Growth of the error in ten frames", "Growth of the loop's 1 − s")
    return Findings(_HYPOTHESIS, verdicts, markdown(heads, table), figure)


def _rise(rows: list[Row]) -> dict[int, Interval]:
    """The error at each gap, above the same clip's at a gap of 1. Gaps that most clips lack are left out."""
    nearest, gaps = by_clip(rows, "error", gap=1), sorted({row["gap"] for row in rows})
    rises = {gap: paired(by_clip(rows, "error", gap=gap), nearest, operator.sub) for gap in gaps}
    return {gap: rise for gap, rise in rises.items() if 2 * rise.clips > len(nearest)}

"""Means over clips, with confidence intervals. A clip's frames are not independent, so each clip counts once."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

Row = dict[str, Any]
"""One measurement. It has `clip`, and `mode` unless it is of a student."""

ByClip = Mapping[str, float]


@dataclass(frozen=True)
class Interval:
    """A mean and the half-width of its 95% interval by Student's t, which is NaN for fewer than two clips."""

    mean: float
    spread: float
    clips: int

    @property
    def low(self) -> float:
        return self.mean - self.spread

    @property
    def high(self) -> float:
        return self.mean + self.spread

    def __format__(self, style: str) -> str:
        if not self.clips:
            return "no clip"
        spread = f" ± {self.spread:{style}}" if self.clips > 1 else " (one clip)"
        return re.sub(r"^-(?=[0.%]+$)", "", f"{self.mean:{style}}") + spread  # No negative zero.


def interval(values: ByClip) -> Interval:
    found = list(values.values())
    if len(found) < 2:
        return Interval(found[0] if found else math.nan, math.nan, len(found))
    spread = stats.t.ppf(0.975, len(found) - 1) * np.std(found, ddof=1) / math.sqrt(len(found))
    return Interval(float(np.mean(found)), float(spread), len(found))


def where(rows: Iterable[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


def by_clip(rows: Iterable[Row], column: str, **wanted: object) -> dict[str, float]:
    """Each clip's mean of a column, over the rows that have the wanted values."""
    return {clip: float(np.mean([row[column] for row in own])) for clip, own in clips(where(rows, **wanted)).items()}


def clips(rows: Iterable[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row["clip"], []).append(row)
    return groups


def paired(first: ByClip, second: ByClip, combine: Callable[[float, float], float]) -> Interval:
    """Over the clips that have both values."""
    return interval({clip: combine(value, second[clip]) for clip, value in first.items() if clip in second})


def reduction(before: float, after: float) -> float:
    return 1 - after / before if before else 0.0


def verdict(effects: Sequence[Interval]) -> str:
    """On the claim that every one of `effects` is above 0."""
    if any(effect.high < 0 for effect in effects):
        return "contradicted"
    return "supported" if effects and all(effect.low > 0 for effect in effects) else "not shown"

"""E2: uniform against adaptive placement, and AIA's own, at matched budgets."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aia_core.experiments.cases import MODES, SELF, Case
from aia_core.experiments.findings import Findings, curves, panels
from aia_core.experiments.judge import Judge
from aia_core.experiments.statistics import Interval, Row, by_clip, interval, paired, reduction, verdict, where
from aia_core.factory.card import markdown
from aia_core.loop import algorithm, coverage, placement
from aia_core.loop.replay import add_anchors
from aia_core.ops.arrays import Floats
from aia_core.referees.pulse import PulseReferee
from aia_core.runtime.progress import silent
from aia_core.types.engines import Referee, Score
from aia_core.types.mint import Mint, Policy, frames_of
from aia_core.types.patch import Patch
from aia_core.types.track import Track

BUDGETS = (2, 3, 5, 8)

_HYPOTHESIS = "Adaptive placement beats uniform on the worst frame at every K > 2, and by the most on hard clips."
_PLACEMENTS = ("uniform", "adaptive", "coverage")
_DENSE = "every other frame"
_LABELS = ("clip", "mode", "placement")


@dataclass(frozen=True)
class _Insatiable(Referee):
    """Fails every frame but the anchors, in the order of their scores, so that Algorithm 1 spends its whole budget."""

    inner: Referee
    channel: str = "identity"
    reach: int = 0

    def score(
        self, track: Track, patches: Mapping[int, Patch], anchors: Collection[int], frames: Sequence[int]
    ) -> Iterator[tuple[int, Score]]:
        for frame, score in self.inner.score(track, patches, anchors, frames):
            yield frame, self.rescored(score, frame in anchors)

    @staticmethod
    def rescored(score: Score, anchor: bool) -> Score:
        return replace(score, margin=0.0 if anchor else score.value - 2, notes={"margin": score.margin})


def measure(case: Case, judge: Judge) -> Iterator[Row]:
    for name, budget, mint in _mints(case):
        errors, scores = judge.errors(mint), mint.scores["identity"].values()
        inner = [frame for frame in mint.anchors if frame not in case.segment]
        pulses = PulseReferee().score(mint.track, mint.patches, mint.anchors.keys(), sorted(inner))
        yield {
            "placement": name,
            "budget": budget,
            "anchors": len(mint.anchors),
            "worst": float(errors.max()),
            "mean": float(errors.mean()),
            "min_score": min(score.value for score in scores),
            "mean_score": float(np.mean([score.value for score in scores])),
            "accepted": all(score.notes.get("margin", score.margin) >= 0 for score in scores),
            "pulse": max((score.value for _, score in pulses), default=0.0),
        }


def _mints(case: Case) -> Iterator[tuple[str, int, Mint]]:
    stock, segment, guard = case.stock, case.segment, case.settings.guard
    every = frames_of(segment)

    def at(frames: Sequence[int]) -> Mint:
        return add_anchors(stock, segment, [frame for frame in frames if frame not in segment], "installed", silent)

    def covering(features: Floats, budget: int) -> Mint:
        return at(coverage.best_anchors(every, features, segment, every, budget - 2, guard))

    turns, embeddings = _adaptive(case), coverage.appearances(case.track, every)
    yield "uniform", 2, stock
    for budget in BUDGETS[1:]:
        yield "uniform", budget, at(placement.uniform(segment, budget, guard))
        yield "adaptive", budget, turns[min(budget - 2, len(turns) - 1)]
        yield "coverage", budget, covering(embeddings, budget)
    if case.mode == SELF:
        yield "pose and expression", BUDGETS[-1], covering(_shapes(case), BUDGETS[-1])
        yield _DENSE, 0, at(every[::2])


def _adaptive(case: Case) -> list[Mint]:
    """The mint after each turn. Algorithm 1 is greedy, so a smaller budget's result is a step on the way."""
    stock, referee = case.stock, _Insatiable(case.stock.recipe.referees["identity"])
    scores = {
        frame: referee.rescored(score, frame in stock.anchors) for frame, score in stock.scores["identity"].items()
    }
    turns = [replace(stock, recipe=replace(stock.recipe, referees={"identity": referee}), scores={"identity": scores})]
    policy = Policy(BUDGETS[-1], case.settings.guard, regenerate=case.settings.regenerate)
    algorithm.adaptive(turns[0], case.segment, policy, silent, turns.append)
    return turns


def _shapes(case: Case) -> Floats:
    """Each frame's mesh as it faces the camera, for its expression, and as it is turned, for its pose."""
    observations = [case.track.observations[frame] for frame in frames_of(case.segment)]
    heads = [(seen.pose.to_head(seen.mesh), seen.pose.rotation) for seen in observations]
    return np.stack([np.concatenate([head, head @ rotation])[:, :2].ravel() for head, rotation in heads])


def conclude(rows: list[Row], units: Mapping[str, str]) -> Findings:
    (figure, axes), table, verdicts = panels(), [], []
    for mode in MODES:
        own = where(rows, mode=mode)
        for name, budget in dict.fromkeys((row["placement"], row["budget"]) for row in own):
            arm = where(own, placement=name, budget=budget)
            mean = {column: interval(by_clip(arm, column)).mean for column in arm[0] if column not in _LABELS}
            gain = "" if name == "uniform" else f"{_gain(own, name, budget, budget or BUDGETS[-1]):.0%}"
            scores = (f"{mean[column]:.4f}" for column in ("min_score", "mean_score"))
            rest = f"{mean['accepted']:.0%}", f"{mean['pulse']:.2f}" if budget != 2 else ""
            table.append(
                (mode, budget or "", name, f"{mean['anchors']:.1f}", f"{mean['worst']:.3g}", gain, *scores, *rest)
            )
        for name in _PLACEMENTS[1:]:
            gains = [_gain(own, name, budget, budget) for budget in BUDGETS[1:]]
            each = ", ".join(f"{gain:.0%} at K = {budget}" for budget, gain in zip(BUDGETS[1:], gains, strict=True))
            verdicts.append(f"{mode}: that {name} beats uniform at every K is {verdict(gains)} ({each}).")
        verdicts.append(f"{mode}: {_on_hard_clips(own)}")
        half = _gain(own, "coverage", 5, 8)
        verdicts.append(
            f"{mode}: that coverage beats uniform with half its inserted anchors is {verdict([half])} ({half:.0%})."
        )
        lines = {name: {budget: _gain(own, name, budget, 2) for budget in BUDGETS[1:]} for name in _PLACEMENTS}
        curves(axes[mode], lines, "budget K", f"share of the worst frame's error removed\n({units[mode]})")
    heads = ("Mode", "K", "Placement", "Anchors", "Worst error", "Less than uniform's", "Min s", "Mean s")
    return Findings(_HYPOTHESIS, verdicts, markdown((*heads, "Accepted", "Pulse"), table), figure)


def _gain(rows: list[Row], name: str, budget: int, uniform_budget: int) -> Interval:
    uniform = by_clip(rows, "worst", placement="uniform", budget=uniform_budget)
    return paired(uniform, by_clip(rows, "worst", placement=name, budget=budget), reduction)


def _on_hard_clips(rows: list[Row]) -> str:
    """A clip has a localized hard event if its stock mint's worst frame stands far above its mean."""
    stock = where(rows, budget=2)
    order = [row["clip"] for row in sorted(stock, key=lambda row: row["worst"] / row["mean"])]
    halves = order[: len(order) // 2], order[len(order) // 2 :]
    easy, hard = (_gain([row for row in rows if row["clip"] in half], "adaptive", 8, 8) for half in halves)
    apart = Interval(hard.mean - easy.mean, float(np.hypot(hard.spread, easy.spread)), len(order))
    return f"a larger gain on the harder half of the clips is {verdict([apart])} ({hard:.0%} against {easy:.0%})."

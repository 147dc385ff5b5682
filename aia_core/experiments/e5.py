"""E5: what each budget and τ costs, and the fidelity that it buys."""

import operator
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from aia_core.experiments.cases import MODES, Case, clock
from aia_core.experiments.e2 import BUDGETS
from aia_core.experiments.findings import Findings, panels
from aia_core.experiments.judge import Judge
from aia_core.experiments.statistics import Interval, Row, by_clip, interval, paired, reduction, verdict, where
from aia_core.factory.card import markdown
from aia_core.loop import driver
from aia_core.loop.replay import failing_channel
from aia_core.output.save import save
from aia_core.runtime.progress import silent
from aia_core.types.mint import Mint, Policy

_HYPOTHESIS = (
    "With local-span regeneration the loop reaches higher fidelity at a modest cost (under twice the stock mint's"
    " time), and its scoring is negligible (under a tenth of its synthesis)."
)
_STRICTER = 0.75  # The second τ leaves this share of the first one's room.
_MODEST, _NEGLIGIBLE = 2.0, 0.1
_LABELS = ("clip", "mode", "loop")


def measure(case: Case, judge: Judge) -> Iterator[Row]:
    fixed = case.seconds + case.stock_seconds + _saving(case)
    for tau in (case.tau, 1 - _STRICTER * (1 - case.tau)):
        stock = _held_to(case.stock, tau)
        for name, budget, mint, seconds in [("stock", 2, stock, 0.0), *_mints(case, stock)]:
            cost = mint.cost
            yield {
                "tau": round(tau, 4),
                "loop": name,
                "budget": budget,
                "swapper_calls": cost.swapper_calls,
                "passes": cost.frames_synthesized / case.stock.cost.frames_synthesized,
                "scoring_passes": cost.frames_scored / len(mint.patches),
                "scoring_share": cost.seconds["identity"] / cost.seconds["synthesize"],
                "accepted": failing_channel(mint, case.segment) is None,
                "min_score": min(score.value for score in mint.scores["identity"].values()),
                "worst": float(judge.errors(mint).max()),
                "seconds": fixed + seconds,
            }


def _held_to(mint: Mint, tau: float) -> Mint:
    referee: Any = mint.recipe.referees["identity"]
    if referee.tau == tau:
        return mint
    referee = replace(referee, tau=tau)
    again = replace(mint, recipe=replace(mint.recipe, referees={"identity": referee}))
    return replace(again.with_scores(sorted(mint.patches), [referee], silent), cost=mint.cost)


def _mints(case: Case, stock: Mint) -> Iterator[tuple[str, int, Mint, float]]:
    """The smaller budgets are steps on the way to the largest. The two other loops are run at the largest alone."""
    policy = Policy(BUDGETS[-1], case.settings.guard)
    turns = _timed(case, stock, policy)
    for budget in BUDGETS[1:]:
        spent = (turn for turn in turns if sum(one.span is not None for one in turn[0].history) == budget - 2)
        yield "span", budget, *next(spent, turns[-1])
    yield "full", policy.budget, *_timed(case, stock, replace(policy, regenerate="full"))[-1]
    yield "batch", policy.budget, *_timed(case, stock, replace(policy, placement="batch"))[-1]


def _timed(case: Case, stock: Mint, policy: Policy) -> list[tuple[Mint, float]]:
    now = clock(case.track.device)
    turns: list[tuple[Mint, float]] = []
    began = now()
    driver.run(stock, policy, silent, lambda mint: turns.append((mint, now() - began)))
    return turns


def _saving(case: Case) -> float:
    """Marking, encoding, certifying and signing, which every variant pays alike."""
    now, unjudged = clock(case.track.device), replace(case.stock, recipe=replace(case.stock.recipe, referees={}))
    with tempfile.TemporaryDirectory(prefix="aia-") as folder:
        began = now()
        save(unjudged, Path(folder, "mint"), case.settings.format)
        return now() - began


def conclude(rows: list[Row], units: Mapping[str, str]) -> Findings:
    (figure, axes), table, verdicts = panels(), [], []
    for mode in MODES:
        panel, own = axes[mode], where(rows, mode=mode)
        for colour, tau in enumerate(dict.fromkeys(row["tau"] for row in own)):
            held, points = where(own, tau=tau), []
            for name, budget in dict.fromkeys((row["loop"], row["budget"]) for row in held):
                arm = where(held, loop=name, budget=budget)
                mean = {column: interval(by_clip(arm, column)).mean for column in arm[0] if column not in _LABELS}
                time, gain = _against_stock(held, name, budget)
                counts = (f"{mean[column]:.1f}" for column in ("swapper_calls", "passes", "scoring_passes"))
                rest = f"{mean['accepted']:.0%}", f"{3600 * mean['accepted'] / mean['seconds']:.0f}"
                table.append((mode, tau, name, budget, *counts, *rest, f"{mean['min_score']:.4f}", f"{gain:.0%}"))
                marker = {"stock": "*", "span": "o", "full": "s", "batch": "^"}[name]
                label = f"{name}, τ = {tau:g}" if budget in (2, BUDGETS[-1]) else None
                style: dict[str, Any] = {"color": f"C{colour}", "ms": 6, "elinewidth": 0.5, "label": label, "ls": ""}
                panel.errorbar(time.mean, gain.mean, gain.spread, time.spread, marker=marker, **style)
                points.append((time.mean, gain.mean))
            panel.plot(*zip(*front(points), strict=True), color=f"C{colour}", lw=1)
            verdicts.append(f"{mode}, τ = {tau:g}: {_judged(held)}")
        panel.set_xlabel("time, relative to the stock mint (lines: Pareto fronts)", size=9)
        panel.set_ylabel(f"share of the worst frame's error removed\n({units[mode]})", size=9)
        panel.legend(fontsize=6, ncols=2, loc="lower right")
    heads = ("Mode", "τ", "Loop", "K", "Swaps", "Synthesis passes", "Scoring passes", "Accepted", "Accepted an hour")
    return Findings(_HYPOTHESIS, verdicts, markdown((*heads, "Min s", "Worst error removed"), table), figure)


def front(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """The (cost, gain) points that no other beats on both."""
    kept: list[tuple[float, float]] = []
    for point in sorted(points, key=lambda point: (point[0], -point[1])):
        if not kept or point[1] > kept[-1][1]:
            kept.append(point)
    return kept


def _against_stock(rows: list[Row], name: str, budget: int) -> tuple[Interval, Interval]:
    """The time as a multiple of the stock mint's, and the share of its worst error that is gone."""
    arm, stock = where(rows, loop=name, budget=budget), where(rows, loop="stock")
    time = paired(by_clip(arm, "seconds"), by_clip(stock, "seconds"), operator.truediv)
    return time, paired(by_clip(stock, "worst"), by_clip(arm, "worst"), reduction)


def _judged(rows: list[Row]) -> str:
    time, gain = _against_stock(rows, "span", BUDGETS[-1])
    share = interval(by_clip(rows, "scoring_share", loop="span", budget=BUDGETS[-1]))
    modest, negligible = replace(time, mean=_MODEST - time.mean), replace(share, mean=_NEGLIGIBLE - share.mean)
    return (
        f"higher fidelity is {verdict([gain])} ({gain:.0%} of the worst error removed); a modest cost is"
        f" {verdict([modest])} ({time:.2f} times); negligible scoring is {verdict([negligible])} ({share:.0%})."
    )

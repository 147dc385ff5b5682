"""The Mint: the one immutable value that the steps pass along, with the recipe that made it."""

import functools
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from aia_core.errors import InputError
from aia_core.provenance.consent import Consent
from aia_core.runtime.executor import flat_map
from aia_core.runtime.progress import Progress, counted
from aia_core.settings import DEFAULTS, check
from aia_core.types.engines import Referee, Score, Swapper, Synthesizer, TexturePass
from aia_core.types.identity import Identity
from aia_core.types.patch import Patch
from aia_core.types.track import Track

Segment = tuple[int, int]
"""A first and a last frame."""

CHANNELS = ("identity", "expression", "spectral", "pulse")
"""In the order in which the loop attends to them."""

ONLY_ANCHORS = "this mint has only its anchors so far; run a synthesizer first: WarpAnchoredSynth or WanAnchoredSynth"


@dataclass(frozen=True)
class Policy:
    """How the loop spends anchors. `settings.HELP` explains each field."""

    budget: int = DEFAULTS.budget
    guard: int = DEFAULTS.guard
    placement: str = DEFAULTS.placement
    regenerate: str = DEFAULTS.regenerate
    on_failure: str = DEFAULTS.on_failure
    pins: tuple[int, ...] = DEFAULTS.pins
    vetoes: tuple[int, ...] = DEFAULTS.vetoes

    def __post_init__(self) -> None:
        check(**vars(self))
        if both := set(self.pins) & set(self.vetoes):
            raise InputError(f"frame {min(both)} is both pinned and vetoed; choose one")


@dataclass(frozen=True)
class Recipe:
    """The steps so far. The loop replays them on the span that sags. `plan` is the policy of a rehearsal, if any."""

    swapper: Swapper
    window: int = DEFAULTS.window
    seed: int = DEFAULTS.seed
    synthesizer: Synthesizer | None = None
    texture_passes: tuple[TexturePass, ...] = ()
    referees: Mapping[str, Referee] = field(default_factory=dict)
    policy: Policy | None = None
    plan: Policy | None = None

    @property
    def drivers(self) -> tuple[str, ...]:
        """The encoders that an engine was driven by or fitted against. Their scores prove nothing by themselves."""
        return tuple(dict.fromkeys((*self.swapper.drivers, *(self.synthesizer.drivers if self.synthesizer else ()))))


@dataclass(frozen=True)
class Cost:
    swapper_calls: int = 0
    frames_synthesized: int = 0
    frames_scored: int = 0
    seconds: Mapping[str, float] = field(default_factory=dict)

    def plus(self, stage: str, began: float, **counts: int) -> "Cost":
        """With more work on it, done since `began` by `time.perf_counter`."""
        return self + Cost(**counts, seconds={stage: time.perf_counter() - began})

    def __add__(self, other: "Cost") -> "Cost":
        stages = {**self.seconds, **other.seconds}
        return Cost(
            self.swapper_calls + other.swapper_calls,
            self.frames_synthesized + other.frames_synthesized,
            self.frames_scored + other.frames_scored,
            {stage: self.seconds.get(stage, 0.0) + other.seconds.get(stage, 0.0) for stage in stages},
        )

    def within(self, clock: float) -> "Cost":
        """For stages that ran at the same time: each with its share of the `clock` seconds that passed."""
        share = clock / max(sum(self.seconds.values()), clock, 1e-9)
        return replace(self, seconds={stage: seconds * share for stage, seconds in self.seconds.items()})


@dataclass(frozen=True)
class Iteration:
    """One turn of the loop.

    Attributes:
        span: What was regenerated, or None if the anchor failed its own test and was skipped.
        before, after: The chosen frame's score on the channel; for the pulse, the span's worst.
        outcome: `installed`, `pinned`, `skipped`, or `reverted` if the span came out worse and the old one was kept.
            It is `planned` for an anchor from the rehearsal, whose span and scores are the warp engine's.
    """

    frame: int
    channel: str
    span: Segment | None
    before: float
    after: float
    outcome: str


@dataclass(frozen=True)
class Mint:
    """
    Attributes:
        consent: A's. B's is in `identity`.
        anchors: As the swapper made them, in the order of their making. `patches` has the finished anchor frames.
        scores: By channel, then frame. They always describe `patches`: a step that changes pixels scores again.
        exits: Why the loop left each segment: `accepted`, `budget` or `exhausted`.
        others: Finished mints of other people in the clip, to be saved with this one. No step changes them.
    """

    track: Track
    consent: Consent
    identity: Identity
    recipe: Recipe
    segments: tuple[Segment, ...]
    anchors: Mapping[int, Patch] = field(default_factory=dict)
    patches: Mapping[int, Patch] = field(default_factory=dict)
    scores: Mapping[str, Mapping[int, Score]] = field(default_factory=dict)
    history: tuple[Iteration, ...] = ()
    exits: Mapping[Segment, str] = field(default_factory=dict)
    cost: Cost = Cost()
    others: tuple["Mint", ...] = ()

    @property
    def everyone(self) -> tuple["Mint", ...]:
        """One mint for each person, this one's first."""
        return (replace(self, others=()), *self.others)

    @property
    def synthesizer(self) -> Synthesizer:
        if self.recipe.synthesizer is None:
            raise InputError(ONLY_ANCHORS)
        return self.recipe.synthesizer

    def anchors_in(self, segment: Segment) -> list[int]:
        return [frame for frame in frames_of(segment) if frame in self.anchors]

    def scores_in(self, channel: str, segment: Segment) -> dict[int, Score]:
        scores = self.scores.get(channel, {})
        return {frame: scores[frame] for frame in frames_of(segment) if frame in scores}

    def with_anchors(self, frames: Sequence[int], progress: Progress) -> "Mint":
        """With an anchor at each of `frames`."""
        began = time.perf_counter()
        patches = self.recipe.swapper.swap_all(self.track, self.identity, frames)
        made = dict(zip(frames, counted(patches, "Swapping anchors", len(frames), progress), strict=True))
        cost = self.cost.plus("swap", began, swapper_calls=len(made))
        return replace(self, anchors={**self.anchors, **made}, patches={**self.patches, **made}, cost=cost)

    def with_synthesized(self, frames: Iterable[int], progress: Progress) -> "Mint":
        """With those of `frames` that are not anchors made anew, each from the anchors of its own segment."""
        began, wanted = time.perf_counter(), set(frames) - self.anchors.keys()

        def patches() -> Iterator[Patch]:
            for segment in self.segments:
                if between := [frame for frame in frames_of(segment) if frame in wanted]:
                    anchors = {frame: patch for frame, patch in self.anchors.items() if frame in frames_of(segment)}
                    yield from self.synthesizer.synthesize(self.track, anchors, between)

        made = {patch.frame: patch for patch in counted(patches(), "Synthesizing", len(wanted), progress)}
        cost = self.cost.plus("synthesize", began, frames_synthesized=len(made))
        return replace(self, patches={**self.patches, **made}, cost=cost)

    def with_texture(self, frames: Sequence[int], texture_passes: Iterable[TexturePass], progress: Progress) -> "Mint":
        """With texture passes applied to `frames`."""
        patches, cost = dict(self.patches), self.cost
        for texture_pass in texture_passes:
            began = time.perf_counter()
            batches = ([patches[frame] for frame in batch] for batch in self.track.batches(frames))
            done = flat_map(
                functools.partial(texture_pass.restore, self.track, seed=self.recipe.seed), batches, self.track.device
            )
            for patch in counted(done, f"Restoring texture ({texture_pass.name})", len(frames), progress):
                patches[patch.frame] = patch
            cost = cost.plus(texture_pass.name, began)
        return replace(self, patches=patches, cost=cost)

    def with_scores(self, frames: Sequence[int], referees: Iterable[Referee], progress: Progress) -> "Mint":
        """With new scores for `frames`, and for any others whose scores depend on them."""
        scores, cost = dict(self.scores), self.cost
        for referee in referees:
            began, channel = time.perf_counter(), referee.channel
            near = {frame + step for frame in frames for step in range(-referee.reach, referee.reach + 1)}
            due = sorted(near & self.patches.keys())
            scored = referee.score(self.track, self.patches, self.anchors.keys(), due)
            total = len(self.anchors.keys() & near if referee.anchors_only else due)
            scores[channel] = {
                **scores.get(channel, {}),
                **dict(counted(scored, f"Scoring {channel}", total, progress)),
            }
            cost = cost.plus(channel, began, frames_scored=len(due) if channel == "identity" else 0)
        return replace(self, scores=scores, cost=cost)


def frames_of(segment: Segment) -> range:
    return range(segment[0], segment[1] + 1)

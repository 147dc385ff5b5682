"""The cases of an experiment: one shot of each clip, across identities and as self-reenactment."""

import functools
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from aia_core import gate, pipeline, registry, steps
from aia_core.errors import InputError
from aia_core.experiments.reenact import RealFrames, TrueFaceReferee, true_faces
from aia_core.runtime.progress import silent
from aia_core.settings import Settings
from aia_core.tracking.view import most_frontal
from aia_core.types.engines import Referee
from aia_core.types.identity import Identity
from aia_core.types.mint import Mint, Segment, frames_of
from aia_core.types.track import Track

ACROSS, SELF = MODES = ("across identities", "self-reenactment")
SHORTEST = 9
"""Frames. A shorter shot has no room for drift."""

_SELF_ROOM = 0.25  # Against the true frame, a face may lose this share of what τ lets it lose against a photo.


@dataclass(frozen=True)
class Case:
    """`tracked` holds one segment. `seconds` is what tracking it took, by `clock`."""

    clip: str
    mode: str
    tracked: steps.Tracked
    identity: Identity
    settings: Settings
    seconds: float

    @property
    def track(self) -> Track:
        return self.tracked.track

    @property
    def segment(self) -> Segment:
        return min(self.track.observations), max(self.track.observations)

    @functools.cached_property
    def engines(self) -> pipeline.Engines:
        engines = pipeline.engines_for(self.identity, self.settings)
        return replace(engines, swapper=RealFrames()) if self.mode == SELF else engines

    @functools.cached_property
    def tau(self) -> float:
        tau = self.settings.tau or self.track.encoder.tau
        return 1 - _SELF_ROOM * (1 - tau) if self.mode == SELF else tau

    @property
    def stock(self) -> Mint:
        """Two anchors and one synthesis, without texture, scored for identity."""
        return self._timed_stock[0]

    @property
    def stock_seconds(self) -> float:
        return self._timed_stock[1]

    def synthesized(self, window: int) -> Mint:
        """Without scores."""
        mint = steps.anchor(self.tracked, self.identity, self.engines.swapper, window, self.settings.seed)
        return steps.synthesize(mint, self.engines.synthesizer)

    def scored(self, mint: Mint) -> Mint:
        referee = self._referee(mint)
        mint = replace(mint, recipe=replace(mint.recipe, referees={referee.channel: referee}))
        return mint.with_scores(sorted(mint.patches), [referee], silent)

    def _referee(self, mint: Mint) -> Referee:
        if self.mode == SELF:
            return self._true_faces
        return steps.identity_referee(mint, self.tau, further=self.engines.further)

    @functools.cached_property
    def _true_faces(self) -> TrueFaceReferee:
        return TrueFaceReferee(true_faces(self.track), self.tau)

    @functools.cached_property
    def _timed_stock(self) -> tuple[Mint, float]:
        _ = self.engines, self.mode == SELF and self._true_faces  # Neither is part of a mint's cost.
        now = clock(self.track.device)
        began = now()
        return self.scored(self.synthesized(self.settings.window)), now() - began


def clock(device: str) -> Callable[[], float]:
    """Processor time on a CPU, which other programs disturb less. A GPU's time only shows on the wall."""
    return time.process_time if device == "cpu" else time.perf_counter


def cases_of(footage: gate.Footage, identities: Iterable[Identity], settings: Settings) -> list[Case]:
    """Both cases of one clip, which is tracked once. B is the first of `identities` who looks unlike its subject."""
    tracker = registry.tracker(settings.encoder, settings.device, settings.finder, settings.masks)
    now = clock(registry.usable(settings.device))
    began = now()
    tracked = steps.track(footage, tracker, "largest")
    track, seconds = tracked.track, now() - began
    frames = frames_of(max(track.segments(settings.window), key=lambda segment: segment[1] - segment[0]))
    if len(frames) < SHORTEST:
        raise InputError(f"its longest tracked shot has {len(frames)} frames, and an experiment needs {SHORTEST}")
    shot = replace(track, observations={frame: track.observations[frame] for frame in frames}, exposures={})
    # Look-alikes are passed over while there is anyone else, since they would leave the swap little to change.
    other, likeness = None, np.inf
    for one in identities:
        if (alike := float(one.embedding(track.recognizer) @ track.embedding)) < likeness:
            other, likeness = one, alike
        if likeness < track.recognizer.same_person:
            break
    assert other
    with tempfile.TemporaryDirectory(prefix="aia-") as folder:
        Image.fromarray(most_frontal(shot)).save(photo := Path(folder, "self.png"))
        own = gate.load_identity([photo], footage.consent.statement)
    tracked, seconds = replace(tracked, track=shot), seconds * len(frames) / track.length
    name = footage.clip.path.name
    return [Case(name, mode, tracked, who, settings, seconds) for mode, who in ((ACROSS, other), (SELF, own))]

"""The protocols that the steps and the loop work through. The encoder's is in `encoder`."""

import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from aia_core.media.clip import Clip
from aia_core.runtime.assets import Asset
from aia_core.runtime.progress import Progress
from aia_core.types.identity import Identity
from aia_core.types.patch import Patch
from aia_core.types.subject import Subject
from aia_core.types.track import Track


class Tracker(Protocol):
    def track(self, clip: Clip, subject: Subject, progress: Progress) -> Track:
        """Follow the subject, or raise SubjectNeededError if it is not clear who that is."""


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def models(self) -> tuple[Asset, ...]: ...


class Swapper(Engine, Protocol):
    """The paper's IFS. Subclass it and write `swap`; the rest has defaults."""

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch: ...

    def swap_all(self, track: Track, identity: Identity, frames: Sequence[int]) -> Iterator[Patch]:
        return (self.swap(track, identity, frame) for frame in frames)

    @property
    def drivers(self) -> tuple[str, ...]:
        """The names of the encoders that it is driven by or fitted against."""
        return ()

    @property
    def batched(self) -> bool:
        """Whether anchors are cheap and thread-safe, so that the loop may make some before it knows it needs them."""
        return False

    @property
    def region(self) -> str:
        """What an anchor replaces: the `face` or the whole `head`."""
        return "face"

    @property
    def keyframes(self) -> Mapping[int, Patch]:
        """The anchors that an artist has supplied."""
        return {}

    @property
    def remarks(self) -> Mapping[int, str]:
        """By keyframe, a sentence on what could not be taken from it."""
        return {}

    @property
    def automatic(self) -> "Swapper | None":
        """What makes the anchors that are not `keyframes`. None if they are warped from those."""
        return self

    def prepare(self, track: Track, progress: Progress) -> Track:
        """The track as this swapper needs it."""
        return track

    def adapt(self, synthesizer: "Synthesizer") -> "Synthesizer":
        """The synthesizer in the form that can carry this swapper's anchors."""
        return synthesizer


class Synthesizer(Engine, Protocol):
    """The paper's IVS. Subclass it and write `synthesize`; the rest has defaults."""

    def synthesize(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Iterator[Patch]:
        """A patch for each of `frames`, in order. All frames and anchors are of one segment, and none is both.

        The anchors are in the order in which they were added.
        """

    @property
    def settings(self) -> Mapping[str, Any]:
        """What the certificate records of it."""
        return {}

    @property
    def drivers(self) -> tuple[str, ...]:
        """As for a swapper."""
        return ()

    @property
    def framewise(self) -> bool:
        """Whether it makes each frame by itself and keeps to `Patch.reach`, so that the loop can ask for few."""
        return False

    def reach_of(self, anchor: Patch, replaced: Patch) -> int:
        """If `framewise`: over how many frames a new anchor is faded out, given what its frame showed until now."""
        return sys.maxsize

    def anchor_swapper(self, chosen: Swapper) -> Swapper:
        """What makes its anchors, given the swapper that the user chose."""
        return chosen


class TexturePass(Protocol):
    """A texture pass. Its result for a frame depends on that frame alone, so a span can be done again.

    Several batches are restored at once, on different threads.
    """

    @property
    def name(self) -> str: ...

    def restore(self, track: Track, patches: Sequence[Patch], seed: int) -> list[Patch]:
        """Work on one of `track.batches`."""


@dataclass(frozen=True)
class Score:
    """
    Attributes:
        margin: How far inside its limit the frame is; below 0 it fails. The loop anchors the lowest.
        fault: What is wrong, in words that follow "frames 3 to 5", if it fails.
        notes: Other measurements, for the certificate.
    """

    value: float
    margin: float
    fault: str = ""
    notes: Mapping[str, float] = field(default_factory=dict)


class Referee(Protocol):
    """Scores frames on one channel. Subclass it for the default."""

    @property
    def channel(self) -> str: ...

    @property
    def reach(self) -> int:
        """How many frames on each side of a frame its score depends on."""

    @property
    def anchors_only(self) -> bool:
        """Whether it scores anchors and no other frames."""
        return False

    def score(
        self, track: Track, patches: Mapping[int, Patch], anchors: Collection[int], frames: Sequence[int]
    ) -> Iterator[tuple[int, Score]]:
        """Score those of `frames` that this referee has a score for."""

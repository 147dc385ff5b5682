"""The protocols that the steps and the loop work through. The encoder's is in `faces.encoder`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from aia_core.media.clip import Clip
from aia_core.runtime.assets import Asset
from aia_core.runtime.progress import Progress
from aia_core.types.identity import Identity
from aia_core.types.patch import Patch
from aia_core.types.track import Track


class Tracker(Protocol):
    def track(self, clip: Clip, subject: str | Path, progress: Progress) -> Track:
        """Follow the subject: largest, left, right, or the person in a photo."""


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def models(self) -> tuple[Asset, ...]: ...


class Swapper(Engine, Protocol):
    """The paper's IFS."""

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch: ...


@runtime_checkable
class Quick(Protocol):
    """A swapper whose anchors cost so little that the loop may make some before it knows that it needs them."""

    def swap_all(self, track: Track, identity: Identity, frames: Sequence[int]) -> Iterator[Patch]: ...


class Synthesizer(Engine, Protocol):
    """The paper's IVS."""

    def synthesize(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Iterator[Patch]:
        """A patch for each of `frames`, in order. All frames and anchors are of one segment, and none is both.

        The anchors are in the order in which they were added.
        """


@runtime_checkable
class Framewise(Protocol):
    """A synthesizer that makes each frame by itself and keeps to `Patch.reach`, so that the loop can ask for few."""

    def reach_of(self, anchor: Patch, replaced: Patch) -> int:
        """How far a new anchor has to be carried, given what its frame showed until now."""


class TexturePass(Protocol):
    """A texture pass. Its result for a frame depends on that frame alone, so a span can be done again.

    Several batches are finished at once, on different threads.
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
    @property
    def channel(self) -> str: ...

    @property
    def reach(self) -> int:
        """How many frames on each side of a frame its score depends on."""

    def score(
        self, track: Track, patches: Mapping[int, Patch], anchors: Collection[int], frames: Sequence[int]
    ) -> Iterator[tuple[int, Score]]:
        """Score those of `frames` that this referee has a score for."""

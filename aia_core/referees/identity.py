"""Equation 1: s_t = cos(E(crop(f_t)), e_B), against B's real photo."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from aia_core.ops.arrays import Bytes, Floats
from aia_core.referees.margins import identity_margin
from aia_core.runtime.executor import flat_map
from aia_core.types.encoder import Encoder, chip, mean_embedding
from aia_core.types.engines import Referee, Score
from aia_core.types.patch import Patch, interleaved
from aia_core.types.track import Track

_BATCH, _FEWEST = 16, 4  # With fewer, reading the weights takes longer than using them.
_SAVING_SHARE, _SAVING_LEAST = 0.15, 0.025  # Of the room above an encoder's τ; and as a cosine.
_SAMPLES = 24  # Frames that A's embedding is taken from.


@dataclass(frozen=True)
class IdentityReferee(Referee):
    """A frame fails below τ, and also when it is closer to A (`source`) than to B (`target`).

    It must pass each of `further` too. Their scores and those of `held_out` are in the notes, by encoder.
    `resemblance` is the real A's likeness to the real B, by the track's recognizer.
    """

    encoder: Encoder
    target: Floats
    source: Floats
    tau: float
    channel: str = "identity"
    reach: int = 0
    further: tuple["IdentityReferee", ...] = ()
    held_out: "IdentityReferee | None" = None
    resemblance: float = 0.0

    @property
    def judges(self) -> list[str]:
        """The names of the encoders in the verdict."""
        return [referee.encoder.name for referee in (self, *self.further)]

    @property
    def others(self) -> tuple["IdentityReferee", ...]:
        return (*self.further, self.held_out) if self.held_out else self.further

    @property
    def saving_cost(self) -> float:
        """More than marking and encoding have been seen to take from a frame's margin."""
        rooms = [1 - judge.encoder.tau for judge in (self, *self.further)]
        return max(max(_SAVING_SHARE * room, _SAVING_LEAST) * rooms[0] / room for room in rooms)

    def score(
        self, track: Track, patches: Mapping[int, Patch], anchors: Collection[int], frames: Sequence[int]
    ) -> Iterator[tuple[int, Score]]:
        size = min(_BATCH, max((len(frames) + 1) // 2, _FEWEST))  # A short run still keeps two cores busy.

        def scored(first: int) -> Iterator[tuple[int, Score]]:
            batch = [patches[frame] for frame in frames[first : first + size]]
            faces = [(patch.rgb, patch.box.local(patch.mesh)) for patch in batch]
            for patch, *scores in zip(batch, *(judge._scores(faces) for judge in (self, *self.others)), strict=True):
                yield patch.frame, self._agreed(*scores)

        return flat_map(scored, range(0, len(frames), size), track.device)

    def _scores(self, faces: list[tuple[Bytes, Floats]]) -> list[Score]:
        seen = self.encoder.embed([chip(self.encoder, rgb, mesh) for rgb, mesh in faces])
        return [self._score(float(b), float(a)) for b, a in zip(seen @ self.target, seen @ self.source, strict=True)]

    def _score(self, to_b: float, to_a: float) -> Score:
        fault = "closer to the clip's own face than to the photo" if to_b < to_a else f"identity below τ = {self.tau:g}"
        return Score(to_b, float(identity_margin(to_b, to_a, self.tau)), fault, {"source": to_a})

    def _agreed(self, own: Score, *others: Score) -> Score:
        """This encoder's value, with the margin and the fault of whichever judge is least content."""
        margin, fault, notes = own.margin, own.fault, dict(own.notes)
        for other, score in zip(self.others, others, strict=True):
            name = other.encoder.name
            notes |= {name: score.value, f"{name} source": score.notes["source"]}
            # Cosines of two encoders have different scales. The room above each one's own τ is the common unit.
            scaled = score.margin * (1 - self.encoder.tau) / (1 - other.encoder.tau)
            if other is not self.held_out and scaled < margin:
                margin, fault = scaled, f"{score.fault}, by {name}"
        return Score(own.value, margin, fault, notes)


def source_embedding(track: Track, encoder: Encoder) -> Floats:
    """A's embedding by any encoder."""
    if encoder == track.recognizer:
        return track.embedding
    observations = list(track.observations.values())[:: 1 + len(track.observations) // _SAMPLES]
    chips = [chip(encoder, interleaved(seen.plate.read()), seen.box.local(seen.mesh)) for seen in observations]
    return mean_embedding(encoder.embed(chips))

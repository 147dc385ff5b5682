"""An artist's own picture as an anchor."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from aia_core.edits.foreign import face_from, fitted, left_out, shape_offsets_in
from aia_core.errors import InputError
from aia_core.gate import check_consent
from aia_core.ops.arrays import Bytes
from aia_core.provenance import screen
from aia_core.runtime.assets import Asset
from aia_core.runtime.progress import Progress, silent
from aia_core.synthesizers.warp import WarpSynthesizer
from aia_core.types.engines import Swapper
from aia_core.types.identity import Identity
from aia_core.types.mint import Mint, frames_of
from aia_core.types.patch import Patch
from aia_core.types.track import Observation, Track


@dataclass(frozen=True)
class Painted(Swapper):
    """A swapper that has some frames ready. It asks `other` for the rest, or with none, warps them from those."""

    painted: Mapping[int, Patch]
    other: Swapper | None
    draft_drivers: tuple[str, ...] = ()  # The painter may have started from the first swapper's draft.
    notes: Mapping[int, str] = field(default_factory=dict)

    @property
    def keyframes(self) -> Mapping[int, Patch]:
        return self.painted

    @property
    def automatic(self) -> Swapper | None:
        return self.other

    @property
    def name(self) -> str:
        frames = ", ".join(map(str, sorted(self.keyframes)))
        return f"{self.other.name + ' and ' if self.other else ''}painted ({frames})"

    @property
    def models(self) -> tuple[Asset, ...]:
        return self.other.models if self.other else ()

    @property
    def drivers(self) -> tuple[str, ...]:
        return self.draft_drivers

    @property
    def remarks(self) -> Mapping[int, str]:
        return self.notes

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch:
        if frame in self.keyframes:
            return self.keyframes[frame]
        if self.other:
            return self.other.swap(track, identity, frame)
        return next(WarpSynthesizer().synthesize(track, self.keyframes, [frame]))


def observation_at(track: Track, frame: int) -> Observation:
    if not 0 <= frame < track.length:
        raise InputError(f"frame is {frame}, but the clip has frames 0 to {track.length - 1}")
    if frame not in track.observations:
        raise InputError(f"frame {frame} cannot be an anchor, because the subject is not tracked in it")
    return track.observations[frame]


def set_anchor(mint: Mint, frame: int, rgb: Bytes, *, carry: bool = False, progress: Progress = silent) -> Mint:
    """With the whole frame `rgb`, (H, W, 3), as the anchor at `frame`, and the recipe so far replayed around it.

    With `carry`, the other anchors are made from the painted ones too, and so are those that the loop adds.
    """
    check_consent(mint)
    if mint.recipe.swapper.region != "face":
        raise InputError("a painted anchor holds only the face; use it with another swapper than head")
    seen, about = observation_at(mint.track, frame), f"the picture for frame {frame}"
    screen.check_picture(rgb, about)
    rgb = fitted(rgb, mint.track.size, about)
    offsets = shape_offsets_in(seen, rgb)
    if offsets is None:
        raise InputError(f"{about} has no face where the subject's is; paint on that very frame")
    earlier = mint.recipe.swapper
    keyframes = {**earlier.keyframes, frame: face_from(mint.track, frame, rgb, offsets)}
    notes = {other: words for other, words in earlier.remarks.items() if other != frame}
    real = next(replace(mint.track.clip, start=mint.track.clip.start + frame, length=1).frames())
    if box := left_out(keyframes[frame], rgb, real):
        notes[frame] = (
            f"Paint outside the face in frame {frame} was left out, within {box.width}×{box.height} pixels at"
            f" {box.x}, {box.y}. An anchor holds only the face, and nothing that is in front of it."
        )
    swapper = Painted(keyframes, None if carry else earlier.automatic, earlier.drivers, notes)
    anchors = [frame] if swapper.other else sorted({frame, *mint.anchors})
    mint = replace(mint, recipe=replace(mint.recipe, swapper=swapper), exits={}).with_anchors(anchors, progress)
    frames = anchors
    if mint.recipe.synthesizer:
        frames = sorted({*anchors, *(between for anchor in anchors for between in _beside(mint, anchor))})
        mint = mint.with_synthesized(frames, progress)
    return mint.with_texture(frames, mint.recipe.texture_passes, progress).with_scores(
        frames, mint.recipe.referees.values(), progress
    )


def _beside(mint: Mint, anchor: int) -> range:
    """The frames between an anchor's neighbours. One that two segments share has a neighbour in each."""
    near = [a for segment in mint.segments if anchor in frames_of(segment) for a in mint.anchors_in(segment)]
    first = max((a for a in near if a < anchor), default=anchor)
    return range(first + 1, min((a for a in near if a > anchor), default=anchor))

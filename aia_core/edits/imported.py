"""Another tool's swap as a mint, so that the texture passes can repair it and the referees can judge it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from aia_core import steps
from aia_core.edits.foreign import changes_from, fitted, shape_offsets_in
from aia_core.edits.scene import shows_same_scene
from aia_core.errors import InputError
from aia_core.media.clip import Clip
from aia_core.provenance import screen
from aia_core.runtime.assets import Asset
from aia_core.runtime.progress import Progress, counted, silent
from aia_core.settings import DEFAULTS
from aia_core.types.engines import Swapper, Synthesizer
from aia_core.types.identity import Identity
from aia_core.types.mint import Mint
from aia_core.types.patch import Patch
from aia_core.types.track import Track


@dataclass(frozen=True)
class Imported(Swapper, Synthesizer):
    """Both swapper and synthesizer, with every frame ready."""

    patches: Mapping[int, Patch]
    name: str = "imported"
    models: tuple[Asset, ...] = ()

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch:
        return self.patches[frame]

    def synthesize(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Iterator[Patch]:
        return (self.patches[frame] for frame in frames)


def mint_from_frames(
    tracked: steps.Tracked, identity: Identity, swap: Clip, seed: int = DEFAULTS.seed, progress: Progress = silent
) -> Mint:
    """`swap` is of the clip as it was trimmed, or of its whole file. Only the subject's face is taken from it."""
    track, clip = tracked.track, tracked.track.clip
    if swap.length not in (track.length, clip.facts.length):
        raise InputError(f"the swap has {swap.length} frames and the clip has {track.length}; they must match")
    screen.check_clip(swap, progress)
    skipped = 0 if swap.length == track.length else clip.start
    frames = itertools.islice(swap.frames(), skipped, skipped + track.length)
    patches = {}
    pairs = zip(frames, clip.frames(), strict=False)
    for frame, (rgb, real) in enumerate(counted(pairs, "Importing", track.length, progress)):
        if seen := track.observations.get(frame):
            rgb = fitted(rgb, track.size, "the swap")
            if not shows_same_scene(rgb, real, seen.mesh):
                raise InputError(
                    f"frame {frame} of the swap shows another scene than the clip, even away from the face; "
                    "give a swap that was made from this clip, with the same framing and the same first frame"
                )
            offsets = shape_offsets_in(seen, rgb)
            # A frame in which the other tool broke the face is kept, for the referees to fail.
            offsets = np.zeros_like(seen.mesh) if offsets is None else offsets
            patches[frame] = changes_from(track, frame, rgb, offsets)
    if lacking := track.observations.keys() - patches.keys():
        raise InputError(f"the swap cannot be decoded from frame {min(lacking)} on")
    engine = Imported(patches)
    return steps.synthesize(steps.anchor(tracked, identity, engine, seed=seed, progress=progress), engine, progress)

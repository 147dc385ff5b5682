"""Real footage for the IVS: each clip through the gate, tracked, and framed as the engine frames it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from aia_core import gate, registry, steps
from aia_core.errors import InputError
from aia_core.factory.cells import printable
from aia_core.provenance.consent import Consent, Statement
from aia_core.render.skeleton import draw_pose
from aia_core.runtime.progress import Progress, counted
from aia_core.runtime.spill import Spilled
from aia_core.settings import DEFAULTS
from aia_core.synthesizers.wan.view import views
from aia_core.training.windows import SHORTEST
from aia_core.types.track import runs

_LITTER = (".txt", ".tsv", ".csv", ".md", ".json", ".db", ".ini")


@dataclass(frozen=True)
class Shot:
    """Each of `frames` is (2, 3, H, W): the picture and its pose."""

    frames: Sequence[Spilled]
    consent: Consent

    def read(self, part: slice) -> tuple[Tensor, Tensor]:
        both = torch.from_numpy(np.stack([frame.read() for frame in self.frames[part]]))
        return both[:, 0], both[:, 1]


def media_in(folder: Path) -> list[Path]:
    """Everything but hidden files and notes."""
    return [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() not in _LITTER]


def shots_of(tracked: steps.Tracked, framing: str, crop: int) -> Iterator[Shot]:
    track, frames = tracked.track, {}
    framed = views(track, framing, crop)
    for frame, rgb in zip(range(max(framed) + 1), track.clip.frames(), strict=False):
        if view := framed.get(frame):
            pose = draw_pose(track.observations[frame].mesh, None, view.corner, view.scale, view.size)
            frames[frame] = Spilled(np.stack([view.cut(rgb), pose]).transpose(0, 3, 1, 2))
    for run in runs(frames, track.shots):
        if len(run) >= SHORTEST:
            yield Shot([frames[frame] for frame in run], tracked.consent)


def shots_in(
    folder: Path, consent: Statement, framing: str, crop: int, progress: Progress, say: Callable[[str], object]
) -> list[Shot]:
    """A clip that cannot be used is named and left out. One that the screen refuses stops everything."""
    files, shots, tracker = media_in(folder), list[Shot](), registry.tracker(DEFAULTS.encoder, DEFAULTS.device)
    for file in counted(files, "Reading clips", len(files), progress):
        try:
            own = list(shots_of(steps.track(gate.load_clip(file, consent), tracker, "largest"), framing, crop))
            if not own:
                raise InputError(f"{file} has no tracked shot of {SHORTEST} frames")
            shots += own
        except InputError as error:
            say(printable(f"left out: {error}"))
    if not shots:
        raise InputError(f"{folder} holds no clip with a face that can be followed for {SHORTEST} frames")
    return shots

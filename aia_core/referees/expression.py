"""The expression channel: the minted face must do what the real one does."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from aia_core.referees.margins import ceiling_margin
from aia_core.runtime.executor import parallel_map
from aia_core.tracking.landmarker import read_face
from aia_core.types.engines import Referee, Score
from aia_core.types.expression import ACTIONS
from aia_core.types.patch import Patch
from aia_core.types.track import Track


@dataclass(frozen=True)
class ExpressionReferee(Referee):
    """A frame's score is its largest error in any of five actions, each from 0 to 1. docs/tuning.md has the limit."""

    limit: float = 0.4
    channel: str = "expression"
    reach: int = 0

    def score(
        self, track: Track, patches: Mapping[int, Patch], anchors: Collection[int], frames: Sequence[int]
    ) -> Iterator[tuple[int, Score]]:
        def scored(frame: int) -> tuple[int, Score]:
            patch, real = patches[frame], track.observations[frame].expression
            errors = np.abs(read_face(patch.rgb, patch.box.local(patch.mesh))[1].actions - real.actions)
            notes = dict(zip(ACTIONS, errors.tolist(), strict=True))
            action = max(notes, key=notes.__getitem__)
            fault = f"the expression differs from the real face's ({action})"
            return frame, Score(notes[action], ceiling_margin(notes[action], self.limit), fault, notes)

        return parallel_map(scored, frames, "cpu")

"""The head swap as the loop's swapper."""

import numpy as np
import pytest

from aia_core import gate, pipeline, registry, steps
from aia_core.edits.painted import set_anchor
from aia_core.errors import InputError
from aia_core.settings import Settings
from aia_core.types.patch import interleaved


def test_every_frame_gets_the_whole_head(sample_clip, identity, consent):
    tracked = steps.track(gate.load_clip(sample_clip, consent, frames=3), registry.tracker("dlib", "cpu"))
    mint = pipeline.make(tracked, identity, Settings(swapper="head"))
    assert sorted(mint.patches) == [0, 1, 2] and 1 not in mint.anchors
    for frame, patch in mint.patches.items():
        plate = interleaved(mint.track.observations[frame].plate.read())
        hair = slice(15 - patch.box.y, 35 - patch.box.y), slice(150 - patch.box.x, 200 - patch.box.x)
        assert patch.matte[hair].min() == 255 and np.abs(patch.rgb[hair].astype(int) - plate[hair]).mean() > 30
        assert np.array_equal(patch.rgb[patch.matte == 0], plate[patch.matte == 0])
        assert mint.scores["identity"][frame].margin > 0
    with pytest.raises(InputError, match="holds only the face"):
        set_anchor(mint, 1, plate)


def test_an_engine_that_makes_only_faces_is_refused():
    with pytest.raises(InputError, match="makes only the face"):
        Settings(swapper="head", engine="wan")

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aia_core.synthesizers.blending import blend_weights


@given(st.dictionaries(st.integers(1, 39), st.none() | st.integers(1, 12), min_size=1, max_size=6))
def test_an_anchor_changes_nothing_beyond_its_reach_or_its_neighbours(reaches):
    anchors = {frame: SimpleNamespace(reach=reach) for frame, reach in {0: None, 40: None, **reaches}.items()}
    *earlier, last = anchors
    before, after = (blend_weights({a: anchors[a] for a in some}, range(41)) for some in (earlier, anchors))
    reach = anchors[last].reach or 40
    first, end = (
        max(last - reach, *(a for a in earlier if a < last)),
        min(last + reach, *(a for a in earlier if a > last)),
    )
    assert [frame for frame in range(41) if before[frame] != pytest.approx(after[frame])] == list(range(first + 1, end))
    assert all(after[a] == {a: 1} for a in anchors) and all(sum(m.values()) == pytest.approx(1) for m in after.values())


@given(st.lists(st.integers(0, 40), min_size=1, max_size=6, unique=True))
def test_anchors_without_a_reach_are_plainly_interpolated_in_any_order(anchors):
    mixed = blend_weights(dict.fromkeys(anchors, SimpleNamespace(reach=None)), range(41))
    for anchor in anchors:
        tent = np.interp(range(41), sorted(anchors), [other == anchor for other in sorted(anchors)])
        assert [mixed[frame].get(anchor, 0) for frame in range(41)] == pytest.approx(tent)

import torch
from hypothesis import given
from hypothesis import strategies as st

from aia_core.head.matting import distance_to, grown
from aia_core.ops.filters import smoothstep


@given(st.integers(0, 999), st.floats(-6, 6), st.floats(0.5, 6))
def test_a_grown_mask_follows_the_signed_distance_on_both_sides(seed, by, feather):
    cells = torch.rand(1, 1, 4, 4, generator=torch.Generator().manual_seed(seed))
    mask = cells.repeat_interleave(9, 2).repeat_interleave(9, 3)
    assert torch.allclose(grown(mask, by, feather), smoothstep(distance_to(mask), by + feather, by), atol=1e-5)

import cv2
import numpy as np
import pytest
from footage import plate

from aia_core.masks.mattes import with_masks
from aia_core.swappers.mesh import MeshSwapper
from aia_core.synthesizers.warp import WarpSynthesizer


@pytest.mark.parametrize("anchors", [(0, 15), (8,), (2, 5, 9)])
def test_any_set_of_anchors_carries_the_swap(tracked, identity, anchors):
    track, swap = tracked.track, MeshSwapper().swap
    made = WarpSynthesizer().synthesize(track, {frame: swap(track, identity, frame) for frame in anchors}, [1, 7, 14])
    for patch in made:
        direct = swap(track, identity, patch.frame).rgb.astype(int)
        assert np.abs(patch.rgb - direct).mean() < 0.25 * np.abs(plate(track, patch.frame) - direct).mean()
        assert np.array_equal(patch.rgb[patch.matte == 0], plate(track, patch.frame)[patch.matte == 0])


def test_an_anchor_beside_an_object_is_carried_without_a_jump(tracked, identity):
    mask, (x, y) = np.zeros((350, 350), np.uint8), tracked.track.observations[4].mesh[168, :2].astype(int)
    mask[y - 2 : y + 2, x - 50 : x + 50] = 255
    track = with_masks(tracked.track, [mask], paint=False)
    anchor = MeshSwapper().swap(track, identity, 4)
    (again,) = WarpSynthesizer().synthesize(track, {4: anchor}, [4])
    assert np.abs(again.mesh - anchor.mesh).max() < 0.01
    assert np.average(np.abs(again.rgb - anchor.rgb.astype(int)).mean(2), weights=anchor.face) < 0.5


def test_a_near_copy_reaches_a_few_frames_and_a_new_look_the_whole_span(minted):
    reach_of, patch = WarpSynthesizer().reach_of, minted.patches[8]
    assert reach_of(next(WarpSynthesizer().synthesize(minted.track, minted.anchors, [8])), patch) < 16
    assert reach_of(patch.showing(cv2.add(patch.rgb, (10, 10, 10, 0))), patch) > 80


def test_a_mark_painted_on_an_anchor_travels_with_the_skin(minted):
    def cheek(patch):
        return tuple(patch.box.local(patch.mesh)[280, :2].astype(int).tolist())

    anchor = minted.anchors[0]
    painted = anchor.showing(cv2.circle(anchor.rgb, cheek(anchor), 6, (0, 200, 0), -1))
    (later,) = WarpSynthesizer().synthesize(minted.track, {0: painted}, [15])
    red, green, _ = later.rgb[cheek(later)[::-1]]
    assert green > 150 and red < 60

from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import changed_pixels, drawn_glasses, plate, sample_frames, tracked_frames

from aia_core.errors import InputError
from aia_core.masks import hands
from aia_core.masks.face_region import face_region
from aia_core.masks.mattes import with_masks
from aia_core.swappers.mesh import MeshSwapper
from aia_core.tracking.tracker import _in_plain_view
from aia_core.tracking.view import covered


def swapped_behind(folder, identity, layers, colour):
    """The track of the sample with things drawn over it, and what a swap of its third frame changes."""
    frames = [
        np.where(layer[..., None], np.uint8(colour), rgb) for layer, rgb in zip(layers, sample_frames(), strict=False)
    ]
    track = tracked_frames(folder, frames).track
    return track, changed_pixels(track, MeshSwapper().swap(track, identity, 2))


@pytest.mark.parametrize(("colour", "speed"), [((25, 25, 30), 0), ((40, 90, 200), 25), (None, 0)])
def test_an_object_in_front_of_the_cheek_keeps_its_pixels(tmp_path, tracked, identity, colour, speed):
    x, y = tracked.track.observations[2].mesh[425, :2].astype(int).tolist()
    places = (x + speed * (2 - frame) for frame in range(3))
    layers = [cv2.line(np.zeros((350, 350), np.uint8), (at, y), (at + 40, y + 90), 1, 40) for at in places]
    _, changed = swapped_behind(tmp_path, identity, layers, colour or sample_frames()[2][y - 10, x])
    assert changed[layers[2] > 0].mean() < 0.03 and changed.sum() > 8000


def test_a_caption_keeps_its_pixels_and_the_face_is_swapped_between_its_letters(tmp_path, identity):
    words = cv2.putText(np.zeros((350, 350), np.uint8), "Leaves at nine", (70, 170), cv2.FONT_HERSHEY_SIMPLEX, 1, 1, 2)
    _, changed = swapped_behind(tmp_path, identity, [words] * 3, (255, 255, 255))
    assert changed[words > 0].mean() < 0.03 and changed[152:170, 130:210].mean() > 0.15


def test_a_bare_face_is_not_held_out_or_doubted(tracked):
    assert all(covered(seen) < 0.02 and seen.doubt < 0.01 for seen in tracked.track.observations.values())


def test_a_hand_is_cut_along_its_own_edge_though_its_joints_are_misplaced(tracked):
    seen = tracked.track.observations[0]
    mesh, rgb = seen.box.local(seen.mesh), plate(tracked.track, 0)
    wrist = np.add(mesh[152, :2], (20, 60))
    joints = np.array([wrist, *(np.add(wrist, (15 * f - 35, -60 - 18 * j)) for f in range(5) for j in range(4))])
    hand = np.zeros(rgb.shape[:2], np.uint8)
    cv2.polylines(hand, [np.int32([wrist, *finger]) for finger in joints[1:].reshape(5, 4, 2)], False, 255, 14)
    rgb[hand > 0] = (175, 135, 105)
    region, joints = face_region(rgb, mesh), [np.add(joints, (2, -2))]
    found, true = hands.outlined(region, joints, 0 * region.inset), region.shrunk(hand) > 127
    beside = ~true & (region.inset > 0)
    assert found[true & (region.inset > 0)].mean() > 0.97
    assert found[beside].sum() < 0.4 * hands.roughly(region, joints)[beside].sum()


def test_a_s_shape_is_not_taken_from_frames_in_which_the_face_is_covered(tracked):
    mask = np.zeros((350, 350), np.uint8)
    mask[:, :170] = 255
    hidden = with_masks(tracked.track, [mask * (frame > 2) for frame in range(16)], paint=False).observations
    assert np.array_equal(_in_plain_view(list(hidden.values())), [hidden[frame].mesh for frame in range(3)])


def test_glasses_stay_whole_across_the_brows(tmp_path, tracked, identity):
    rims = [drawn_glasses(tracked.track.observations[frame].mesh, (350, 350)) for frame in range(3)]
    track, changed = swapped_behind(tmp_path, identity, rims, (90, 60, 40))
    assert changed[rims[2] > 0].mean() < 0.15 and changed.sum() > 8000
    assert covered(track.observations[2]) < 0.2


def test_an_artist_s_mask_settles_a_doubt_in_its_own_frame(tracked):
    seen, mask = tracked.track.observations, np.zeros((350, 350), np.uint8)
    mask[:, :170] = 255
    doubted = replace(tracked.track, observations={frame: replace(seen[frame], doubt=0.5) for frame in seen})
    settled = with_masks(doubted, [mask * (frame == 1) for frame in range(16)], paint=False).observations
    assert [frame for frame in settled if not settled[frame].doubt] == [1]


def test_a_mask_cuts_from_the_matte_and_adds_to_it(tracked, identity):
    mask = np.zeros((350, 350), np.uint8)
    mask[:, :170] = 255
    cut = with_masks(tracked.track, [mask], paint=False)
    assert not changed_pixels(cut, MeshSwapper().swap(cut, identity, 5))[:, :170].any()
    restored = with_masks(cut, [mask] * 16, paint=True)
    assert changed_pixels(restored, MeshSwapper().swap(restored, identity, 5))[:, :170].sum() > 3000
    with pytest.raises(InputError, match="2 masks for 16 frames"):
        with_masks(cut, [mask] * 2, paint=True)

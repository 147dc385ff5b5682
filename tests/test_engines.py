"""The mesh swapper, the warp synthesizer and the identity and pulse referees, on real weights."""

from dataclasses import replace

import cv2
import dlib
import numpy as np
import pytest
from footage import sample_frames, sample_portrait, scaled, tracked_frames
from PIL import Image

from aia_core import assets, gate, steps
from aia_core.errors import InputError
from aia_core.faces import landmarks
from aia_core.faces.iris import iris_colour, iris_in_photo, with_irises
from aia_core.faces.mattes import with_masks
from aia_core.faces.patch import interleaved
from aia_core.faces.shape import reshaping
from aia_core.faces.stage import stage
from aia_core.faces.tracker import _in_plain_view
from aia_core.fetch import fetch
from aia_core.pixels.convert import from_bytes
from aia_core.referees.dlib_resnet import DlibEncoder
from aia_core.referees.pulse import PulseReferee
from aia_core.swap.mesh import MeshSwapper
from aia_core.synth.warp import WarpSynthesizer


def plate(track, frame):
    return interleaved(track.sightings[frame].plate.read())


def changed_pixels(track, patch):
    """(H, W) over the whole frame."""
    changed, (in_frame, in_box) = np.zeros(track.size[::-1], bool), patch.box.shared(*track.size)
    changed[in_frame] = (patch.rgb != plate(track, patch.frame)).any(2)[in_box]
    return changed


def test_the_encoder_equals_dlib():
    chips = [scaled(rgb, 150) for rgb in (sample_portrait(), *sample_frames()[:2])]
    oracle = dlib.face_recognition_model_v1(str(fetch(assets.DLIB_RESNET)))
    assert np.abs(DlibEncoder().describe(chips) - [oracle.compute_face_descriptor(chip) for chip in chips]).max() < 1e-4


def test_every_minted_frame_is_b_and_not_a(minted):
    assert all(score.margin > 0 for score in minted.scores["identity"].values())


def test_an_unswapped_frame_fails_even_at_a_tau_of_zero(minted):
    real = {3: replace(minted.patches[3].showing(plate(minted.track, 3)), mesh=minted.track.sightings[3].mesh)}
    ((_, score),) = steps.identity_referee(minted, 0.0).judge(minted.track, real, (), [3])
    assert score.margin < 0 and "closer to the clip" in score.fault


@pytest.mark.parametrize("anchors", [(0, 15), (8,), (2, 5, 9)])
def test_any_set_of_anchors_carries_the_swap(tracked, identity, anchors):
    track, swap = tracked.track, MeshSwapper().swap
    made = WarpSynthesizer().synthesize(track, {frame: swap(track, identity, frame) for frame in anchors}, [1, 7, 14])
    for patch in made:
        direct = swap(track, identity, patch.frame).rgb.astype(int)
        assert np.abs(patch.rgb - direct).mean() < 0.25 * np.abs(plate(track, patch.frame) - direct).mean()
        assert np.array_equal(patch.rgb[patch.matte == 0], plate(track, patch.frame)[patch.matte == 0])


def test_an_anchor_beside_an_object_is_carried_without_a_jump(tracked, identity):
    mask, (x, y) = np.zeros((350, 350), np.uint8), tracked.track.sightings[4].mesh[168, :2].astype(int)
    mask[y - 2 : y + 2, x - 50 : x + 50] = 255
    track = with_masks(tracked.track, [mask], paint=False)
    anchor = MeshSwapper().swap(track, identity, 4)
    (again,) = WarpSynthesizer().synthesize(track, {4: anchor}, [4])
    assert np.abs(again.mesh - anchor.mesh).max() < 0.01
    assert np.average(np.abs(again.rgb - anchor.rgb.astype(int)).mean(2), weights=anchor.face) < 0.5


def test_a_near_copy_reaches_a_few_frames_and_a_new_look_the_whole_span(minted):
    reach_of, patch = WarpSynthesizer().reach_of, minted.patches[8]
    assert reach_of(MeshSwapper().swap(minted.track, minted.identity, 8), patch) < 16
    assert reach_of(patch.showing(cv2.add(patch.rgb, (10, 10, 10, 0))), patch) > 80


def test_a_closed_eyelid_is_not_painted_with_the_photo_s_open_one(tracked, identity):
    seen, lid = tracked.track.sightings[0], 27
    shut = seen.mesh.copy()
    for upper, lower in landmarks.OPENINGS[:2]:
        shut[list(upper)] += 0.9 * (shut[list(lower)] - shut[list(upper)])
    opacities = []
    for mesh in (seen.mesh, shut):
        patch = MeshSwapper().swap(replace(tracked.track, sightings={0: replace(seen, mesh=mesh)}), identity, 0)
        x, y = patch.box.local(patch.mesh)[lid, :2].astype(int)
        opacities.append(patch.face[y, x])
    assert opacities[0] > 200 and opacities[1] < 50


def test_a_mark_painted_on_an_anchor_travels_with_the_skin(minted):
    def cheek(patch):
        return tuple(patch.box.local(patch.mesh)[280, :2].astype(int).tolist())

    anchor = minted.anchors[0]
    painted = anchor.showing(cv2.circle(anchor.rgb, cheek(anchor), 6, (0, 200, 0), -1))
    (later,) = WarpSynthesizer().synthesize(minted.track, {0: painted}, [15])
    red, green, _ = later.rgb[cheek(later)[::-1]]
    assert green > 150 and red < 60


def test_the_new_face_takes_the_light_of_the_plate(tmp_path, identity):
    shade = np.where(np.arange(350) < 165, 0.45, 1.0)[:, None] * (1, 0.9, 0.7)
    track = tracked_frames(tmp_path, [(sample_frames()[0] * shade).astype(np.uint8)]).track
    patch = MeshSwapper().swap(track, identity, 0)
    for vertex in (205, 425):
        x, y = patch.box.local(patch.mesh)[vertex, :2].astype(int)
        minted, real = (rgb[y - 6 : y + 6, x - 6 : x + 6].mean((0, 1)) for rgb in (patch.rgb, plate(track, 0)))
        assert minted == pytest.approx(real, rel=0.2)


def test_b_gives_the_proportions_and_a_keeps_the_eyes_and_mouth_as_open_as_they_were(tracked, identity):
    a, b = tracked.track.shape, identity.shape
    new = a + reshaping(a, b)
    rigid = list(landmarks.RIGID)
    assert np.abs(new - b)[rigid, :2].mean() < 0.4 * np.abs(a - b)[rigid, :2].mean()
    for upper, lower in landmarks.OPENINGS:
        gapes = [shape[list(lower), 1] - shape[list(upper), 1] for shape in (a, new)]
        assert gapes[1] == pytest.approx(gapes[0], abs=0.005)


@pytest.mark.parametrize("colour", [(25, 25, 30), (40, 90, 200)])
def test_an_object_in_front_of_the_cheek_keeps_its_pixels(tmp_path, tracked, identity, colour):
    frames, covered = [frame.copy() for frame in sample_frames()[:4]], np.zeros((350, 350), np.uint8)
    x, y = tracked.track.sightings[2].mesh[425, :2].astype(int).tolist()
    frames[2][cv2.line(covered, (x, y), (x + 40, y + 90), 1, 30) > 0] = colour
    track = tracked_frames(tmp_path, frames).track
    changed = changed_pixels(track, MeshSwapper().swap(track, identity, 2))
    assert changed[covered > 0].mean() < 0.05 and changed.sum() > 8000


def test_a_s_shape_is_not_taken_from_frames_in_which_the_face_is_covered(tracked):
    mask = np.zeros((350, 350), np.uint8)
    mask[:, :170] = 255
    covered = with_masks(tracked.track, [mask * (frame > 2) for frame in range(16)], paint=False).sightings
    assert np.array_equal(_in_plain_view(list(covered.values())), [covered[frame].mesh for frame in range(3)])


def test_the_frames_of_glasses_stay(tmp_path, tracked, identity):
    mesh, rims = tracked.track.sightings[0].mesh, np.zeros((350, 350), np.uint8)
    left, right = (mesh[list(lower), :2].mean(0).astype(int) for _, lower in landmarks.OPENINGS[:2])
    for eye in (left, right):
        cv2.ellipse(rims, eye.tolist(), (27, 22), 0, 0, 180, 1, 2)
    along = (right - left) / np.linalg.norm(right - left)
    cv2.line(rims, *((mesh[168, :2] + side * 12 * along).astype(int).tolist() for side in (-1, 1)), 1, 2)
    track = tracked_frames(tmp_path, [np.where(rims[..., None], np.uint8(50), sample_frames()[0])]).track
    changed = changed_pixels(track, MeshSwapper().swap(track, identity, 0))
    assert changed[rims > 0].mean() < 0.25 and changed.sum() > 8000


def test_a_mask_cuts_from_the_matte_and_adds_to_it(tracked, identity):
    mask = np.zeros((350, 350), np.uint8)
    mask[:, :170] = 255
    cut = with_masks(tracked.track, [mask], paint=False)
    assert not changed_pixels(cut, MeshSwapper().swap(cut, identity, 5))[:, :170].any()
    restored = with_masks(cut, [mask] * 16, paint=True)
    assert changed_pixels(restored, MeshSwapper().swap(restored, identity, 5))[:, :170].sum() > 3000
    with pytest.raises(InputError, match="2 masks for 16 frames"):
        with_masks(cut, [mask] * 2, paint=True)


@pytest.mark.parametrize("fault", [None, "flash", "lurch"])
def test_the_pulse_check_sees_a_pop_at_an_anchor(minted, fault):
    patch = minted.patches[8]
    wrong = {"flash": cv2.add(patch.rgb, (14, 14, 14, 0)), "lurch": np.roll(patch.rgb, 5, axis=1), None: patch.rgb}
    ((_, score),) = PulseReferee().judge(minted.track, {**minted.patches, 8: patch.showing(wrong[fault])}, {8}, [7, 8])
    assert (score.margin < 0) == bool(fault)


def test_of_several_photos_the_one_nearest_in_pose_counts_most(tracked, identity, tmp_path, consent):
    Image.fromarray(sample_frames()[0]).save(tmp_path / "same.png")
    Image.fromarray(sample_frames()[0][:, ::-1]).save(tmp_path / "mirrored.png")
    same, mirrored = (gate.load_identity([tmp_path / name], consent).portraits for name in ("same.png", "mirrored.png"))
    near, far, both = (
        MeshSwapper().swap(tracked.track, replace(identity, portraits=portraits), 0).rgb.astype(int)
        for portraits in (same, mirrored, mirrored + same)
    )
    assert 0 < np.abs(both - near).mean() < np.abs(both - far).mean()


def test_a_black_and_white_clip_stays_black_and_white(tmp_path, identity):
    grey = cv2.cvtColor(sample_frames()[0], cv2.COLOR_RGB2GRAY)
    track = tracked_frames(tmp_path, [np.dstack([grey] * 3)]).track
    assert np.ptp(MeshSwapper().swap(track, identity, 0).rgb, axis=2).max() <= 1


def test_photos_of_two_people_are_not_averaged_into_a_third(identity):
    class Strangers(DlibEncoder):
        def embed(self, chips):
            return np.array([(1, 0), (0.95, 0.312), (0.8, 0.6)])[: len(chips)]

    assert replace(identity, portraits=identity.portraits * 2).embedding(Strangers())[0] > 0.95
    with pytest.raises(InputError, match="photos 1 and 3"):
        replace(identity, portraits=identity.portraits * 3).embedding(Strangers())


def test_a_blue_iris_turns_brown_all_over_and_keeps_its_white_and_its_glint():
    def eye(colour):
        rgb, inside = np.full((240, 200, 3), (200, 150, 130), np.uint8), np.zeros((240, 200), np.uint8)
        cv2.ellipse(inside, (100, 100), (22, 9), 0, 0, 360, 255, -1)
        rgb[inside > 0] = 184, 168, 163
        for radius, paint in ((9, (50, 50, 55)), (7, colour), (3, (8, 8, 8)), (1, (250, 250, 250))):
            cv2.circle(rgb, (100, 100), radius, paint, -1)
        return from_bytes([rgb.transpose(2, 0, 1)], "cpu"), from_bytes([inside[None]], "cpu")

    (blue, inside), (brown, _) = eye((50, 95, 130)), eye((80, 45, 25))
    made = with_irises(blue, inside, iris_in_photo(brown, inside))
    red, green, azure = made[0, :, 100, 105]
    assert red > green > azure
    assert all(made[0, :, 100, x].equal(blue[0, :, 100, x]) for x in (100, 115, 150))
    assert (with_irises(blue, inside, iris_colour(blue, blue, inside)) - blue).abs().max() < 1e-4


def test_a_hollow_stage_differs_only_where_the_new_face_hides_it(tracked, identity):
    track = tracked.track
    whole, hollow = (stage(track, [0], [reshaping(track.shape, identity.shape)], hollow=h) for h in (False, True))
    hidden = whole.padded(whole.face)[0, 0] > 0.999
    difference = (whole.under - hollow.under).abs().amax((0, 1))
    assert difference[~hidden].max() < 1e-5 and difference[hidden].max() > 0.02

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from footage import by_dlib, sample_frames, tracked_frames

from aia_core import registry, steps
from aia_core.ops.convert import from_bytes
from aia_core.ops.tiles import flat_tiles
from aia_core.settings import DEFAULTS
from aia_core.synthesizers.warp import WarpSynthesizer
from aia_core.texture import grain_model
from aia_core.texture.softness import softened
from aia_core.types.patch import interleaved

NOWHERE = (slice(0, 0), slice(0, 0))


def noisy(rgb, sigma, seed, blur=0.0):
    noise = np.random.default_rng(seed).standard_normal(rgb.shape[:2])
    noise = cv2.GaussianBlur(noise, (0, 0), blur) if blur else noise
    return (rgb + (sigma * noise / noise.std())[..., None]).round().clip(0, 255).astype(np.uint8)


def measured(rgb, later):
    tiles = flat_tiles(rgb, later, NOWHERE).transpose(0, 1, 4, 2, 3)
    return grain_model.measure(grain_model.live(*from_bytes(list(tiles), "cpu")))


def sigma_at(grain, level):
    return 255 * float(grain.response[round(level / 255 * (grain_model.LEVELS - 1))] * grain.spectrum[3, 1, 1]) ** 0.5


def raw_swap(tracked, identity):
    return steps.synthesize(steps.anchor(tracked, identity, registry.swapper("mesh")), WarpSynthesizer())


def edited(mint, edit):
    return replace(mint, patches={frame: patch.showing(edit(patch)) for frame, patch in mint.patches.items()})


def as_real(mint):
    patches = {
        frame: replace(patch, mesh=seen.mesh, grainless_below=0.0).showing(interleaved(seen.plate.read()))
        for (frame, patch), seen in zip(sorted(mint.patches.items()), mint.track.observations.values(), strict=True)
    }
    return replace(mint, patches=patches)


def h_of(mint):
    return np.array([score.value for score in steps.gate_spectrum(mint).scores["spectral"].values()])


@pytest.fixture(scope="module", params=[0.0, 0.8], ids=["white", "coarse"])
def grainy(request, tmp_path_factory, identity):
    """One frame held for four, with fresh grain of σ = 5 in each."""
    frames = [noisy(sample_frames()[0], 5, seed, request.param) for seed in range(4)]
    return raw_swap(tracked_frames(tmp_path_factory.mktemp("grainy"), frames), identity)


def test_the_response_curve_follows_grain_that_depends_on_brightness():
    wall = np.full((320, 320, 3), 64.0)
    wall[:, 160:] = 191
    strength = np.where(wall[..., 0] < 128, 6, 2.5)
    grain = measured(noisy(wall, strength, 0), noisy(wall, strength, 1))
    assert (sigma_at(grain, 64), sigma_at(grain, 191)) == pytest.approx((6, 2.5), rel=0.1)


def test_texture_that_stands_still_is_not_taken_for_grain():
    wall = noisy(np.full((320, 320, 3), 128), 6, seed=9)
    assert sigma_at(measured(noisy(wall, 2, 0), noisy(wall, 2, 1)), 128) == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("transfer", [False, True])
def test_the_face_gets_the_plate_s_grain_once(grainy, transfer):
    mint = steps.regrain(steps.transfer_bands(grainy) if transfer else grainy)
    skin = mint.patches[1].masks.read()[2] > 240
    assert mint.patches[1].box == mint.patches[2].box

    def fresh(pair):
        change = (pair[0].astype(float) - pair[1])[..., 1] / 2**0.5
        return change[skin].std(), np.corrcoef(change[skin], np.roll(change, 1, 1)[skin])[0, 1]

    strength, correlation = fresh([mint.patches[frame].rgb for frame in (1, 2)])
    real = fresh([interleaved(mint.track.observations[frame].plate.read()) for frame in (1, 2)])
    assert strength == pytest.approx(real[0], rel=0.1) and correlation == pytest.approx(real[1], abs=0.1)


def test_a_face_that_has_its_grain_gets_no_more(grainy):
    real = as_real(grainy)
    assert np.abs(steps.regrain(real).patches[1].rgb.astype(int) - real.patches[1].rgb).mean() < 0.1


def test_a_frame_with_no_flat_region_takes_its_grain_from_the_real_skin(grainy):
    none = type(grainy.patches[0].pixels)(np.zeros((2, 0, 16, 16, 3), np.uint8))
    observations = {frame: replace(seen, noise_patches=none) for frame, seen in grainy.track.observations.items()}
    bare = replace(grainy, track=replace(grainy.track, observations=observations))
    assert np.abs(h_of(steps.regrain(bare))).max() < DEFAULTS.epsilon < -h_of(bare).max()


def test_equation_2_is_zero_on_the_real_face_and_the_gate_fails_on_both_sides(grainy):
    real = as_real(grainy)
    assert np.abs(h_of(real)).max() < 1e-6
    for edit, word in (
        (lambda p: cv2.GaussianBlur(p.rgb, (0, 0), 1.5), "smoother"),
        (lambda p: noisy(p.rgb, 8, 7), "noisier"),
    ):
        scores = steps.gate_spectrum(edited(real, edit)).scores["spectral"].values()
        assert all(score.margin < 0 and word in score.fault for score in scores)


def test_restoration_repairs_a_smoothed_swap(grainy):
    before = edited(grainy, lambda patch: cv2.GaussianBlur(patch.rgb, (0, 0), 1))
    after = steps.regrain(steps.transfer_bands(before))
    assert h_of(before).max() < -1 and np.abs(h_of(after)).max() < 0.15


def test_restoration_leaves_identity_alone(tracked, identity):
    before = steps.score_identity(raw_swap(by_dlib(tracked), identity))
    after = steps.regrain(steps.transfer_bands(before))
    for old, new in zip(before.scores["identity"].values(), after.scores["identity"].values(), strict=True):
        assert new.value > old.value - 0.005 and new.notes["source"] < old.notes["source"] + 0.005


def test_a_mole_of_a_is_not_carried_over(tmp_path, tracked, identity):
    x, y = tracked.track.observations[0].mesh[425, :2].astype(int).tolist()
    frames = [cv2.circle(noisy(sample_frames()[0], 2, 0), (x, y), 1, (70, 40, 30), -1)]
    mint = raw_swap(tracked_frames(tmp_path, frames), identity)
    patch = mint.patches[0]
    change = steps.transfer_bands(mint).patches[0].rgb.astype(int) - patch.rgb
    x, y = patch.box.local(patch.mesh)[425, :2].astype(int)
    assert change[y - 5 : y + 6, x - 5 : x + 6].min() > -12


def test_motion_blur_is_matched_along_its_own_direction():
    sharp = sample_frames()[0][60:220, 90:250]
    tensors = [from_bytes([rgb.transpose(2, 0, 1)], "cpu") for rgb in (sharp, cv2.blur(sharp, (9, 1)))]
    everywhere = torch.ones(1, 1, 160, 160)
    made, inner = softened(*tensors, everywhere, 120), (..., slice(8, -8), slice(8, -8))
    assert (made - tensors[1])[inner].abs().mean() < 0.5 * (tensors[0] - tensors[1])[inner].abs().mean()
    assert torch.equal(softened(tensors[0], tensors[0], everywhere, 120), tensors[0])

import gc

import cv2
import kornia
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from aia_core.geometry import topology
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops import filters
from aia_core.ops.distance import distance_to_zero
from aia_core.ops.filters import fill
from aia_core.ops.raster import interpolate, pixel_centres, rasterize
from aia_core.ops.spectrum import top_band
from aia_core.render import uv
from aia_core.runtime import spill


@given(st.integers(0, 10_000))
def test_the_rasteriser_agrees_with_a_point_in_polygon_test(seed):
    corners = np.random.default_rng(seed).uniform(-6, 26, (3, 3)).astype(np.float32)
    drawn = rasterize(torch.tensor(corners)[None], torch.tensor([[0, 1, 2]]), 16, 20)[0].numpy() == 0
    outline = corners[:, :2].copy()
    depth = np.array([[cv2.pointPolygonTest(outline, (x + 0.5, y + 0.5), True) for x in range(20)] for y in range(16)])
    assert drawn[depth > 1e-3].all() and not drawn[depth < -1e-3].any()


def test_the_nearer_triangle_wins_in_each_picture_of_a_batch():
    flat = torch.tensor([[0.0, 0], [9, 0], [0, 9]]).repeat(2, 2, 1)
    depth = torch.tensor([[1.0, 1, 1, 2, 2, 2], [2, 2, 2, 1, 1, 1]])[..., None]
    assert rasterize(torch.cat([flat, depth], 2), torch.arange(6).view(2, 3), 4, 4)[:, 1, 1].tolist() == [0, 1]


def test_a_face_is_drawn_without_holes_and_positions_interpolate_exactly():
    mesh, faces = torch.tensor(topology.mean_shape() * 80 + 64).float()[None], uv.triangles(torch.device("cpu"))
    nearest = rasterize(mesh, faces, 128, 128)
    inside = nearest[0] < len(faces)
    assert cv2.connectedComponents((~inside).byte().numpy())[0] == 2
    error = interpolate(nearest, mesh, faces, mesh[..., :2]) - pixel_centres(128, 128, mesh.device)
    assert error[0][:, inside].abs().max() < 0.01


def test_flipping_the_atlas_mirrors_the_face():
    points = topology.uv_coordinates()
    assert np.abs(points[topology.mirror()] * (-1, 1) - points).max() < 0.005
    assert -topology.areas(points).clip(max=0).sum() < topology.areas(points).sum() / 1000


@pytest.mark.parametrize(("frequency", "gain"), [(0.0625, 0), (0.25, 0.5), (0.4375, 1)])
def test_the_top_band_is_a_half_at_the_cutoff(frequency, gain):
    wave = torch.sin(2 * torch.pi * frequency * torch.arange(32.0)).expand(1, 1, 32, 32)
    assert torch.allclose(top_band(wave, [0.25]), wave * gain, atol=1e-3)


@pytest.mark.parametrize("threads", [1, 4])
def test_distances_are_exact_on_any_number_of_threads(threads):
    mask, before = np.ones((384, 384), np.uint8), cv2.getNumThreads()
    mask[100, 50] = 0
    cv2.setNumThreads(threads)
    found = distance_to_zero(mask)
    cv2.setNumThreads(before)
    y, x = np.indices(mask.shape, np.float32)
    assert np.array_equal(found, np.sqrt((y - 100) ** 2 + (x - 50) ** 2))


def test_filling_keeps_what_is_known_and_spreads_only_that():
    image, weight = torch.full((1, 3, 37, 50), 9.0), torch.zeros(1, 1, 37, 50)
    image[..., 5:12, 5:12], weight[..., 5:12, 5:12] = 0.25, 1
    assert torch.allclose(fill(image, weight), torch.tensor(0.25), atol=1e-4)


@pytest.mark.parametrize("side", [20, 64, 200])
def test_a_cut_square_is_where_it_says_it_is(side):
    y, x = np.indices((250, 250)) + 0.5
    square, middle = RotatedBox(125, 120, side, 0.3), slice(8, 24)
    cut = square.cut(np.dstack([x, y, x]).astype(np.float32), 32)[middle, middle, :2]
    wanted = square.to_picture((np.indices((32, 32)).transpose(2, 1, 0) + 0.5) / 32)[middle, middle]
    assert np.abs(cut - wanted).max() < 0.15


def test_arrays_past_the_budget_go_to_disk_and_leave_with_their_owner(monkeypatch):
    monkeypatch.setattr(spill, "MEMORY_BUDGET", 0)
    array = np.arange(12, dtype=np.uint8).reshape(3, 4)
    held = spill.Spilled(array)
    file = held._held
    assert file.exists() and np.array_equal(held.read(), array)
    del held
    gc.collect()
    assert not file.exists()


def test_the_quick_filters_agree_with_kornia():
    image = torch.rand(2, 3, 19, 24, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(torch.stack(filters.gradient(image), 2), kornia.filters.spatial_gradient(image), atol=1e-6)
    blurred = kornia.filters.gaussian_blur2d(image, 9, (1.2, 1.2), "replicate")
    assert torch.allclose(filters.narrow_blur(image, 1.2), blurred, atol=1e-6)

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from aia_core.geometry import landmarks
from aia_core.geometry.shape import shape_offsets
from aia_core.ops.convert import from_bytes
from aia_core.render.context import plates_of, render_context
from aia_core.render.creases import expression_ratio, with_expression
from aia_core.render.iris import iris_colour, iris_in_photo, with_irises
from aia_core.render.performance import follow_blinks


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
    whole, skip_hidden = (
        render_context(track, [0], [shape_offsets(track.shape, identity.shape)], skip_hidden=h) for h in (False, True)
    )
    hidden = whole.padded(whole.face)[0, 0] > 0.999
    difference = (whole.under - skip_hidden.under).abs().amax((0, 1))
    assert difference[~hidden].max() < 1e-5 and difference[hidden].max() > 0.02


def test_wider_or_narrower_eyes_still_close_in_a_blink(tracked):
    seen, shape = tracked.track.observations[0], tracked.track.shape
    upper, lower = (list(edge[1:-1]) for edge in landmarks.LEFT_EYE)
    shut = seen.mesh.copy()
    shut[upper] = shut[lower]
    for lift in (0.01, -0.005):
        offsets = np.zeros_like(shape)
        offsets[upper, 1] = -lift
        opened, closed = (follow_blinks(offsets, replace(seen, mesh=mesh), shape)[0] for mesh in (seen.mesh, shut))
        assert (opened[lower] - opened[upper])[:, 1].mean() == pytest.approx(lift, rel=0.2)
        assert np.abs(closed[lower] - closed[upper]).max() < 1e-5


def test_a_wrinkle_that_comes_and_goes_is_carried_over_and_one_that_stays_is_not():
    line, seen = torch.zeros(1, 1, 96, 96), torch.ones(1, 1, 96, 96)
    line[..., 20:22, 30:60] = -0.3
    assert expression_ratio(line, seen, 0 * line)[0, 0, 20, 45] < 0.88
    assert expression_ratio(line, seen, line).eq(1).all()


def test_a_smile_s_folds_are_smoothed_only_for_a_face_that_smiles_less():
    folded, smile, serious = torch.ones(1, 3, 192, 192), np.eye(5)[0], np.zeros(5)
    folded[..., 105:135, 134:138] = 0.6

    def depth(colour):
        return float(1 - colour[..., 120, 136].mean() / colour[..., 120, [128, 144]].mean())

    assert depth(with_expression(folded, smile, serious)) < 0.6 * depth(folded)
    assert with_expression(folded, smile, smile).equal(folded)


def test_a_long_chin_leaves_no_seam_at_the_edge_of_the_box(tracked):
    offsets = np.zeros_like(tracked.track.shape)
    offsets[:, 1] = 0.09 * (2 * tracked.track.shape[:, 1]).clip(0, 1)
    moved = (render_context(tracked.track, [0], [offsets]).under - plates_of(tracked.track, [0])[:, :3]).abs()
    assert moved[..., -1, :].max() < 2 / 255 and moved[..., -12, :].max() > 0.05

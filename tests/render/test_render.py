import cv2
import numpy as np

from aia_core.geometry.shape import shape_offsets
from aia_core.ops.convert import from_bytes
from aia_core.render.context import render_context
from aia_core.render.iris import iris_colour, iris_in_photo, with_irises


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

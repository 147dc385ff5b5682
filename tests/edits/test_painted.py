"""A painted anchor is carried as it was painted, and the artist is told what was not."""

import cv2
import numpy as np
import pytest

from aia_core import steps
from aia_core.edits.painted import set_anchor
from aia_core.loop.pins import remarks
from aia_core.output.editor.views import to_paint_on
from aia_core.swappers.mesh import MeshSwapper
from aia_core.synthesizers.warp import _recovered

BLUE = (30, 60, 230)


@pytest.fixture(scope="module")
def anchored(tracked, identity):
    return steps.anchor(tracked, identity, MeshSwapper())


@pytest.fixture
def stroked(anchored):
    mesh = anchored.anchors[15].mesh[:, :2].astype(int)
    return cv2.line(to_paint_on(anchored, 15)[1], mesh[280].tolist(), mesh[376].tolist(), BLUE, 8)


def test_a_stroke_on_one_cheek_has_no_twin_on_the_other(anchored, stroked):
    mint = set_anchor(anchored, 15, stroked)
    red, _, blue, _ = _recovered(mint.track, mint.anchors[15], 160).albedo[0].numpy()
    far, near = (part.sum() for part in np.hsplit(blue - red > 1, 2))
    assert far == 0 and near > 200 and not remarks(mint)


def test_paint_outside_the_face_is_reported_until_the_picture_is_replaced(anchored, stroked):
    mint = set_anchor(anchored, 15, cv2.rectangle(stroked.copy(), (160, 300), (179, 309), BLUE, cv2.FILLED))
    (remark,) = remarks(mint)
    assert "frame 15 was left out, within 20×10 pixels at 16" in remark
    assert not remarks(set_anchor(mint, 15, stroked))

"""Each studio model's adapter, through ONNX Runtime, on a generated graph with that model's contract."""

import cv2
import numpy as np
import onnxruntime
import pytest

from aia_core import registry
from aia_core.geometry.align import SWAPPER_TEMPLATE, five_points
from aia_core.geometry.mesh import face_centre
from aia_core.runtime import assets
from aia_core.runtime.fetch import locate
from aia_core.runtime.sessions import net
from aia_core.tracking.scrfd import ScrfdDetector
from aia_core.types.patch import interleaved
from tests.runtime.studio import graphs

pytestmark = pytest.mark.usefixtures("models")


def noise(*shape):
    return np.random.default_rng(0).integers(64, 192, shape, np.uint8)


@pytest.mark.parametrize("stride", [8, 16, 32])
def test_scrfd_decodes_a_face_into_the_frames_pixels(stride, tmp_path, monkeypatch):
    monkeypatch.setenv("AIA_MODELS", str(tmp_path))
    points = np.arange(10.0).reshape(5, 2) / 10
    graphs.scrfd(tmp_path / assets.SCRFD.name, stride, 7, 3, (1, 2, 3, 6), points)
    finder, red = ScrfdDetector(net(assets.SCRFD, "cpu")), np.full((720, 1280, 3), (255, 0, 0), np.uint8)
    (face,) = finder.find(red)
    unit = 2 * stride
    assert face.score == pytest.approx(127.5 / 128)
    assert (*face.centre, face.side) == pytest.approx((8 * unit, 5 * unit, 8 * unit))
    assert face.points == pytest.approx((points + np.array([7, 3])) * unit)
    assert finder.find(red[..., ::-1]) == []


@pytest.mark.parametrize(("name", "asset"), [("arcface", assets.ARCFACE), ("auraface", assets.AURAFACE)])
def test_arcface_embeds_a_batch_as_insightface_would_each_chip(name, asset):
    chips, session = list(noise(19, 112, 112, 3)), onnxruntime.InferenceSession(locate(asset))
    blobs = [cv2.dnn.blobFromImage(rgb[..., ::-1], 1 / 127.5, (112, 112), (127.5,) * 3, swapRB=True) for rgb in chips]
    wanted = np.concatenate([session.run(None, {"input.1": blob})[0] for blob in blobs])
    wanted /= np.linalg.norm(wanted, axis=1, keepdims=True)
    assert registry.encoder(name, "cpu").embed(chips) == pytest.approx(wanted, abs=1e-5)


def test_the_swappers_template_is_facefusions_arcface_128():
    published = [[0.36167656, 0.40387734], [0.50019687, 0.56044219], [0.61507734, 0.72034453]]
    assert SWAPPER_TEMPLATE[::2] - 0.5 / 128 == pytest.approx(np.array(published), abs=1e-6)


@pytest.mark.parametrize("boost", [1, 3])
@pytest.mark.parametrize(("name", "first", "scale"), [("inswapper", 509, 1), ("hyperswap", 0, 0.5)])
def test_a_swapper_returns_each_pixel_to_its_place_with_the_right_source(name, first, scale, boost):
    swapper = registry.swapper(name)
    crop, embedding = noise(swapper.size * boost, swapper.size * boost, 3), np.zeros(512)
    embedding[[first, first + 2, 100]] = 0.36, -0.48, 0.8
    wanted = crop / 255 + np.array([0.36, 0, -0.48]) * graphs.TINT * scale
    np.testing.assert_allclose(swapper.redraw(crop, embedding).transpose(1, 2, 0), wanted, atol=1e-5)


@pytest.mark.parametrize(("name", "boost"), [("inswapper", 2), ("hyperswap", 1)])
def test_a_swap_changes_the_face_and_its_eyes_and_nothing_outside_the_matte(
    name, boost, tracked, identity, monkeypatch
):
    swapper, sides = registry.swapper(name), []

    def redraw(self, crop, embedding):
        sides.append(len(crop))
        return 1 - crop.transpose(2, 0, 1) / 255

    seen = tracked.track.observations[0]
    plate = interleaved(seen.plate.read())
    monkeypatch.setattr(type(swapper), "redraw", lambda self, crop, _: crop.transpose(2, 0, 1) / 255)
    same = swapper.swap(tracked.track, identity, 0)
    monkeypatch.setattr(type(swapper), "redraw", redraw)
    patch = swapper.swap(tracked.track, identity, 0)
    solid = patch.face == 255
    assert sides == [boost * swapper.size]
    assert np.abs(255 - patch.rgb[solid].astype(int) - same.rgb[solid]).max() <= 1
    assert all(patch.face[y, x] > 240 for x, y in five_points(seen.box.local(patch.mesh)).astype(int))
    assert (patch.rgb == plate)[patch.matte == 0].all()


@pytest.mark.parametrize("name", ["occlusion", "parsing"])
def test_a_mask_marks_what_covers_the_face_and_not_the_scene_around_it(name, frame):
    rgb, seen = frame
    (mask,) = registry.tracker("dlib", "cpu", masks=[name]).masks
    face = cv2.fillConvexPoly(np.zeros(rgb.shape[:2], np.uint8), cv2.convexHull(seen.mesh[:, :2].astype(np.int32)), 1)
    against_blue = np.where(face[..., None], rgb, (0, 0, 255)).astype(np.uint8)
    assert mask.visible(against_blue, seen.mesh, seen.box).min() == 255

    x, y = face_centre(seen.mesh).astype(int)
    barred = cv2.rectangle(rgb.copy(), (0, y - 8), (x, y + 8), (0, 0, 255), cv2.FILLED)
    visible, (row, column) = mask.visible(barred, seen.mesh, seen.box), (y - seen.box.y, x - seen.box.x)
    left = int(seen.mesh[:, 0].min()) - seen.box.x
    assert visible[row - 6 : row + 6, left + 6 : column - 2].max() < 10
    assert visible[:, column + 10 :].min() == visible[row + 18 :].min() == 255


def test_dwpose_gives_openposes_joints_in_the_frames_pixels(frame):
    rgb, mesh = np.zeros((700, 900, 3), np.uint8), frame[1].mesh / 3 + np.array([400, 100, 0])
    cv2.circle(rgb, (400, 260), 2, (255, 0, 0), cv2.FILLED)
    cv2.circle(rgb, (520, 280), 2, (0, 255, 0), cv2.FILLED)
    joints = registry.body("cpu").joints(rgb, mesh)
    assert joints[[2, 1, 5]] == pytest.approx(np.array([[400, 260], [460, 270], [520, 280]]), abs=2)
    assert np.isnan(np.delete(joints, [1, 2, 5], axis=0)).all()

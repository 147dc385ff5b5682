import cv2
import numpy as np
import onnx
from footage import sample_frames, sample_portrait

from aia_core import registry
from aia_core.geometry.align import five_points
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.runtime.onnx_weights import initializers
from aia_core.tracking.portrait import faces_in
from aia_core.types.encoder import chip


def test_it_aligns_and_embeds_as_opencv_does():
    ours, opencv = registry.encoder("sface", "cpu"), cv2.FaceRecognizerSF.create(str(fetch(assets.SFACE)), "")
    for rgb in (sample_portrait(), sample_frames()[0]):
        mesh = faces_in(rgb)[0].mesh
        row = np.array([0, 0, 0, 0, *(five_points(mesh) - 0.5).ravel(), 1], np.float32)
        crop = opencv.alignCrop(np.ascontiguousarray(rgb[..., ::-1]), row)
        wanted = opencv.feature(crop)[0]
        same_crop, own_crop = ours.embed([crop[..., ::-1], chip(ours, rgb, mesh)])
        assert np.abs(same_crop - wanted / np.linalg.norm(wanted)).max() < 1e-4
        assert own_crop @ same_crop > 0.97


def test_the_weights_are_read_as_onnx_reads_them():
    ours, theirs = initializers(fetch(assets.SFACE).read_bytes()), onnx.load(fetch(assets.SFACE)).graph.initializer
    assert len(ours) == len(theirs)
    assert all(np.array_equal(ours[tensor.name], onnx.numpy_helper.to_array(tensor)) for tensor in theirs)

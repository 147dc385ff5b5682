import hashlib
import io
import math
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from footage import plate
from PIL import Image

from aia_core import registry, steps
from aia_core.geometry import topology
from aia_core.media.clip import open_clip
from aia_core.output import preview
from aia_core.provenance import detection, pattern, watermark
from aia_core.provenance.watermark import marked, marked_face, marked_rgbs
from aia_core.runtime.progress import silent
from aia_core.tracking.portrait import faces_in


def jpeg(rgb):
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "jpeg", quality=85)
    return np.array(Image.open(file))


def h264(frames, path, side):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 16, {"crf": "23"}, width=side, height=side, pix_fmt="yuv420p")
        for rgb in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        container.mux(stream.encode(None))
    return open_clip(path)


def test_the_pattern_is_the_one_that_was_released():
    """If this fails, marks that are already in the world can no longer be found."""
    assert hashlib.sha256(pattern.signs().astype(np.int8).tobytes()).hexdigest()[:16] == "fddf379d5e914489"
    waves = pattern.cosines()
    terms = np.tensordot(pattern.COLOURS, pattern.amplitudes(200) * pattern.signs(), (0, 0))
    texels = (waves.T @ terms @ waves)[:, [20, 70], [31, 55]]
    assert texels.ravel() == pytest.approx([0.942, 2.105, -0.717, -0.614, 0.27, -6.937], abs=2e-3)
    places = topology.uv_coordinates()[[1, 50, 151, 425]]
    assert places.ravel() == pytest.approx([0.0, 0.044, -0.474, 0.024, 0.0, -0.772, 0.39, 0.112], abs=2e-3)


def test_the_mark_is_faint_and_stays_inside_the_matte(minted):
    for patch in minted.patches.values():
        change = marked(patch).rgb.astype(float) - patch.rgb
        assert not change[patch.matte == 0].any()
        assert 44 <= 10 * math.log10(255**2 / np.square(change[patch.matte > 0]).mean()) < 52


def test_a_face_gets_the_same_mark_alone_as_among_others(minted):
    together = marked_rgbs([patch.showing(patch.rgb) for patch in minted.patches.values()])
    for patch, rgb in zip(minted.patches.values(), together, strict=True):
        assert np.array_equal(rgb, marked_face(patch.rgb, patch.matte, patch.box.local(patch.mesh)))


def test_a_tight_matte_keeps_the_limit_and_an_empty_one_changes_nothing(minted):
    patch = minted.patches[0]
    mesh, matte = patch.box.local(patch.mesh), np.zeros_like(patch.matte)
    assert (marked_face(patch.rgb, matte, mesh) == patch.rgb).all()
    x, y = mesh[1, :2].astype(int)
    matte[y - 30 : y + 10, x - 20 : x + 20] = 255
    change = marked_face(patch.rgb, matte, mesh).astype(float) - patch.rgb
    assert 0 < np.square(change[matte > 0]).mean() <= 255**2 / 10**4.4
    assert not change[matte == 0].any()


def test_the_mark_hardly_moves_the_scores(minted):
    with_mark = replace(minted, patches={frame: marked(patch) for frame, patch in minted.patches.items()})
    by_dlib = steps.identity_referee(
        replace(minted, track=replace(minted.track, encoder=registry.encoder("dlib", "cpu")))
    )
    referees = minted.recipe.referees  # SFace's cosines span about five times the range of dlib's.
    for referee, limit in ((by_dlib, 0.005), (referees["identity"], 0.015), (referees["spectral"], 0.05)):
        before, after = (
            mint.with_scores(sorted(minted.patches)[::3], [referee], silent).scores[referee.channel]
            for mint in (minted, with_mark)
        )
        assert 0 < max(abs(after[frame].value - score.value) for frame, score in before.items()) < limit


@pytest.mark.parametrize("side", [350, 262])
def test_it_is_found_after_h264_and_scaling(mint_folder, minted, tmp_path, side):
    copy = h264(open_clip(mint_folder / "swap.mp4").frames(), tmp_path / "copy.mp4", side)
    assert detection.in_clip(copy, minted.track.encoder).found


def test_it_is_found_late_in_a_clip(minted, tmp_path, monkeypatch):
    monkeypatch.setattr(detection, "_STRETCH", 4)
    real, swapped = next(minted.track.clip.frames()), next(preview.frames(minted))[0]
    for number, rgb in enumerate([np.zeros_like(real)] * 4 + [real] * 4 + [swapped]):
        Image.fromarray(rgb).save(tmp_path / f"{number}.png", compress_level=0)
    assert not detection.in_clip(open_clip(tmp_path, frames=8), minted.track.encoder).found
    assert detection.in_clip(open_clip(tmp_path), minted.track.encoder).found


def test_it_is_found_in_one_head_after_jpeg_even_mirrored(minted):
    real, swapped = preview.face(minted, 5)
    assert detection.in_picture(jpeg(swapped)).found
    assert detection.in_picture(jpeg(swapped[:, ::-1])).found
    for unmarked in (real, minted.patches[5].rgb):
        finding = detection.in_picture(jpeg(unmarked))
        assert finding.tried and not finding.found


def test_it_is_found_on_a_dark_face(minted):
    patch = minted.patches[5]
    dark = marked_face(patch.rgb // 4, patch.matte, patch.box.local(patch.mesh))
    assert detection.in_picture(jpeg(dark)).found


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.85, 0.65)])
def test_a_monochrome_face_is_marked_without_any_colour(minted, tint):
    patch = minted.patches[5]
    plain = np.uint8(patch.rgb.mean(2, keepdims=True) * tint)
    with_mark = marked_face(plain, patch.matte, patch.box.local(patch.mesh))
    assert not np.ptp(with_mark.astype(int) - plain, axis=2).any()
    assert detection.in_picture(jpeg(with_mark)).found


def test_smooth_skin_is_not_mottled_with_colour(minted):
    patch, seen = minted.patches[5], minted.track.observations[5]
    smooth = plate(minted.track, 5)
    change = marked_face(smooth, patch.matte, seen.box.local(seen.mesh)).astype(np.float32) - smooth
    assert np.abs(cv2.GaussianBlur(change - change.mean(2, keepdims=True), (0, 0), 1.5)).max() < 0.6


def test_the_first_version_s_form_is_still_found(minted, monkeypatch):
    monkeypatch.setattr(watermark, "_form", lambda *_: np.ones(3))
    patch = minted.patches[5]
    assert detection.in_picture(jpeg(marked_face(patch.rgb, patch.matte, patch.box.local(patch.mesh)))).found


def test_sheets_and_reports_carry_it(minted, mint_folder):
    assert detection.in_picture(preview.sheet(minted)).found
    assert detection.in_picture(np.array(Image.open(mint_folder / "report.png"))).found


def test_other_keys_score_within_hoeffdings_bound_however_often_a_frame_repeats(minted):
    rgb = preview.face(minted, 0)[1]
    repeated = 500 * detection.evidence(rgb, faces_in(rgb)[0].mesh)
    scores = np.array([detection.judge([repeated], key=str(n).encode()).score for n in range(1000)])
    for level in (2, 3, 4.5):
        assert (scores >= level).mean() <= 4 * math.exp(-(level**2) / 2)
    assert scores.max() > 2.5


@pytest.mark.parametrize(("faces", "tried"), [(1, 4), (5, 24)])
def test_the_threshold_pays_for_every_score_tried(faces, tried):
    threshold = detection.judge([np.ones_like(pattern.signs())] * faces).threshold
    assert tried * math.exp(-(threshold**2) / 2) == pytest.approx(detection.FALSE_ALARM)
    assert detection.FALSE_ALARM < 1e-6

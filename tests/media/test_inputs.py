"""What users bring, through a whole mint. test_media.py has the reading and writing, and test_tracking.py the faces."""

import contextlib
import errno
import json
import sys
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from footage import backdrop, pasted, sample_frames, sample_portrait, scaled, tracked_frames, write_video
from PIL import Image

from aia_core import pipeline
from aia_core.cli.main import main
from aia_core.geometry.mesh import face_centre
from aia_core.media.clip import open_clip
from aia_core.output.preview import frames as previewed
from aia_core.output.save import save
from aia_core.runtime import spill
from aia_core.runtime.progress import silent
from aia_core.settings import Settings


@pytest.fixture(scope="module")
def mint(sample_face, consent):
    """Gives the certificate, and the real, swapped and matte frames."""

    def run(clip, **settings):
        folder, agreed = clip.with_suffix(""), {"clip_consent": consent, "face_consent": consent}
        certificate = pipeline.mint(clip, [sample_face], folder, **agreed, settings=Settings(**settings))
        videos = clip, folder / "swap.mp4", folder / "matte.mp4"
        return certificate, *(np.stack(list(open_clip(path).frames())) for path in videos)

    return run


def head(frame=0, side=150):
    return scaled(sample_frames()[frame][10:270, 40:300], side)


def test_a_phone_s_rotated_clip_gets_the_upright_clip_s_scores(mint, tmp_path):
    frames = [frame[:, 40:300] for frame in sample_frames()[:2]]
    upright, _, swap, _ = mint(write_video(tmp_path / "upright.mp4", frames))
    phone, _, turned, _ = mint(write_video(tmp_path / "phone.mov", [np.rot90(f) for f in frames], rotation=-90))
    assert (phone["identity"], phone["spectral"]) == (upright["identity"], upright["spectral"])
    assert np.array_equal(turned, swap)


def test_a_clip_too_long_for_memory_gets_the_same_mint_from_disk(mint, tmp_path, monkeypatch):
    swap = mint(write_video(tmp_path / "held.mp4", sample_frames()[:3]))[2]
    monkeypatch.setattr(spill, "MEMORY_BUDGET", 0)
    assert np.array_equal(mint(write_video(tmp_path / "spilled.mp4", sample_frames()[:3]))[2], swap)


def test_hdr_is_minted_and_the_certificate_says_how_it_was_converted(mint, tmp_path):
    signal = [(sample_frames()[0] * (0.75 * 257)).astype(np.uint16)]  # HLG has white at 75%.
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": 18}
    certificate, _, swap, _ = mint(write_video(tmp_path / "hlg.mov", signal, pixels="yuv420p10le", tags=tags))
    assert certificate["inputs"]["clip"]["conversion"] == "HLG tone-mapped to 8-bit BT.709"
    assert certificate["verdict"] == "accepted" and swap.std() > 0.9 * sample_frames()[0].std()


def test_4k_comes_out_as_4k_with_only_the_face_changed(mint, tmp_path):
    frame = pasted(backdrop(3840, 2160), sample_frames()[0], 3000, 1500)
    certificate, real, swap, matte = mint(write_video(tmp_path / "4k.mp4", [frame]), format="lossless")
    assert certificate["verdict"] == "accepted" and swap.shape == (1, 2160, 3840, 3)
    assert np.array_equal(swap[matte == 0], real[matte == 0])
    assert matte[0, 1500:1850, 3000:3350].sum() == matte.sum() > 0


def test_a_face_that_fills_1080p_keeps_its_finest_detail_and_holds_still(identity, tmp_path):
    close = cv2.resize(sample_frames()[0][75:240, 30:323], (1920, 1080), interpolation=cv2.INTER_CUBIC)
    grain = np.random.default_rng(0).normal(0, 4, (2, 1080, 1920, 1))
    tracked = tracked_frames(tmp_path, (close + grain).clip(0, 255).astype(np.uint8))
    assert tracked.track.observations[0].size > 900
    (first, matte), (second, _) = previewed(pipeline.make(tracked, identity), silent)

    def finest(rgb):
        return cv2.Laplacian(rgb[..., 1].astype(np.float32), -1)[matte == 255].std()

    assert finest(first) == pytest.approx(finest(next(tracked.track.clip.frames())), rel=0.3)
    assert np.abs(cv2.blur(first.astype(np.float32) - second, (9, 9)))[matte == 255].mean() < 1


@pytest.mark.parametrize(("length", "segments"), [(80, 1), (81, 1), (82, 2)])
def test_clips_around_one_window_come_out_as_long_as_they_went_in(mint, tmp_path, length, segments):
    clip = write_video(tmp_path / "clip.mp4", [head(side=96)] * length)
    certificate, _, swap, matte = mint(clip, swapper="mesh", texture=False, budget=2)
    assert certificate["frames"] == len(swap) == length and matte.any(axis=(1, 2, 3)).all()
    assert len(certificate["segments"]) == segments


def test_a_subject_in_view_who_cannot_be_tracked_is_named_and_never_accepted(mint, tmp_path):
    frames = [pasted(backdrop(480, 320), head(i), 160, 80) for i in range(6)]
    for frame in frames[2:4]:
        frame[95:210, 185:290] = cv2.blur(frame[95:210, 185:290], (90, 90))
    certificate, _, _, matte = mint(write_video(tmp_path / "lost.mp4", frames), tau=0.5)
    assert (certificate["verdict"], certificate["untracked"]) == ("flagged", [2, 3])
    assert certificate["reasons"][0].startswith("frames 2-3: the subject may be in view") and not matte[2:4].any()


def test_of_two_people_who_trade_sizes_only_one_is_followed(tmp_path):
    frames = [
        pasted(pasted(backdrop(480, 230), head(i, 210 - 9 * i), 10, 10), scaled(sample_portrait(), 80 + 9 * i), 270, 20)
        for i in range(10)
    ]
    seen = tracked_frames(tmp_path, frames).track.observations
    assert len(seen) == 10 and all(face_centre(one.mesh)[0] < 230 for one in seen.values())


def test_a_full_disk_is_named_and_leaves_earlier_results_alone(sample_clip, sample_face, tmp_path, monkeypatch, capsys):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "earlier").mkdir()
    monkeypatch.setattr(Path, "write_text", full)
    files = [str(sample_clip), str(sample_face), "-o", str(tmp_path / "new")]
    assert main(["mint", *files, "--frames", "1", "--consent", "synthetic"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "No space left" in line and [entry.name for entry in tmp_path.iterdir()] == ["earlier"]


@contextlib.contextmanager
def moved_while_open(folder):
    """Collects what Windows would refuse: a move or a removal in `folder` of what this process holds open."""
    refused, watching = [], [True]

    def hook(event, arguments):
        if watching and event in ("os.rename", "os.remove", "shutil.rmtree"):
            paths = {Path(path) for path in arguments[:2] if str(path).startswith(str(folder))}
            held = [Path(file.path) for file in psutil.Process().open_files()]
            refused.extend(file for file in held if paths & {file, *file.parents} and file.name != ".lock")

    sys.addaudithook(hook)  # It cannot be taken off again.
    try:
        yield refused
    finally:
        watching.clear()


def test_no_file_is_moved_or_removed_while_it_is_open(tmp_path):
    folder = tmp_path / "Дані 動画 é"
    folder.mkdir()
    write_video(folder / "a clip.mp4", sample_frames()[:2], sound=[("aac", np.zeros(6000))])
    Image.fromarray(sample_portrait()).save(folder / "обличчя.png")
    (folder / "list.csv").write_text("clip,face,consent\na clip.mp4,обличчя.png,synthetic\n", encoding="utf-8")
    with moved_while_open(tmp_path) as refused:
        assert main(["batch", str(folder / "list.csv"), "-o", str(folder / "set")]) == 0
        (certificate,) = folder.glob("set/pairs/*/certificate.json")
        assert json.loads(certificate.read_bytes())["frames"] == 2
        assert main(["forget", str(folder / "обличчя.png"), str(folder / "set"), "--yes"]) == 0
        assert not refused
        with (folder / "list.csv").open("rb"):
            (folder / "list.csv").unlink()
        assert refused


@pytest.mark.parametrize("stage", ["Saving", "Reading back"])
def test_a_cancelled_save_closes_its_files_before_it_removes_them(minted, tmp_path, stage):
    def cancel(now, done, total):
        if (now, done) == (stage, 2):
            raise KeyboardInterrupt

    with moved_while_open(tmp_path) as refused, pytest.raises(KeyboardInterrupt):
        save(minted, tmp_path / "mint", progress=cancel)
    assert not refused

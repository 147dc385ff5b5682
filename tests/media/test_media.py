import itertools
import struct
import zlib
from fractions import Fraction

import av
import numpy as np
import pytest
from footage import backdrop, sample_frames, sample_portrait, scaled, write_video
from PIL import Image, ImageFile

from aia_core.errors import InputError
from aia_core.media import NOTICE
from aia_core.media import clip as clips
from aia_core.media.clip import open_clip
from aia_core.media.decoding import landing
from aia_core.media.formats import Encoding
from aia_core.media.overlay import Overlay
from aia_core.media.photo import read_photo
from aia_core.media.samples import rgb_of
from aia_core.media.writer import saved_path, writing


def small(count=6):
    return [scaled(frame, 96)[:64] for frame in sample_frames()[:count]]


def rewritten(source, format="mp4", paint=None, **trim):
    clip, path = open_clip(source, **trim), saved_path(source.parent, "out", format)
    with writing(path, Encoding(clip, format)) as write:
        for plate in clip.plates():
            before = rgb_of(plate.picture)[11:40, 7:40]
            write(plate, [Overlay(7, 11, before, np.full_like(before, paint))] if paint else [])
    return path


def decoded(path):
    return np.stack(list(open_clip(path).frames())).astype(int)


def times(path):
    return [picture.pts * picture.time_base for picture in open_clip(path).pictures()]


def click_times(path):
    with av.open(str(path)) as file:
        peaks = {track.index: (0, None) for track in file.streams.audio}
        for packet in file.demux(*file.streams.audio):
            for block in packet.decode():
                level = np.abs(block.to_ndarray()).max(0)
                peak = level.max(), block.time + level.argmax() / block.sample_rate
                peaks[packet.stream.index] = max(peaks[packet.stream.index], peak, key=lambda p: p[0])
    return [time for _, time in peaks.values()]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotation_tag_gives_upright_frames_in_and_out(tmp_path, turns):
    stored = [np.rot90(frame, -turns) for frame in small()]
    path = write_video(tmp_path / "phone.mp4", stored, rotation=90 * turns)
    assert np.array_equal(decoded(path), small())
    assert np.array_equal(decoded(rewritten(path, "lossless")), small())


@pytest.mark.parametrize("format", ["mp4", "prores"])
def test_every_frame_of_a_variable_rate_clip_keeps_its_time(tmp_path, format):
    path = write_video(tmp_path / "vfr.mp4", small(), times=[0, 33, 70, 200, 216, 500])
    assert times(rewritten(path, format)) == [Fraction(ms, 1000) for ms in (0, 33, 70, 200, 216, 500)]


def test_a_fractional_rate_stays_exact(tmp_path):
    path = write_video(tmp_path / "ntsc.mp4", small(), rate=Fraction(60000, 1001))
    assert times(rewritten(path)) == [Fraction(1001 * frame, 60000) for frame in range(6)]


@pytest.mark.parametrize(("suffix", "codec"), [(".mp4", "aac"), (".mov", "pcm_s16le"), (".mkv", "libopus")])
@pytest.mark.parametrize("format", ["mp4", "prores"])
def test_every_audio_track_stays_in_step_after_a_trim(tmp_path, suffix, codec, format):
    clicks = np.zeros((2, 72000))
    clicks[0, 36000:36020] = clicks[1, 48000:48020] = 0.9
    path = write_video(tmp_path / f"sound{suffix}", small(24), sound=[(codec, click) for click in clicks])
    out = rewritten(path, format, start=8, frames=12)
    assert len(times(out)) == 12
    start = float(times(path)[8])
    assert click_times(out) == pytest.approx([time - start for time in click_times(path)], abs=0.008)


@pytest.mark.parametrize(("matrix", "levels"), list(itertools.product([1, 2, 6], [1, 2])))
def test_colour_and_tags_survive(tmp_path, matrix, levels):
    plain = [backdrop(96, 64)] * 2
    tags = {"colorspace": matrix, "color_range": levels, "color_primaries": 1, "color_trc": 1}
    path = write_video(tmp_path / "tagged.mp4", plain, pixels="yuv420p", tags=tags)
    assert np.abs((decoded(path) - plain).mean((0, 1, 2))).max() < 2
    out = rewritten(path, paint=(200, 60, 90))
    assert np.abs((decoded(out) - decoded(path))[:, 44:].mean((0, 1, 2))).max() < 0.3
    assert decoded(out)[:, 15:36, 11:36].mean((0, 1, 2)) == pytest.approx((200, 60, 90), abs=1.5)
    picture = next(open_clip(out).pictures())
    assert {name: getattr(picture, name) for name in tags} == tags


@pytest.mark.parametrize(("transfer", "name", "grey"), [(16, "PQ", 0.38), (18, "HLG", 0.38)])
def test_hdr_grey_comes_out_as_sdr_grey(tmp_path, transfer, name, grey):
    """ITU-R BT.2408 puts an 18% card at 38% of the signal, in both systems."""
    card = [np.full((32, 32, 3), round(grey * 65535), np.uint16)]
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    path = write_video(tmp_path / "hdr.mp4", card, pixels="yuv420p10le", tags=tags)
    assert name in Encoding(open_clip(path), "mp4").conversion
    out = rewritten(path)
    assert decoded(out).mean() == pytest.approx(255 * (26 / 203) ** (1 / 2.4), abs=3)
    assert next(open_clip(out).pictures()).color_trc == 1


@pytest.mark.parametrize("format", ["mp4", "lossless", "png"])
def test_an_odd_size_is_kept_and_the_file_says_it_is_synthetic(tmp_path, format):
    frames = [frame[:63, :95] for frame in small(2)]
    out = rewritten(write_video(tmp_path / "odd.mp4", frames), format)
    assert np.abs(decoded(out) - frames).mean() <= (2 if format == "mp4" else 0)
    with Image.open(out / "000001.png") if format == "png" else av.open(str(out)) as file:
        assert (file.info["Comment"] if format == "png" else file.metadata["comment"]) == NOTICE


@pytest.mark.parametrize("name", ["a b é 動画.mkv", "x.webm", "x.avi", "x.gif", "x.webp", "frames"])
def test_other_containers_keep_their_frames_in_order(tmp_path, name):
    path, frames = tmp_path / name, [np.full((32, 48, 3), 20 * level, np.uint8) for level in range(12)]
    if name == "frames":
        path.mkdir()
        for number, frame in enumerate(frames, start=1):
            Image.fromarray(frame).save(path / f"shot_{number}.png")
    elif path.suffix in (".gif", ".webp"):
        first, *rest = map(Image.fromarray, frames)
        first.save(path, save_all=True, append_images=rest, duration=50, lossless=True)
    else:
        write_video(path, frames, pixels="yuv420p", codec={".webm": "libvpx-vp9", ".avi": "mpeg4"}.get(path.suffix))
    out = rewritten(path, start=1)
    assert decoded(out).mean((1, 2, 3)) == pytest.approx(range(20, 240, 20), abs=4)
    assert times(out) == sorted(set(times(out)))


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
@pytest.mark.parametrize("kept", [0.0, 0.02, 0.5, 0.9])
def test_a_truncated_file_is_refused(tmp_path, suffix, kept):
    path = write_video(tmp_path / f"cut{suffix}", small(24))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match=r"truncated|empty"):
        decoded(path)


def test_a_playlist_is_not_followed_to_another_file(tmp_path):
    write_video(tmp_path / "other.mp4", small())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="not a video"):
        open_clip(tmp_path / "list.mp4")


@pytest.mark.parametrize("kind", ["exif", "rgba", "cmyk", "grey", "grey16"])
def test_a_photo_reads_the_same_however_it_was_saved(tmp_path, kind):
    clean = Image.fromarray(sample_portrait()[:300])
    clean = clean.convert("L").convert("RGB") if "grey" in kind else clean
    path, exif = tmp_path / ("photo.tif" if kind == "cmyk" else "photo.png"), Image.Exif()
    if kind == "exif":
        exif[0x0112] = 6
        clean.rotate(90, expand=True).save(path, exif=exif)
    elif kind == "grey16":
        Image.fromarray(np.asarray(clean)[..., 0].astype(np.uint16) * 257).save(path)
    else:
        clean.convert({"rgba": "RGBA", "cmyk": "CMYK", "grey": "L"}[kind]).save(path)
    assert np.array_equal(read_photo(path), clean)


def test_ten_bits_are_reduced_without_a_cast_and_the_facts_say_so(tmp_path):
    plain = [backdrop(96, 64)]
    path = write_video(tmp_path / "deep.mov", plain, pixels="yuv422p10le", tags={"colorspace": 1}, codec="prores_ks")
    assert Encoding(open_clip(path), "mp4").conversion == "10-bit reduced to 8-bit"
    assert np.abs((decoded(rewritten(path)) - plain).mean((0, 1, 2))).max() < 2


def test_an_avi_with_b_frames_keeps_even_times_and_its_sound_in_step(tmp_path):
    sound = [("pcm_s16le", 0.9 * (np.arange(36000) // 20 == 600))]
    out = rewritten(write_video(tmp_path / "old.avi", small(12), pixels="yuv420p", codec="libx264", sound=sound))
    assert times(out) == [Fraction(frame, 16) for frame in range(12)]
    assert click_times(out) == pytest.approx([0.25], abs=0.008)


def test_an_animated_webp_is_read_under_any_name(tmp_path, sample_clip):
    (tmp_path / "saved.gif").write_bytes(sample_clip.read_bytes())
    assert np.array_equal(next(open_clip(tmp_path / "saved.gif", start=3).frames()), sample_frames()[3])


def test_a_stray_picture_among_numbered_frames_does_not_become_one(tmp_path):
    for name in ("shot_1.png", "shot_2.PNG", "reference_2031.jpg"):
        Image.fromarray(small(1)[0]).save(tmp_path / name)
    with pytest.raises(InputError, match=r"mixes reference_2031\.jpg and shot_2"):
        open_clip(tmp_path)


def png_that_claims(path, width, height):
    Image.new("L", (1, 1)).save(path)
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    return path


@pytest.mark.parametrize(
    ("size", "words"), [((16320, 12240), "decoded"), ((16320, 12900), "limit of 210"), ((10**5, 10**5), "limit of 210")]
)
def test_a_photo_past_the_limit_is_refused_from_its_header_and_a_phone_s_largest_is_not(
    tmp_path, monkeypatch, size, words
):
    path = png_that_claims(tmp_path / "large.png", *size)

    def load(image):
        raise OSError("decoded")

    monkeypatch.setattr(ImageFile.ImageFile, "load", load)
    with pytest.raises(InputError, match=words):
        read_photo(path)


@pytest.mark.parametrize("name", ["wide.mp4", "wide.webp", "frames/1.png"])
def test_8k_is_within_the_limit_on_frame_size_and_more_is_refused(tmp_path, name):
    def clip_of(width):
        path, rgb = tmp_path / name, np.zeros((16, width, 3), np.uint8)
        path.parent.mkdir(exist_ok=True)
        write_video(path, [rgb]) if path.suffix == ".mp4" else Image.fromarray(rgb).save(path)
        return open_clip(path.parent if path.suffix == ".png" else path)

    assert clip_of(8192).facts.width == 8192
    with pytest.raises(InputError, match="8194×16; the limit is 8192"):
        clip_of(8194)


def test_a_clip_past_the_limit_on_length_is_refused_but_a_part_of_it_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "MAX_FRAMES", 5)
    path = write_video(tmp_path / "long.mp4", small(6))
    assert open_clip(path, start=1).length == open_clip(path, frames=5).length == 5
    with pytest.raises(InputError, match="6 frames; the limit is 5"):
        open_clip(path)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("closed.mp4", "libx264", {"g": "8"}),
        ("open.mkv", "libx264", {"x264-params": "keyint=8:open-gop=1:b-adapt=0"}),
        ("refresh.mp4", "libx264", {"x264-params": "keyint=8:intra-refresh=1"}),
        ("phone.mov", "libx265", {"x265-params": "keyint=8:b-adapt=0:log-level=none"}),
        ("web.webm", "libvpx-vp9", {"g": "8"}),
    ],
)
def test_a_late_start_is_reached_by_seeking_and_gives_the_very_same_frames(tmp_path, name, codec, options):
    frames, uneven = [np.roll(small(1)[0], shift, 1) for shift in range(44)], [40 * n + n % 3 for n in range(44)]
    path = write_video(tmp_path / name, frames, times=uneven, pixels="yuv420p", codec=codec, tags={"options": options})
    with av.open(str(path)) as file:
        assert landing(file, 35).keyframe > 0
    whole = decoded(path)
    for start in range(20, 44):
        assert np.array_equal(list(open_clip(path, start, 2).frames()), whole[start : start + 2])


@pytest.mark.parametrize("stage", ["Opening", "Hashing"])
def test_a_large_file_can_be_cancelled_while_it_is_opened(tmp_path, stage):
    noise = np.random.default_rng(0).integers(0, 256, (4, 400, 400, 3), np.uint8)

    def cancel(now, done, total):
        if now == stage and 0 < done < total:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        open_clip(write_video(tmp_path / "large.mp4", noise), progress=cancel)


def test_a_title_in_a_windows_code_page_does_no_harm(tmp_path):
    path = write_video(tmp_path / "titled.mkv", small(), sound=[("aac", np.zeros(9000))])
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Café".encode("cp1252")))
    assert np.array_equal(decoded(rewritten(path, "lossless")), small())


@pytest.mark.parametrize("name", ["still.png", "100%d.jpg"])
def test_one_picture_is_a_clip_of_one_frame(tmp_path, name):
    Image.fromarray(small(1)[0]).save(tmp_path / name)
    assert np.array_equal(decoded(tmp_path / name), [read_photo(tmp_path / name)])

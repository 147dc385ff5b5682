"""What a plate holds comes out again. Files are made and read by the system's FFmpeg; test_deliveries.py has mints."""

import functools
import io
import shutil
from fractions import Fraction

import cv2
import numpy as np
import OpenImageIO as oiio
import pytest
from footage import backdrop, sample_portrait
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from readers import encoded, ffmpeg, needs_ffmpeg, pixels, probe

from aia_core.errors import InputError, MissingAssetError
from aia_core.media import NOTICE
from aia_core.media.clip import open_clip
from aia_core.media.formats import FORMATS, Encoding, check_format, format_for
from aia_core.media.label import label_above
from aia_core.media.overlay import Overlay
from aia_core.media.photo import read_photo
from aia_core.media.samples import Samples, rgb_of
from aia_core.media.timecode import Timecode, frame_rate, timecode_of, unpacked
from aia_core.media.transfer import HLG, LINEAR, LOG, PQ
from aia_core.media.writer import saved_path, writing
from aia_core.output.layers import face_layer

pytestmark = needs_ffmpeg

SCENE = backdrop(96, 64) // 4 + np.array([110, 90, 80], np.uint8)
BOX = np.s_[11:51, 7:57]
MATTE = cv2.circle(np.zeros((40, 50), np.uint8), (25, 20), 17, 255, -1)
INSIDE = np.pad(MATTE > 0, ((11, 13), (7, 39)))
MIDDLE = np.s_[:, 26:36, 27:37]
HDR_TAGS = "-colorspace", "bt2020nc", "-color_primaries", "bt2020", "-color_trc"


def deep(alpha=False, count=2):
    """(T, 64, 96, C) 16-bit codes that use their lower bits, and a soft alpha."""
    grain = np.random.default_rng(0).integers(0, 257, (count, 64, 96, 3))
    colour = (SCENE.astype(int) * 257 + grain).astype(np.uint16)
    ramp = np.broadcast_to(np.linspace(-80000, 500000, 96).clip(0, 65535)[:, None], (count, 64, 96, 1))
    return np.concatenate([colour, ramp.astype(np.uint16)], 3) if alpha else colour


def changed(source, format, by=(20, -10, 5), label=False, **trim):
    """The clip, `by` levels brighter in a disc."""
    clip = open_clip(source, **trim)
    encoding = Encoding(clip, format_for(clip, format))
    path = saved_path(source.parent, f"out_{format}", encoding.format)
    with writing(path, encoding) as write:
        for plate in clip.plates():
            before = rgb_of(plate.picture)[BOX]
            after = (before + np.multiply(by, MATTE[..., None] > 0)).clip(0, 255).astype(np.uint8)
            face = [Overlay(7, 11, before, after, MATTE)]
            write(plate, [*face, label_above(plate.picture, face)] if label else face)
    return path


def write_exr(path, values, kind="half", names=None, origin=(0, 0), frame=None, **attributes):
    spec = oiio.ImageSpec(values.shape[1], values.shape[0], values.shape[2], kind)
    spec.channelnames, (spec.x, spec.y) = names or spec.channelnames, origin
    spec.full_width, spec.full_height = frame or values.shape[1::-1]
    for name, value in attributes.items():
        spec.attribute(name.replace("_", ":"), *value)
    path.parent.mkdir(exist_ok=True)
    file = oiio.ImageOutput.create(str(path))
    assert file.open(str(path), spec) and file.write_image(np.ascontiguousarray(values)) and file.close()
    return path.parent


SOURCES = {
    "16-bit PNG with alpha": ("in/a.%04d.png", True, ()),
    "16-bit TIFF with alpha": ("in/a.%04d.tif", True, ()),
    "8-bit PNG with alpha": ("in/a.%04d.png", True, ("-pix_fmt", "rgba")),
    "10-bit DPX": ("in/a.%04d.dpx", False, ("-pix_fmt", "gbrp10le")),
    "12-bit DPX": ("in/a.%04d.dpx", False, ("-pix_fmt", "gbrp12le")),
    "ProRes 4444": ("in.mov", True, ("-c:v", "prores_ks", "-pix_fmt", "yuva444p10le")),
    "ProRes 422": ("in.mov", False, ("-c:v", "prores_ks", "-pix_fmt", "yuv422p10le")),
    "10-bit H.264": ("in.mp4", False, ("-pix_fmt", "yuv420p10le")),
    "10-bit HLG": ("in.mp4", False, ("-pix_fmt", "yuv420p10le", *HDR_TAGS, "arib-std-b67")),
    "Animation": ("in.mov", True, ("-c:v", "qtrle")),
}


@pytest.fixture(scope="module")
def source_of(tmp_path_factory):
    """Each is encoded once, and copied into the test's folder."""

    @functools.cache
    def made(name):
        file, alpha, options = SOURCES[name]
        return encoded(tmp_path_factory.mktemp("source") / file, deep(alpha), *options)

    return lambda folder, name: shutil.copytree(made(name).parent, folder / "copy") / made(name).name


@pytest.mark.parametrize(
    ("name", "format"),
    [
        *((name, "lossless") for name in SOURCES if "DPX" not in name and "4444" not in name),
        *((name, "png") for name in ("16-bit PNG with alpha", "16-bit TIFF with alpha", "8-bit PNG with alpha")),
        *((name, "dpx") for name in ("10-bit DPX", "12-bit DPX", "16-bit PNG with alpha")),
        ("Animation", "png"),
    ],
)
def test_outside_the_matte_every_bit_is_the_plate_s(source_of, tmp_path, name, format):
    source = source_of(tmp_path, name)
    out = changed(source, format)
    layout = "rgba" if open_clip(source).facts.depth == 8 else "rgba64le"
    real, saved = pixels(source, layout), pixels(out, layout)
    assert np.array_equal(saved[:, ~INSIDE], real[:, ~INSIDE]) and np.array_equal(saved[..., 3], real[..., 3])
    seen = [np.stack(list(open_clip(path).frames()))[MIDDLE].mean((0, 1, 2)) for path in (out, source)]
    assert seen[0] - seen[1] == pytest.approx((20, -10, 5), abs=1)
    assert Encoding(open_clip(source), format).conversion is None


def test_12_bit_yuv_with_alpha_is_exact_in_the_upper_bits_of_16(source_of, tmp_path):
    source = source_of(tmp_path, "ProRes 4444")
    real, saved = (
        np.frombuffer(ffmpeg("-i", path, "-f", "rawvideo", "-"), "<u2").reshape(2, 4, 64, 96)
        for path in (source, changed(source, "lossless"))
    )
    assert np.array_equal((saved >> 4)[..., ~INSIDE], real[..., ~INSIDE])


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["16-bit PNG with alpha", "ProRes 4444", "10-bit H.264"])
def test_any_plate_looks_the_same_in_any_format(source_of, tmp_path, name, format):
    source = source_of(tmp_path, name)
    real, saved = (np.stack(list(open_clip(path).frames(flat=True))) for path in (source, changed(source, format)))
    error = saved.astype(float) - real
    assert np.abs(error[:, ~INSIDE]).mean() < 2
    assert error[MIDDLE].mean((0, 1, 2)) == pytest.approx((20, -10, 5), abs=2)


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("16-bit PNG with alpha", "png"),
        ("8-bit PNG with alpha", "png"),
        ("10-bit DPX", "dpx"),
        ("Animation", "prores"),
        ("10-bit H.264", "prores"),
        ("10-bit HLG", "mp4"),
    ],
)
def test_auto_keeps_depth_and_alpha(source_of, tmp_path, name, format):
    assert format_for(open_clip(source_of(tmp_path, name)), "auto") == format


def test_alpha_and_depth_that_begin_after_the_first_frame_are_kept(tmp_path):
    source = encoded(tmp_path / "in/%d.png", deep(alpha=True))
    Image.fromarray(SCENE).save(source / "1.png")
    saved = pixels(changed(source, "auto"))
    assert np.array_equal(saved[1][~INSIDE], deep(alpha=True)[1][~INSIDE]) and saved[0, ..., 3].min() == 65535


@pytest.mark.parametrize("format", ["prores", "lossless", "dpx"])
@pytest.mark.parametrize("layout", ["yuv420p10le", "yuva444p10le"])
def test_an_odd_size_is_kept_at_any_depth(tmp_path, layout, format):
    source = encoded(tmp_path / "in.mkv", deep(alpha=True)[:, :63, :95], "-c:v", "ffv1", "-pix_fmt", layout)
    for path in (source, changed(source, format, by=0)):
        assert np.abs(next(open_clip(path).frames()).astype(int) - SCENE[:63, :95]).mean() < 2


@pytest.mark.parametrize(("level", "format"), [(0, "exr"), (0, "auto"), (255, "auto")])
def test_an_unused_alpha_channel_is_no_transparency(tmp_path, level, format):
    rgba = np.dstack([SCENE, np.full((64, 96), level, np.uint8)])
    source = encoded(tmp_path / "in/%d.png", [rgba])
    assert (
        np.abs(next(open_clip(changed(source, format, by=0)).frames(flat=True)).astype(int) - rgba[..., :3]).mean() < 3
    )


@pytest.mark.parametrize(
    ("name", "options"), [("in.webm", ("-pix_fmt", "yuva420p")), ("in.gif", None), ("in.webp", None), ("in.png", None)]
)
def test_the_web_s_kinds_of_alpha_are_kept(tmp_path, name, options):
    frames, path = (deep(alpha=True) >> 8).astype(np.uint8), tmp_path / name
    frames[..., 3], frames[1, :9, :, :3] = 255 * (frames[..., 3] > 128), 0
    first, second = map(Image.fromarray, frames)
    encoded(path, frames, *options) if options else first.save(path, save_all=True, append_images=[second], duration=50)
    assert np.abs(pixels(changed(path, "auto"), "rgba")[..., 3].astype(int) - frames[..., 3]).mean() < 1


def test_mp4_hides_what_was_keyed_out_and_says_what_it_lost(tmp_path):
    source = encoded(tmp_path / "in/a.%04d.png", deep(alpha=True), "-start_number", 1001)
    assert np.abs(pixels(changed(source, "mp4"), "rgb24")[:, :, :6].astype(int) - 128).max() <= 3
    encoding = Encoding(open_clip(source), "mp4")
    assert encoding.conversion == "16-bit reduced to 8-bit"
    assert list(encoding.losses()) == ["the alpha (transparent areas are grey)", "the frame numbers"]


@pytest.mark.parametrize(("name", "format"), [("16-bit PNG with alpha", "png"), ("ProRes 4444", "prores")])
def test_the_label_shows_where_the_plate_is_clear(source_of, tmp_path, name, format):
    assert (pixels(changed(source_of(tmp_path, name), format, label=True), "rgba")[:, 46:54, 9:12, 3] == 255).all()


@pytest.mark.parametrize(
    ("name", "profile", "layout"), [("ProRes 422", "HQ", "yuv422p10le"), ("ProRes 4444", "4444", "yuva444p12le")]
)
def test_prores_is_hq_or_4444(source_of, tmp_path, name, profile, layout):
    found = probe(changed(source_of(tmp_path, name), "prores"))
    assert [found["streams"][0][key] for key in ("codec_name", "profile", "pix_fmt")] == ["prores", profile, layout]
    assert found["format"]["tags"]["comment"] == NOTICE and found["format"]["filename"].endswith(".mov")


def test_colour_tags_that_only_the_container_has_are_kept(tmp_path):
    out = changed(encoded(tmp_path / "in.mov", deep(), "-c:v", "prores_ks", *HDR_TAGS, "arib-std-b67"), "auto")
    assert b"colrnclc" + bytes([0, 9, 0, 18, 0, 9]) in out.read_bytes()


@pytest.mark.parametrize("format", ["prores", "png"])
def test_hdr_stays_hdr_where_the_format_allows(source_of, tmp_path, format):
    source = source_of(tmp_path, "10-bit HLG")
    out = changed(source, format)
    assert open_clip(out).facts.transfer is HLG
    assert np.abs(pixels(out)[:, ~INSIDE].astype(int) - pixels(source)[:, ~INSIDE]).mean() < 300
    seen = [np.stack(list(open_clip(path).frames()))[MIDDLE].mean((0, 1, 2)) for path in (out, source)]
    assert seen[0] - seen[1] == pytest.approx((20, -10, 5), abs=2)


@pytest.mark.parametrize("transfer", [LINEAR, LOG, PQ, HLG], ids=lambda transfer: transfer.name)
def test_each_transfer_function_is_undone_by_its_inverse(transfer):
    shown = np.random.default_rng(0).uniform(0.1, 0.95, (16, 16, 3)).astype(np.float32)
    stored = transfer.from_display(shown)
    assert transfer.to_display(stored if transfer is LINEAR else stored.round().astype(int)) == pytest.approx(
        shown, abs=0.002
    )


def test_cineon_has_its_black_and_white_where_kodak_put_them():
    codes = np.round(np.array([95, 685]) / 1023 * 65535).astype(int)
    assert LOG.light(codes) == pytest.approx([0, 1], abs=0.001)


def test_a_face_on_a_10_bit_gradient_has_no_8_bit_steps(tmp_path):
    """The face is another gradient, a level to ten pixels, known only to 8 bits."""
    ramp = np.broadcast_to(np.linspace(100, 108, 96)[None, :, None], (64, 96, 3))
    face = np.broadcast_to(np.linspace(160, 150, 96)[None, :, None], (64, 96, 3))
    clip = open_clip(encoded(tmp_path / "in/%d.png", [(np.round(ramp * 4) * 64.25).astype(np.uint16)]))
    with writing(tmp_path / "out", Encoding(clip, "png")) as write:
        (plate,) = clip.plates()
        write(
            plate, [Overlay(0, 0, rgb_of(plate.picture), face.round().astype(np.uint8), np.full((64, 96), 255, "u1"))]
        )
    row = pixels(tmp_path / "out")[0, 32, 10:-10, 1] / 257
    assert np.abs(np.diff(row)).max() < 0.5
    assert (row - face[32, 10:-10, 1]).std() < 0.12  # Rounding to 8 bits leaves 0.29.


@pytest.mark.parametrize("kind", ["half", "float"])
def test_exr_keeps_light_above_1_its_timecode_and_its_rate_but_no_place(tmp_path, kind):
    values = (deep(alpha=True)[0] / 65535).astype(np.float32) ** 2
    values[..., :3] *= values[..., 3:]
    values[:20, :, :3], values[60:, :, 2] = 37.5, -0.01
    tags = {
        "smpte_TimeCode": ("timecode", (0x01001023, 0)),
        "FramesPerSecond": ("rational", (25, 1)),
        "latitude": (52.0,),
    }
    for number in (1001, 1002, 1003):
        source = write_exr(tmp_path / f"in/sh010.{number}.exr", values, kind, compression=("dwaa",), **tags)
    out = changed(source, "auto", start=2)
    real, saved = (oiio.ImageBuf(str(folder / "sh010.1003.exr")) for folder in (source, out))
    before, after = real.get_pixels("float"), pixels(out, "gbrapf32le")[0]
    assert np.array_equal(after[~INSIDE], before[~INSIDE]) and after.max() > 37 and after.min() < 0
    assert np.array_equal(after[..., 3], before[..., 3]) and str(saved.spec().format) == kind
    assert saved.spec().getattribute("latitude") is None
    clip = open_clip(out)
    assert (str(clip.timecode), clip.facts.rate, clip.first_number) == ("01:00:11:00", 25, 1003)
    assert "clipped at white" in Encoding(clip, "prores").conversion


def test_exr_keeps_its_overscan_and_names_the_passes_that_it_drops(tmp_path):
    values = np.random.default_rng(0).uniform(0.1, 0.5, (72, 104, 4)).astype(np.float32)
    source = write_exr(tmp_path / "in/1.exr", values, "float", ("R", "G", "B", "Z"), (-4, -4), (96, 64))
    saved = oiio.ImageBuf(str(changed(source, "exr") / "1.exr"))
    assert (saved.spec().x, saved.spec().full_width, saved.spec().channelnames) == (-4, 96, ("R", "G", "B"))
    assert np.array_equal((saved.get_pixels("float") != values[..., :3]).any(2), np.pad(INSIDE, 4))
    assert list(Encoding(open_clip(source), "exr").losses()) == ["the channel Z"]


def test_log_dpx_stays_log_and_keeps_its_timecode(tmp_path):
    tags = {
        "oiio_BitsPerSample": (10,),
        "dpx_Transfer": ("Printing density",),
        "smpte_TimeCode": ("timecode", (0x10, 0)),
    }
    source = write_exr(tmp_path / "in/1.dpx", deep()[0], "uint16", **tags)
    out = changed(source, "auto")
    assert np.array_equal(pixels(out)[:, ~INSIDE], pixels(source)[:, ~INSIDE])
    assert (open_clip(out).facts.transfer, str(open_clip(out).timecode)) == (LOG, "00:00:00:10")
    assert probe(changed(source, "prores"))["streams"][0]["tags"]["timecode"] == "00:00:00:10"


def test_a_dpx_with_no_television_header_has_no_timecode(source_of, tmp_path):
    assert open_clip(source_of(tmp_path, "10-bit DPX")).timecode is None


def test_a_missing_library_is_named_before_any_work(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(MissingAssetError, match="pip install OpenImageIO"):
        check_format("exr")


@pytest.mark.parametrize("suffix", ["png", "tif", "dpx", "exr"])
def test_a_truncated_frame_is_named(tmp_path, suffix):
    source = encoded(tmp_path / f"in/%d.{suffix}", deep())
    file = source / f"2.{suffix}"
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(InputError, match=rf"2\.{suffix}"):
        list(open_clip(source).frames())


def test_a_colour_profile_goes_along_with_the_values_that_it_describes(tmp_path):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red], profile[blue] = profile[blue], profile[red]
    (tmp_path / "in").mkdir()
    Image.fromarray(backdrop(96, 64)).save(tmp_path / "in/1.png", icc_profile=bytes(profile))
    with Image.open(changed(tmp_path / "in", "png") / "1.png") as saved:
        assert saved.info["icc_profile"] == profile
        assert np.array_equal(np.asarray(saved)[~INSIDE], backdrop(96, 64)[~INSIDE])
    as_seen = pixels(changed(tmp_path / "in", "lossless"), "rgb24")[0].astype(int)
    assert np.abs(as_seen - backdrop(96, 64)[..., ::-1])[~INSIDE].max() <= 2


def test_frames_keep_their_names_and_take_a_rate(tmp_path):
    source = encoded(tmp_path / "in/sh010_v2.%04d.tif", deep(count=3), "-start_number", 1001)
    names = sorted(file.name for file in changed(source, "png", start=1).iterdir())
    assert names == ["sh010_v2.1002.png", "sh010_v2.1003.png"] and open_clip(source, 1).first_number == 1002
    assert probe(changed(source, "prores", rate=frame_rate("23.976")))["streams"][0]["r_frame_rate"] == "24000/1001"
    with pytest.raises(InputError, match="its own frame times"):
        open_clip(tmp_path / "out_prores.mov", rate=Fraction(25))


@pytest.mark.parametrize("text", ["0", "-24", "fast", "1/0", "nan", "1e9"])
def test_a_rate_that_is_none_is_refused(text):
    with pytest.raises(InputError, match="frame rate"):
        frame_rate(text)


def test_a_gap_in_the_frames_used_is_named(tmp_path):
    for number in (1, 2, 3, 4, 7, 8, 10):
        Image.new("RGB", (8, 8)).save(tmp_path / f"sh010.{number:04}_v2.png")
    with pytest.raises(InputError, match="missing the frames numbered 5 to 6, 9;"):
        open_clip(tmp_path)
    assert open_clip(tmp_path, frames=4).length == 4 and open_clip(tmp_path, whole=False).length == 7


@pytest.mark.parametrize("suffix", ["gif", "apng", "webp"])
def test_no_part_of_an_animation_passes_for_the_whole(tmp_path, suffix):
    first, *rest = (Image.fromarray(backdrop(24, 16, seed)) for seed in range(4))
    first.save(whole := io.BytesIO(), "png" if suffix == "apng" else suffix, save_all=True, append_images=rest)
    path, content = tmp_path / f"a.{suffix}", whole.getvalue()
    path.write_bytes(content + b"padding" * (suffix == "gif"))
    assert open_clip(path).length == 4
    for kept in (*range(40, len(content) - 13, 97), *([len(content) - 1] * (suffix == "gif"))):
        path.write_bytes(content[:kept])
        with pytest.raises(InputError, match=r"truncated|not a"):
            open_clip(path)


@pytest.mark.parametrize(
    ("suffix", "text", "format"), [("mp4", "mov_text", "mp4"), ("mkv", "srt", "prores"), ("mkv", "ass", "lossless")]
)
def test_timecode_subtitles_and_languages_follow_a_trim_and_the_place_does_not(tmp_path, suffix, text, format):
    lines = [(0.1, 0.3, "Gone"), (0.4, 0.75, "Привет"), (1.0, 1.9, "<i>Two</i>\nlines"), (1.95, 2.0, "Late")]
    srt = (f"{n}\n00:00:{a:06.3f} --> 00:00:{b:06.3f}\n{words}\n" for n, (a, b, words) in enumerate(lines, 1))
    (tmp_path / "a.srt").write_text("\n".join(srt).replace(".", ","), encoding="utf-8")
    Image.new("RGB", (8, 8)).save(tmp_path / "cover.png")
    tone = "-f", "lavfi", "-i", "sine=d=2"
    ffmpeg(
        *("-f", "lavfi", "-i", "testsrc=s=96x64:r=24:d=2", *tone, *tone, "-i", tmp_path / "a.srt"),
        *("-i", tmp_path / "cover.png", *(word for n in range(5) for word in ("-map", n))),
        *("-c:v:1", "png", "-disposition:v:1", "attached_pic", "-c:a:0", "aac", "-c:a:1", "ac3", "-c:s", text),
        *("-timecode", "01:00:00:00", "-metadata", "location=+52.5+013.4/", "-metadata:s:s:0", "language=rus"),
        *("-metadata:s:a:0", "language=eng", "-metadata:s:a:1", "language=fra", source := tmp_path / f"in.{suffix}"),
    )
    out = changed(source, format, start=12, frames=24)
    found = probe(out)
    tracks = [(track["codec_type"], track["tags"].get("language", "und")) for track in found["streams"]]
    assert tracks[:-1] == [("video", "und"), ("audio", "eng"), ("audio", "fra"), ("subtitle", "rus")]
    assert found["streams"][-1]["tags"]["timecode"] == "01:00:00:12" and "52.5" not in str(found)
    written = ffmpeg("-i", out, "-f", "srt", "-").decode()
    assert "00:00:00,000 --> 00:00:00,25" in written and "Привет" in written and "<i>Two" in written
    assert "00:00:00,500 --> 00:00:00,99" in written or "00:00:00,500 --> 00:00:01,00" in written
    assert "Gone" not in written and "Late" not in written
    assert {"the timecode", "the sound", "the subtitles"} <= set(Encoding(open_clip(source), "png").losses())


@pytest.mark.parametrize(
    ("start", "frames", "rate", "end"),
    [
        ("00:00:59;29", 1, "29.97", "00:01:00;02"),
        ("00:09:59;29", 1, "29.97", "00:10:00;00"),
        ("00:00:00;00", 107892, "29.97", "01:00:00;00"),
        ("00:00:59;59", 1, "59.94", "00:01:00;04"),
        ("23:59:59:23", 2, "23.976", "00:00:00:01"),
    ],
)
def test_timecode_counts_as_smpte_does(start, frames, rate, end):
    assert str(timecode_of(start).after(frames, frame_rate(rate))) == end


@given(st.integers(0, 10**6), st.integers(0, 10**6), st.booleans())
def test_timecodes_add_up_and_survive_a_header(first, second, drop):
    zero, rate = Timecode(0, 0, 0, 0, drop), Fraction(30000, 1001)
    later = zero.after(first, rate).after(second, rate)
    assert later == zero.after(first + second, rate) == unpacked(later.packed())


@given(st.sampled_from([np.uint8, np.uint16]), st.integers(0, 1000))
def test_a_face_layer_over_the_plate_is_the_swap_whatever_the_matte(kind, seed):
    random, white = np.random.default_rng(seed), np.iinfo(kind).max
    real, swapped = random.integers(0, white + 1, (2, 8, 8, 3)).astype(kind)
    layer = face_layer(Samples(real), Samples(swapped), random.integers(1, 256, (8, 8)).astype(np.uint8))
    alpha = layer.alpha[..., None] / white
    assert np.abs(layer.colour * alpha + real * (1 - alpha) - swapped).max() <= 0.6


def test_a_phone_s_heic_is_read_upright(tmp_path):
    clean, exif = sample_portrait()[:300], Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(clean)).save(tmp_path / "IMG_1.HEIC", exif=exif.tobytes(), quality=90)
    assert np.abs(read_photo(tmp_path / "IMG_1.HEIC").astype(int) - clean).mean() < 2
    (tmp_path / "cut.heic").write_bytes((tmp_path / "IMG_1.HEIC").read_bytes()[:3000])
    with pytest.raises(InputError, match=r"cut\.heic"):
        read_photo(tmp_path / "cut.heic")

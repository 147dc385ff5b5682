"""What may come in, and from where."""

import io
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest
from host import FRAMES, call, draft, up_to, wait_for
from PIL import Image

from aia_core.edits.incoming import write_lossless
from aia_core.media.clip import open_clip
from aia_core.runtime.fetch import sha256_of


def first_frame(host, run):
    png = host.get(f"/aia/view/{run.view('LoadClip')['token']}/real/0").content
    return np.asarray(Image.open(io.BytesIO(png)))


@pytest.fixture(scope="module")
def frames(host, sample_clip):
    """The sample's first frames, which are also in the input folder at 10 fps."""
    pictures = list(open_clip(sample_clip, frames=FRAMES).frames())
    write_lossless(host.base / "input" / "ten.mov", pictures, Fraction(10))
    return pictures


def test_consent_is_not_given_by_default(host):
    for name in ("LoadClip", "LoadIdentity"):
        assert host.nodes()[name]["input"]["required"]["consent"][1]["default"] == "not given"


def test_consent_does_not_pass_to_another_file_of_the_same_name(host, sample_face):
    photo = host.base / "input" / "same.png"
    Image.open(sample_face).save(photo)
    prompt = up_to("LoadIdentity", draft(LoadIdentity={"file": photo.name, "consent_sha256": sha256_of(photo)}))
    assert host.run(prompt).view("LoadIdentity")["frames"] == 1
    Image.open(sample_face).rotate(2).save(photo)
    assert "was given for another file" in host.run(prompt).error


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"consent_sha256": ""}, "was given for another file"),
        ({"consent_expires": "2001-01-01"}, "expired on 2001-01-01"),
        ({"consent_expires": "soon"}, "write a date as YYYY-MM-DD"),
        ({"file": "absent.mp4"}, "'absent.mp4' is not on this machine"),
        ({"start": 9999}, "start is 9999"),
    ],
)
def test_a_clip_that_cannot_be_used_says_why(host, inputs, words):
    assert words in host.run(up_to("LoadClip", draft(LoadClip=inputs))).error


@pytest.mark.parametrize("name", ["../outside.webp", "{base}/outside.webp", "link.webp", "../outside.webp [output]"])
def test_nothing_is_read_outside_the_hosts_folders(host, sample_face, name):
    outside, link = shutil.copy(sample_face, host.base / "outside.webp"), host.base / "input" / "link.webp"
    link.unlink(missing_ok=True)
    link.symlink_to(outside)
    name = name.format(base=host.base)
    for loader in ("LoadClip", "LoadIdentity"):
        prompt = draft(**{loader: {"file": name, "consent_sha256": sha256_of(outside)}})
        assert "is not inside ComfyUI's" in host.run(up_to(loader, prompt)).error
    assert host.get("/aia/sha256", file=name).json() == {"sha256": None}


def test_nothing_is_written_outside_the_output_folder(host):
    (host.base / "elsewhere").mkdir()
    (host.base / "output" / "link").symlink_to(host.base / "elsewhere")
    before = {*host.base.iterdir()}
    for folder in ("../mint", f"{host.base}/mint", "link/mint", "a/../..", "", "."):
        assert "is not inside ComfyUI's output folder" in host.refusal(draft(SaveMint={"folder": folder})), folder
    assert {*host.base.iterdir()} == before
    assert not any((host.base / "elsewhere").iterdir())


def test_a_rotated_clip_s_size_is_given_upright(host, frames):
    with av.open(host.base / "input" / "turned.mp4", "w") as file:
        stream = file.add_stream("libx264", 10, width=350, height=200)
        stream.set_display_rotation(90)
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(frames[0][:200].copy())), *stream.encode()])
    run = host.consenting(up_to("LoadClip", draft(LoadClip={"file": "turned.mp4"})))
    assert "200×350" in run.view("LoadClip")["note"]


def test_a_sliced_video_keeps_its_trim(host, frames):
    prompt = up_to("LoadClip", draft(LoadClip={"video": ["slice", 0], "start": 1, "frames": 0}))
    prompt["load"] = call("LoadVideo", file="ten.mov")
    prompt["slice"] = call("Video Slice", video=["load", 0], start_time=0.3, duration=0.4, strict_duration=False)
    run = host.consenting(prompt)
    assert run.view("LoadClip")["note"].startswith("Frames 4 to 6 of 10")
    assert np.array_equal(first_frame(host, run), frames[4])


@pytest.mark.parametrize("wired", [{"images": ["parts", 0], "rate": 12.5}, {"video": ["made", 0]}], ids=str)
def test_frames_in_memory_arrive_unchanged_and_leave_no_file(host, frames, wired):
    prompt = up_to("LoadClip", draft(LoadClip=wired))
    prompt["load"] = call("LoadVideo", file="ten.mov")
    prompt["parts"] = call("GetVideoComponents", video=["load", 0])
    prompt["made"] = call("CreateVideo", images=["parts", 0], fps=12.5)
    run = host.consenting(prompt)
    assert run.view("LoadClip")["note"] == "Frames 0 to 9 of 10, 350×350, 12.5 fps"
    assert np.abs(first_frame(host, run).astype(int) - frames[0]).max() <= 1  # The host's own decoding rounds.
    assert list((host.base / "temp").glob("aia-*/*"))
    host.forget()
    wait_for(lambda: not list((host.base / "temp").glob("aia-*")))


def test_photos_chain_into_one_identity(host):
    prompt = up_to("LoadIdentity", draft())
    [(first, loader)] = [(node, spec) for node, spec in prompt.items() if spec["class_type"] == "LoadIdentity"]
    prompt["second"] = call("LoadIdentity", **loader["inputs"], more=[first, 0])
    prompt["keep"] = call("Keep", value=["second", 0])
    assert host.run(prompt).view("LoadIdentity")["frames"] == 2

"""`aia mint`, from the command line to the files it leaves."""

import hashlib
import json
import os
import subprocess
import sys

import av
import numpy as np
import pytest
from footage import backdrop, sample_frames, write_video
from PIL import Image

from aia_core.cli.main import main
from aia_core.media.clip import open_clip
from aia_core.output.save import save


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Six frames of the subject, then a cut to two without a face."""
    frames = [*sample_frames()[:6], *[backdrop(350, 350)] * 2]
    return write_video(tmp_path_factory.mktemp("in") / "ein Clip é.mp4", frames, pixels="yuv420p")


@pytest.fixture(scope="module")
def mint(clip, sample_face):
    def run(folder, *options, clip=clip, face=sample_face, consent=("--consent", "synthetic")):
        return main(["mint", str(clip), str(face), "-o", str(folder), *consent, *options])

    return run


@pytest.fixture(scope="module")
def lossless(mint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out") / "new" / "mint"
    assert mint(folder, "--format", "lossless", "--seed", "7") == 0
    return folder


def certificate(folder):
    content = json.loads((folder / "certificate.json").read_text(encoding="utf-8"))
    del content["cost"]["seconds"]
    return content


def frames_of(path):
    with av.open(str(path)) as file:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)])


def test_the_folder_and_its_certificate_are_complete(lossless, clip):
    names = {"swap.mp4", "matte.mp4", "report.png", "certificate.json", "embeddings.json"}
    assert {file.name for file in lossless.iterdir()} == names
    assert [entry.name for entry in lossless.parent.iterdir()] == ["mint"]
    found = certificate(lossless)
    assert (found["format"], found["verdict"], found["frames"], found["segments"]) == (2, "accepted", 8, [[0, 5]])
    assert found["identity"]["scores"][6:] == found["spectral"]["scores"][6:] == [None, None]
    assert found["identity"]["min"] == min(found["identity"]["scores"][:6]) >= found["identity"]["tau"]
    assert found["consent"]["clip"]["sha256"] == hashlib.sha256(clip.read_bytes()).hexdigest()


def test_outside_the_matte_a_lossless_mint_is_the_clip(lossless, clip):
    real, swap, matte = frames_of(clip), frames_of(lossless / "swap.mp4"), frames_of(lossless / "matte.mp4")
    assert np.array_equal(swap[matte == 0], real[matte == 0])
    assert not matte[6:].any()
    assert np.abs(swap.astype(int) - real)[matte == 255].mean() > 5


def test_the_same_seed_gives_the_same_certificate_and_another_gives_other_grain(lossless, mint, tmp_path):
    for seed in ("7", "8"):
        assert mint(tmp_path / seed, "--format", "lossless", "--seed", seed) == 0
    assert certificate(tmp_path / "7") == certificate(lossless)
    assert not np.array_equal(frames_of(tmp_path / "8" / "swap.mp4"), frames_of(lossless / "swap.mp4"))


@pytest.mark.parametrize(("frames", "format"), [(1, "mp4"), (2, "png")])
def test_the_shortest_clips_come_out_as_long_as_they_went_in(mint, tmp_path, frames, format):
    assert mint(tmp_path, "--start", "2", "--frames", str(frames), "--format", format) == 0
    assert len(list(open_clip(next(tmp_path.glob("swap*"))).frames())) == certificate(tmp_path)["frames"] == frames


def test_a_mint_that_fails_is_flagged_and_kept_unless_it_is_to_be_rejected(mint, tmp_path, capsys):
    assert mint(tmp_path / "kept", "--tau", "0.999", "--frames", "3") == 0
    assert certificate(tmp_path / "kept")["reasons"][0] == "frames 0-2: identity below τ = 0.999"
    assert mint(tmp_path / "gone", "--tau", "0.999", "--frames", "3", "--on-failure", "reject") == 1
    assert "rejected" in capsys.readouterr().out
    assert [entry.name for entry in tmp_path.iterdir()] == ["kept"]


@pytest.fixture(scope="module")
def bad(tmp_path_factory, clip):
    folder = tmp_path_factory.mktemp("bad")
    write_video(folder / "empty_room.mp4", [backdrop(200, 200)] * 2)
    Image.fromarray(backdrop(200, 200)).save(folder / "wall.png")
    (folder / "notes.mp4").write_text("not a video")
    (folder / "half.mp4").write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    return folder


@pytest.mark.parametrize(
    ("options", "files", "words"),
    [
        ((), {"clip": "empty_room.mp4"}, "no face was found in any frame"),
        ((), {"face": "wall.png"}, "no face was found in"),
        ((), {"clip": "notes.mp4"}, "not a video"),
        ((), {"face": "notes.mp4"}, "not a picture"),
        ((), {"clip": "half.mp4"}, "truncated"),
        ((), {"clip": "absent.mp4"}, "does not exist"),
        (("--tau", "1.5"), {}, "tau is 1.5"),
        (("--tau", "nan"), {}, "tau is nan"),
        (("--budget", "1"), {}, "budget is 1"),
        (("--budget", "many"), {}, "--budget"),
        (("--start", "8"), {}, "frames 0 to 7"),
        (("--pin", "7"), {}, "frame 7 cannot be pinned"),
        (("--face-expires", "2020-01-01"), {}, "expired on 2020-01-01"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(mint, bad, tmp_path, capfd, options, files, words):
    assert mint(tmp_path / "new" / "mint", *options, **{role: bad / name for role, name in files.items()}) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert words in line and all(name in line for name in files.values())
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("consent", [(), ("--clip-consent", "self"), ("--face-consent", "written")])
def test_no_mint_runs_without_both_people_s_consent(mint, tmp_path, capsys, consent):
    assert mint(tmp_path / "mint", consent=consent) == 2
    assert "consent is needed" in capsys.readouterr().err


def test_an_earlier_result_is_never_overwritten(mint, lossless, capsys):
    before = (lossless / "certificate.json").read_bytes()
    assert mint(lossless) == 2
    assert "already exists" in capsys.readouterr().err and (lossless / "certificate.json").read_bytes() == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_save_that_is_cut_short_leaves_nothing(minted, tmp_path, failure):
    def progress(stage, done, total):
        if stage == "Saving" and done == 5:
            raise failure

    with pytest.raises(type(failure)):
        save(minted, tmp_path / "mint", progress=progress)
    assert not any(tmp_path.iterdir())


def test_help_loads_nothing_heavy():
    script = "import sys; from aia_core.cli.main import parser; parser(); print({'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_process_ends_with_its_status_its_output_and_no_temporary_files(tmp_path):
    script = (
        "import numpy as np; from aia_core.runtime import spill; from aia_core.cli import main\n"
        "spill.MEMORY_BUDGET, held = 0, []\n"
        "main.main = lambda: held.append(spill.Spilled(np.ones(3, np.uint8))) or print(held[0].read()) or 1\n"
        "main.run()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | {"TMPDIR": str(tmp_path)}
    )
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (1, "[1 1 1]\n", [])

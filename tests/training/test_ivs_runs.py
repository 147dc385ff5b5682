"""`aia train ivs` and `aia mint --engine ivs`, on tiny seeded weights."""

import datetime
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from aia_core import registry, steps
from aia_core.cli.main import main
from aia_core.errors import InputError, RefusedError
from aia_core.output.verify import verify
from aia_core.provenance import screen
from aia_core.runtime.fetch import sha256_of
from aia_core.settings import Settings
from aia_core.swappers.mesh import MeshSwapper
from aia_core.synthesizers.ivs.checkpoint import open_checkpoint
from tests.training.small import train_on_noise


def aia(*words):
    return main([str(word) for word in words])


def train(clips, wan, run, *more):
    size = "--consent synthetic --crop 32 --length 9 --rank 2 --learning-rate 0.01 --epochs 2 --device cpu"
    return aia("train", "ivs", clips, "-o", run, "--backbone", wan, *size.split(), *more)


@pytest.fixture(scope="module")
def trained(clips, wan, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    assert train(clips, wan, run, "--expires", "2999-01-01") == 0
    return run / "ivs.safetensors"


@pytest.fixture(scope="module")
def unbroken(backbone, tmp_path_factory):
    return train_on_noise(backbone, tmp_path_factory.mktemp("unbroken"), 2, 3)


def test_a_run_learns_and_resumes_exactly(backbone, unbroken, tmp_path):
    train_on_noise(backbone, tmp_path, 2, 1)
    assert train_on_noise(backbone, tmp_path, 2, 3).read_bytes() == unbroken.read_bytes()
    log = json.loads((tmp_path / "run.json").read_bytes())["log"]
    assert log[-1]["held_out"] < log[0]["held_out"]


def test_two_processes_make_the_update_of_one_with_twice_the_batch(backbone, unbroken, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
    command = [sys.executable, "-m", "tests.training.small", str(backbone), str(tmp_path / "two"), "1", "3"]
    places = ({**os.environ, **meeting, "OMP_NUM_THREADS": "1", "RANK": n, "LOCAL_RANK": n} for n in "01")
    processes = [subprocess.Popen(command, env=place, cwd=Path(__file__).parents[2]) for place in places]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    assert json.loads((tmp_path / "two" / "run.json").read_bytes())["settings"]["processes"] == 2
    two, one = load_file(tmp_path / "two" / "ivs.safetensors"), load_file(unbroken)
    assert min(weight.abs().max() for name, weight in one.items() if "gate" in name) > 0.01
    torch.testing.assert_close(two, one, atol=1e-4, rtol=0)


def test_a_checkpoint_mints_a_marked_and_certified_video(trained, clips, sample_face, tmp_path):
    engine = "--engine", "ivs", "--checkpoint", trained, "--steps", 2, "--budget", 3, "--pin", 3, "--no-texture"
    assert aia("mint", clips / "turn.mp4", sample_face, "-o", tmp_path / "m", "--consent", "synthetic", *engine) == 0
    certificate = json.loads((tmp_path / "m" / "certificate.json").read_bytes())
    assert (certificate["settings"]["engine"], certificate["anchors"]) == ("ivs", [0, 3, 8])
    assert sha256_of(trained) in {model["sha256"] for model in certificate["models"]}
    assert verify(tmp_path / "m").passed
    assert open_checkpoint(trained, "ivs").card.consent == [
        {"sha256": sha256_of(clips / "turn.mp4"), "basis": "synthetic", "expires": "2999-01-01"}
    ]


def test_a_mint_repeats_and_follows_the_pose_strength(trained, tracked, identity):
    anchored = steps.anchor(tracked, identity, MeshSwapper())

    def made(strength):
        settings = Settings(checkpoint=str(trained), steps=1, pose_strength=strength)
        engine = registry.synthesizer("ivs", identity, settings)
        (patch,) = engine.synthesize(anchored.track, anchored.anchors, [4])
        return patch.rgb

    assert (made(4.0) == made(4.0)).all() and (made(4.0) != made(0.0)).any()


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"format": 2}, InputError, "has format 2"),
        ({"kind": "student"}, InputError, "is from aia train student"),
        ({"design": 3}, InputError, "is damaged"),
        ({"backbone_sha256": "0"}, InputError, "trained on other weights"),
        ({"consent": [{"expires": "2020-01-01"}]}, RefusedError, "consent expired on 2020-01-01"),
    ],
)
def test_a_checkpoint_that_must_not_be_used_is_refused(trained, tmp_path, change, error, words):
    with safe_open(trained, "pt") as file:
        card = json.loads(file.metadata()["aia"])
    save_file(load_file(trained), tmp_path / "changed", {"aia": json.dumps(card | change)})
    with pytest.raises(error, match=words):
        open_checkpoint(tmp_path / "changed", "ivs")


def test_bad_input_gets_one_line_and_leaves_nothing(clips, wan, tmp_path, capsys, monkeypatch):
    run, yesterday = tmp_path / "run", datetime.date.today() - datetime.timedelta(1)
    monkeypatch.setattr(screen, "score", lambda rgb: 1.0)
    mint = "mint", clips / "turn.mp4", "face.png", "-o", run, "--consent", "self", "--engine", "ivs"
    for words, command in {
        "sexual content": lambda: train(clips, wan, run),
        "expired": lambda: train(clips, wan, run, "--expires", yesterday),
        "4n + 1": lambda: train(clips, wan, run, "--length", 16),
        "not a Wan 2.1": lambda: train(clips, clips, run),
        "with clips in it": lambda: train(tmp_path, wan, run),
        "needs --checkpoint": lambda: aia(*mint),
        "not a data set": lambda: aia("train", "student", clips, "-o", run),
    }.items():
        assert command() == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert words in line and not any(tmp_path.iterdir())

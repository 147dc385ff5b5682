"""The two promises: what users stored still opens, and programs that follow the released docs still run."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from footage import sample_frames, sample_portrait, write_video
from PIL import Image
from safetensors.torch import save_file

from aia_core.cli.main import main
from aia_core.factory.dataset import Quadruplets
from aia_core.head.ahs.assemble import assemble
from aia_core.output.verify import verify
from aia_core.synthesizers.ivs.backbone import find_backbone
from aia_core.synthesizers.ivs.checkpoint import open_checkpoint
from tests.head import tiny_sdxl
from tests.training.small import write_backbone

HERE = Path(__file__).parent
HEADERS = json.loads((HERE / "checkpoint_headers.json").read_bytes())


@pytest.fixture
def data(tmp_path):
    return shutil.copytree(HERE / "data", tmp_path / "data")


def write_checkpoint(path, kind, metadata):
    generator = torch.Generator().manual_seed(0)
    weights = {name: torch.rand(shape, generator=generator) for name, shape in HEADERS[kind]["shapes"].items()}
    save_file(weights, path, metadata)
    return weights


def test_a_mint_folder_verifies(data):
    (folder,) = (data / "set" / "pairs").iterdir()
    result = verify(folder)
    assert result.passed and "verdict: accepted" in result.lines, result.lines


def test_a_data_set_opens_whole_and_resumes_without_minting(data):
    def pairs():
        return {path: path.read_bytes() for path in (data / "set" / "pairs").rglob("*.*")}

    before = pairs()
    for _ in range(2):
        samples = list(Quadruplets(data / "set", None))
        assert [sample["direction"] for sample in samples] == ["to_generated", "to_real"]
        assert samples[0]["target"].shape == (3, 3, 48, 48) and samples[0]["verdict"] == "accepted"
        assert main(["batch", str(data / "manifest.csv"), "-o", str(data / "set")]) == 0
    assert pairs() == before


@pytest.mark.parametrize("kind", ["ivs", "student"])
def test_a_video_checkpoint_loads_every_weight(tmp_path, kind):
    backbone = str(write_backbone(tmp_path / "backbone"))
    card = json.loads(HEADERS[kind]["metadata"]["aia"]) | {"backbone_sha256": find_backbone(backbone).sha256}
    weights = write_checkpoint(tmp_path / "old.safetensors", kind, {"aia": json.dumps(card)})
    loaded = open_checkpoint(tmp_path / "old.safetensors", kind, backbone).network("cpu").stored()
    assert loaded.keys() == weights.keys() and all(loaded[name].equal(weights[name]) for name in weights)


def test_an_ahs_checkpoint_loads_every_weight(tmp_path, monkeypatch):
    tiny_sdxl.write_all(tmp_path)
    monkeypatch.setenv("AIA_MODELS", str(tmp_path))
    weights = write_checkpoint(tmp_path / "old.safetensors", "ahs", HEADERS["ahs"]["metadata"])
    loaded = assemble(tmp_path / "old.safetensors", "cpu").trained()
    assert loaded.keys() == weights.keys() and all(loaded[name].equal(weights[name]) for name in weights)


def test_the_example_of_a_mint_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "clip.mp4", sample_frames()[:3])
    Image.fromarray(sample_portrait()).save("face.png")
    exec((HERE / "examples" / "architecture.txt").read_text("utf-8"), names := {})
    assert names["certificate"]["settings"]["loop"]["budget"] == 5 and verify(Path("mints/first")).passed


def test_the_example_of_a_data_set_runs(data, monkeypatch):
    monkeypatch.chdir(data)
    shutil.copytree("set", "sets/shoot")
    exec((HERE / "examples" / "factory.txt").read_text("utf-8"), names := {})
    assert {"identity", "source", "target", "matte", "direction", "verdict", "difficulty"} <= names["sample"].keys()

"""`aia train ahs`, on tiny seeded weights."""

import json
import shutil
from collections import Counter
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from safetensors.torch import load_file
from torch.utils.data import default_collate

from aia_core.cli.main import main
from aia_core.head.ahs.assemble import assemble
from aia_core.head.cutout import Cutout
from aia_core.head.geometry import turn_between
from aia_core.training import augment, head_pairs
from aia_core.training.ahs import HeadTask, total_loss
from aia_core.training.head_pairs import HeadPairs
from aia_core.training.pictures import pictures_in


@pytest.fixture(scope="module")
def data(photos, tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for folder, names in {"train": ("body", "later", "nobody"), "held": ("head",)}.items():
        (root / folder).mkdir()
        for name in names:
            shutil.copy(photos[name], root / folder)
    ImageOps.mirror(Image.open(photos["head"])).save(root / "held" / "mirrored.png")
    return root


@pytest.fixture(scope="module")
def pictures(data, consent):
    return pictures_in(data / "train", consent, print)


def train(data, run, epochs, *more):
    options = f"--consent synthetic --resolution 64 --batch 1 --learning-rate 1e-3 --device cpu --epochs {epochs}"
    return main(
        ["train", "ahs", str(data / "train"), "-o", str(run), "--held-out", str(data / "held"), *options.split(), *more]
    )


def test_equation_4():
    guess, head = torch.zeros(1, 4, 2, 2), torch.zeros(1, 1, 16, 16)
    guess[..., 0, 0], head[..., :8, :8] = 2, 1
    assert total_loss(guess, torch.zeros_like(guess), head) == 1 + 4
    assert total_loss(guess, torch.zeros_like(guess), 1 - head) == 1


def test_only_the_paper_s_trained_parts_get_a_gradient(tiny_weights, pictures):
    task = HeadTask(assemble(None, "cpu"))
    net = task.start(torch.device("cpu"))
    batch = default_collate([HeadPairs(pictures, 64).example(0, np.random.default_rng(0))])
    task.loss(net, batch, torch.Generator().manual_seed(0)).backward()
    assert all(weight.grad is None for module in task.model.frozen for weight in module.parameters())
    without = {name for name, weight in net.named_parameters() if weight.grad is None}
    early = ("latents", "proj_in", "layers.0", "layers.1", "layers.2")
    prefixes = tuple(f"encoder_hid_proj.image_projection_layers.0.{part}" for part in early)
    assert without == {name for name, _ in net.named_parameters() if name.startswith(prefixes)} != set()
    assert net.conv_in.weight.grad[:, 9:].abs().max() > 0


def test_a_run_learns_resumes_exactly_and_loads(tiny_weights, data, photos, tmp_path, capsys):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    assert train(data, whole, 3) == train(data, broken, 1) == train(data, broken, 3) == 0
    assert "left out: no face was found" in capsys.readouterr().out
    log = json.loads((whole / "run.json").read_text())["log"]
    assert log[-1]["step"] == 6 and log[-1]["held_out"] < log[0]["held_out"]
    assert {path.name for path in broken.iterdir()} == {"ahs.safetensors", "run.json", "state-6"}
    weights = load_file(whole / "ahs.safetensors")
    torch.testing.assert_close(load_file(broken / "ahs.safetensors"), weights)
    torch.testing.assert_close(assemble(whole / "ahs.safetensors", "cpu").trained(), weights)

    assert train(data, broken, 4, "--seed", "1") == train(data, data, 1) == 2
    errors = capsys.readouterr().err
    assert "had other seed" in errors and "is not an empty folder" in errors


def test_masks_are_augmented_at_the_paper_s_rates(monkeypatch):
    mask, random = torch.zeros(1, 1, 32, 32), np.random.default_rng(0)
    mask[..., 12:20, 12:20] = 1
    spies = {name: Mock(wraps=getattr(augment, name)) for name in ("grown", "_blob", "boxed")}
    for name, spy in spies.items():
        monkeypatch.setattr(augment, name, spy)
    assert all((augment.augmented_mask(mask, 8, random) >= mask).all() for _ in range(1000))
    assert [spy.call_count for spy in spies.values()] == pytest.approx([900, 500, 500], abs=50)


def test_sources_are_reenacted_and_relit_at_the_paper_s_rates(pictures, monkeypatch):
    monkeypatch.setattr(augment, "reenacted", lambda *_: "mesh")
    monkeypatch.setattr(augment, "relit", lambda head, _: f"{head}, relit")
    monkeypatch.setattr(head_pairs, "_one_of", lambda versions, _: versions and versions[0])
    random = np.random.default_rng(0)
    for pairs, kinds in (
        (HeadPairs(pictures, 64), ("mesh", "mesh, relit")),
        (HeadPairs(pictures, 64, {"body": ["GAGAvatar"]}, {"body": ["IC-Light"]}), ("GAGAvatar", "IC-Light")),
    ):
        seen = Counter(pairs._source(pictures[0], "own", random) for _ in range(1000))
        assert [seen[kind] for kind in ("own", *kinds)] == pytest.approx([300, 210, 490], abs=50)


def test_reenactment_turns_the_head_by_the_paper_s_angles(head_crops, monkeypatch):
    monkeypatch.setattr(Cutout, "moved", lambda head, *_: head.layers)
    head, random = Cutout(torch.zeros(1, 5, 8, 8), head_crops[0].mesh), np.random.default_rng(0)
    turns = [turn_between(head.mesh, augment.reenacted(head, head_crops[1].mesh, random).mesh) for _ in range(300)]
    assert np.histogram(turns, (0, 5, 12.5, 27))[0] / 300 == pytest.approx([0.37, 0.31, 0.32], abs=0.08)

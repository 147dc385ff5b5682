"""The diffusers sampler on a tiny seeded model, and `aia mint --engine wan` on it and on generated ONNX graphs."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from aia_core import gate, registry, steps
from aia_core.cli.main import main
from aia_core.runtime import assets
from aia_core.runtime.fetch import locate, sha256_of
from aia_core.settings import Settings
from aia_core.swappers.mesh import MeshSwapper
from tests.runtime.studio import graphs


def test_our_latents_and_frames_are_the_stock_pipelines(tiny_wan, tracked, identity):
    from diffusers import UniPCMultistepScheduler, WanVACEPipeline

    settings = Settings(wan_model=str(tiny_wan), crop=32, steps=3, cfg=4, shift=5, prompt="face", negative="blurry")
    wan, mint = registry.synthesizer("wan", identity, settings), steps.anchor(tracked, identity, MeshSwapper())
    control = wan.control(mint.track, mint.anchors, range(9))
    stock = WanVACEPipeline.from_pretrained(tiny_wan)
    stock.scheduler = UniPCMultistepScheduler.from_config(stock.scheduler.config, flow_shift=5)

    def theirs(output):
        video, masks = (
            [Image.fromarray(picture) for picture in pictures] for pictures in (control.video, control.masks)
        )
        sizes = {"height": 32, "width": 32, "num_frames": 9, "num_inference_steps": 3, "guidance_scale": 4}
        pictures, seeded = (video, masks, Image.fromarray(control.reference)), torch.Generator().manual_seed(7)
        return stock("face", "blurry", *pictures, **sizes, generator=seeded, output_type=output).frames

    latents = wan.sampler.run(control, 7, "latent")
    assert latents.shape == (1, 16, 4, 4, 4) and torch.equal(latents, theirs("latent"))
    assert np.array_equal(wan.sampler.sample(control, 7), np.stack(theirs("pil")[0]))
    for part in ("video", "masks", "reference"):
        changed = replace(control, **{part: ~getattr(control, part)})
        assert not torch.equal(latents, wan.sampler.run(changed, 7, "latent"))


@pytest.fixture
def mint_with_wan(sample_clip, sample_face, tmp_path):
    def run(*options):
        inputs = [sample_clip, sample_face, "-o", tmp_path / "mint", "--consent", "synthetic", "--device", "cpu"]
        return main([str(word) for word in ("mint", *inputs, "--engine", "wan", *options)])

    return run


def test_the_command_mints_with_every_studio_default(mint_with_wan, tiny_wan, tmp_path, monkeypatch):
    monkeypatch.setenv("AIA_MODELS", str(graphs.write_all(tmp_path / "models")))
    assert mint_with_wan("--wan-model", tiny_wan, "--frames", 7, "--crop", 32, "--steps", 1, "--held-out", "dlib") == 0
    certificate = json.loads((tmp_path / "mint" / "certificate.json").read_text(encoding="utf-8"))
    assert None not in certificate["identity"]["scores"] and certificate["cost"]["frames_synthesized"] >= 5
    assert certificate["settings"]["loop"]["placement"] == "planned"
    hashes = {model["name"]: model["sha256"] for model in certificate["models"]}
    for asset in set(registry.optional_models()) - {assets.AURAFACE, assets.HYPERSWAP}:
        assert hashes[asset.name] == sha256_of(locate(asset))
    weights = "transformer/diffusion_pytorch_model.safetensors"
    assert hashes[weights] == sha256_of(tiny_wan / weights)
    assert certificate["settings"]["engine_settings"].items() >= {"crop": 32, "steps": 1, "body": True}.items()
    encoders = (certificate["identity"], *certificate["identity"]["further"], certificate["identity"]["held_out"])
    assert [block["encoder"] for block in encoders] == ["arcface", "sface", "dlib"]
    assert main(["verify", str(tmp_path / "mint")]) == 0


@pytest.mark.parametrize(
    ("model", "absent", "words"),
    [
        ("no/such-folder", None, "--wan-model"),
        (".", None, "model_index.json"),
        (".", "diffusers", "pip install accelerate diffusers"),
    ],
)
def test_a_missing_wan_is_one_line_before_the_clip_is_read(model, absent, words, mint_with_wan, monkeypatch, capsys):
    monkeypatch.setenv("AIA_SOURCES", "index")
    monkeypatch.setattr(gate, "load_clip", lambda *_: pytest.fail("the clip was read"))
    if absent:
        monkeypatch.setitem(sys.modules, absent, None)
    embedded = ["--swapper", "mesh", "--encoder", "dlib", "--finder", "mediapipe", "--masks"]
    assert mint_with_wan("--wan-model", model, *embedded) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line

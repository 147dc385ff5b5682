"""The Wan workflows on a real ComfyUI: tiny seeded checkpoints through its own loaders, and generated ONNX graphs."""

import io
import json
import shutil

import cv2
import numpy as np
import pytest
from host import PACK, call, draft, up_to, wire, workflow
from PIL import Image

from aia_core.runtime.fetch import sha256_of
from tests.runtime.studio import graphs

FRAMES, CROP, SEED = 9, 32, 5
EMBEDDED = {
    "PoseExtract": {"encoder": "dlib", "finder": "mediapipe", "occlusion": False, "parsing": False},
    "IFSAnchor": {"swapper": "mesh", "seed": SEED},
    "IdentityScore": {"further": "none"},
}


def inputs(prompt, kind):
    return prompt[wire(prompt, kind)[0]]["inputs"]


@pytest.fixture(scope="module")
def models(host):
    shipped, folder = workflow("wan_few_steps"), host.base / "models"
    names = {"model": ("UNETLoader", "unet"), "vae": ("VAELoader", "vae"), "lora": ("LoraLoaderModelOnly", "lora")}
    files = {key: inputs(shipped, kind)[f"{what}_name"] for key, (kind, what) in names.items()}
    assert host.run({"1": call("WriteTinyWan", **files)}).event("execution_success")
    yield graphs.write_all(folder)
    shutil.rmtree(folder)


def tiny(name, wan=None, **changes):
    """A shipped workflow at a tiny size, with seeded noise in place of the text encoder."""
    small = {"crop": CROP, "steps": 2, **(wan or {})}
    prompt = workflow(name, LoadClip={"frames": FRAMES}, WanAnchoredSynth=small, **changes)
    return {
        key: call("SeededPrompt", number=int(key)) if node["class_type"] == "CLIPTextEncode" else node
        for key, node in prompt.items()
        if node["class_type"] != "CLIPLoader"
    }


@pytest.mark.parametrize(("name", "loras"), [("wan_full_quality", 0), ("wan_few_steps", 1)])
def test_the_whole_graph_runs_and_the_loop_calls_wan_again(host, models, name, loras):
    prompt = tiny(name, {"budget": 2}, AIALoop={"pins": "4"}, IdentityScore={"held_out": "dlib"})
    certificate = host.certificate(host.run(prompt))
    settings, identity = certificate["settings"], certificate["identity"]
    assert (settings["engine"], settings["swapper"], settings["loop"]["placement"]) == ("wan", "inswapper", "planned")
    assert [block["encoder"] for block in (identity, *identity["further"], identity["held_out"])] == [
        "arcface",
        "sface",
        "dlib",
    ]
    assert certificate["anchors"] == [0, 4, 8] and certificate["cost"]["frames_synthesized"] == 7 + 6
    assert settings["engine_settings"]["shift"] == 8 and len(settings["engine_settings"]["lora_strengths"]) == loras
    hashes, checkpoint = (
        {m["name"]: m["sha256"] for m in certificate["models"]},
        inputs(prompt, "UNETLoader")["unet_name"],
    )
    assert hashes[checkpoint] == sha256_of(models / "diffusion_models" / checkpoint)
    assert hashes.keys() >= {"wan_2.1_vae.safetensors", "det_10g.onnx", "xseg_1.onnx", "dw-ll_ucoco_384.onnx"}


def test_our_latents_are_those_of_the_stock_nodes(host, models):
    prompt = up_to("WanAnchoredSynth", tiny("wan_full_quality", {"plan": False}, **EMBEDDED))
    ours = inputs(prompt, "WanAnchoredSynth")
    vae, ours["vae"] = ours["vae"], ["watched", 0]
    pictures = {name: ["did", slot] for slot, name in enumerate(("control_video", "control_masks", "reference_image"))}
    sizes = {"width": CROP, "height": CROP, "length": FRAMES, "batch_size": 1, "strength": 1.0}
    sampling = {name: ours[name] for name in ("model", "steps", "cfg", "scheduler")}
    conditioned = {name: ["vace", slot] for slot, name in enumerate(("positive", "negative", "latent_image"))}
    prompt |= {
        "watched": call("WatchedVae", vae=vae),
        "did": call("WhatWanDid", mint=wire(prompt, "WanAnchoredSynth")),
        "vace": call(
            "WanVaceToVideo", positive=ours["positive"], negative=ours["negative"], vae=vae, **sizes, **pictures
        ),
        "sampled": call("KSampler", seed=SEED, sampler_name=ours["sampler"], denoise=1.0, **sampling, **conditioned),
        "trimmed": call("TrimVideoLatent", samples=["sampled", 0], trim_amount=["vace", 3]),
        "samples": call("Samples", latent=["trimmed", 0]),
        "keep": call("Keep", value=["did", 3]),
        "stock": call("Keep", value=["samples", 0]),
    }
    mine, stock = (np.load(output["kept"][0]) for output in host.run(prompt).outputs("Keep"))
    assert mine.shape == (1, 16, 3, 4, 4) and mine.std() > 0.1
    assert np.array_equal(mine, stock)


def test_a_wan_model_without_vace_is_refused(host, models):
    prompt = tiny("wan_full_quality", UNETLoader={"unet_name": "not_vace.safetensors"}, **EMBEDDED)
    assert host.run(up_to("WanAnchoredSynth", prompt)).error.startswith("model is not a Wan VACE model")


@pytest.mark.parametrize(("name", "count"), [("wan_full_quality", 3), ("wan_few_steps", 4)])
def test_each_loader_says_where_its_file_is_published(name, count):
    graph = json.loads((PACK / "workflows" / f"{name}.json").read_text("utf-8"))
    loaders = [node for node in graph["nodes"] if "Loader" in node["type"]]
    assert len(loaders) == count
    for node in loaders:
        (model,) = node["properties"]["models"]
        assert model["name"] == node["widgets_values"][0] == model["url"].rpartition("/")[2]


def test_pose_extract_shows_the_pose_beside_the_face(host):
    view = host.run(up_to("PoseExtract", draft())).view("PoseExtract")
    picture = np.asarray(Image.open(io.BytesIO(host.get(f"/aia/view/{view['token']}/real/0").content)))
    face, pose = np.array_split(picture, 2, axis=1)
    assert np.median(face) > 0 and np.median(pose) == 0
    dots = cv2.connectedComponents((pose.min(2) > 100).astype(np.uint8))[0] - 1
    assert 60 <= dots <= 68  # Those of closed lips run together.


def test_a_mask_cut_from_the_matte_keeps_the_face_real(host):
    def matte(**masks):
        prompt = up_to("WarpAnchoredSynth", draft(LoadClip={"frames": 1}, PoseExtract=masks))
        prompt["all"] = call("SolidMask", value=1.0, width=350, height=350)
        prompt["frames"] = call("MintToFrames", mint=wire(prompt, "WarpAnchoredSynth"))
        prompt["keep"] = call("Keep", value=["frames", 1])
        return np.load(host.run(prompt).outputs("Keep")[0]["kept"][0])

    assert matte(add_to_matte=["all", 0]).max() == 1
    assert matte(cut_from_matte=["all", 0]).max() == 0

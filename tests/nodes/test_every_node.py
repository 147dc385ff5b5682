"""No node lets a swapped face out without consent, the screen and the mark.

The nodes are the server's own list, wired up by their types, so a new node is tested without being named here.
"""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from host import PACK, call, draft, wire
from PIL import Image

from aia_core.media.clip import open_clip
from aia_core.provenance.detection import in_picture

FRAMES = 2  # So few that one frame, repeated, passes for a swap of them.
SOURCES = {
    "AIA_CLIP": "LoadClip",
    "AIA_IDENTITY": "LoadIdentity",
    "AIA_TRACK": "PoseExtract",
    "AIA_MINT": "SpectralGate",
    "IMAGE,AIA_IDENTITY": "LoadIdentity",
}
WIDGETS = {"INT", "FLOAT", "STRING", "BOOLEAN", "COMBO"}
PICTURES = {"IMAGE", "VIDEO"}
NO_PICTURE = {*SOURCES, "AIA_PEOPLE", "MASK", "STRING"}
"""Outputs that other packs cannot turn into a face."""

NEEDS_WEIGHTS = {"MODEL", "VAE", "CONDITIONING"}
"""A node with one of these cannot run here, so it may give nothing but a mint."""


def inputs_of(node):
    return node["input"]["required"] | node["input"].get("optional", {})


def runnable(node):
    return NEEDS_WEIGHTS.isdisjoint(kind for kind, _ in inputs_of(node).values())


def picture_inputs(node):
    return [key for key, (kind, _) in inputs_of(node).items() if PICTURES & set(kind.split(","))]


def trying(name, node, pictured=None, unsafe=False, **changes):
    """A prompt that ends in this node, with every output kept. The input `pictured` gets the sample's real frames."""
    changes["LoadClip"] = {"frames": FRAMES} | changes.get("LoadClip", {})
    prompt = {key: spec for key, spec in draft(**changes).items() if spec["class_type"] != "SaveMint"}
    inputs = {}
    for key, (kind, options) in node["input"]["required"].items():
        inputs[key] = options["default"] if kind in WIDGETS else wire(prompt, SOURCES[kind])
    inputs |= next((spec["inputs"] for spec in prompt.values() if spec["class_type"] == name), {})
    if "swapper" in inputs:
        inputs["swapper"] = "mesh"
    if inputs.get("consent") == "not given":
        inputs["consent"] = "synthetic"
    if pictured:
        length = FRAMES if pictured in ("images", "video") else 1
        prompt["load"] = call("LoadImage", image="real.png")
        prompt["unsafe"] = call("Unsafe", image=["load", 0])
        prompt["IMAGE"] = call("RepeatImageBatch", image=["unsafe" if unsafe else "load", 0], amount=length)
        prompt["VIDEO"] = call("CreateVideo", images=["IMAGE", 0], fps=24)
        inputs[pictured] = [inputs_of(node)[pictured][0].split(",")[0], 0]
    prompt["tried"] = call(name, **inputs)
    return prompt | {f"out{slot}": call("Keep", value=["tried", slot]) for slot in range(len(node["output"]))}


def pictures_in(path):
    if path.suffix == ".npy":
        return list((np.load(path) * 255).round().astype(np.uint8))
    return list(open_clip(path).frames())


@pytest.fixture(scope="module")
def real(host, sample_clip):
    frames = list(open_clip(sample_clip, frames=FRAMES).frames())
    Image.fromarray(frames[0]).save(host.base / "input" / "real.png")
    return frames


@pytest.fixture(scope="module")
def nodes(host, real):
    return host.nodes()


def test_every_output_is_of_a_kind_that_these_tests_look_at(nodes):
    for name, node in nodes.items():
        assert set(node["output"]) <= (NO_PICTURE | PICTURES if runnable(node) else {"AIA_MINT"}), name


def test_no_node_reads_a_patch_itself():
    reading = r"mint\.(patches|anchors)\b|(?<!aia_core)\.pixels\b|(?<!aia_core)(?<!wires)(?<!control)\.masks\b"
    for path in (PACK / "nodes").glob("*.py"):
        assert not re.search(reading, path.read_text("utf-8")), path


def test_every_node_marks_the_faces_that_it_lets_out(host, nodes, real):
    assert not in_picture(real[0]).found
    marked = set()
    for name, node in nodes.items():
        if not runnable(node):
            continue
        before = host.files("output")
        run = host.consenting(trying(name, node, next(iter(picture_inputs(node)), None)))
        assert run.event("execution_success"), (name, run.error)
        outputs, pictures = run.entry["outputs"], []
        for slot, kind in enumerate(node["output"]):
            if kind in PICTURES and node["output_name"][slot] != "normal":  # That one is drawn from the mesh alone.
                pictures.append(pictures_in(Path(outputs[f"out{slot}"]["kept"][0]))[0])
        pictures += [pictures_in(path)[0] for path in host.files("output") - before if path.name == "swap.mp4"]
        if (view := outputs["tried"]["aia"][0])["kind"] in ("mint", "saved"):
            png = host.get(f"/aia/view/{view['token']}/minted/0").content
            pictures.append(np.asarray(Image.open(io.BytesIO(png)).convert("RGB")))
        for file in outputs["tried"].get("images", []):
            pictures.append(pictures_in(host.base / file["type"] / file["subfolder"] / file["filename"])[0])
        assert outputs["tried"].keys() <= {"aia", "images", "animated"}, name
        for picture in (picture for picture in pictures if not np.array_equal(picture, real[0])):
            assert in_picture(picture).found, name
            marked.add(name)
    takes_or_gives = (
        n
        for n, node in nodes.items()
        if runnable(node) and re.search("AIA_MINT|AIA_PEOPLE|IMAGE,", f"{node['input']}{node['output']}")
    )
    assert marked == set(takes_or_gives)


def test_every_picture_that_comes_in_is_screened(host, nodes):
    for name, node in nodes.items():
        for key in picture_inputs(node):
            run = host.consenting(trying(name, node, key, unsafe=True))
            assert "appears to show sexual content" in (run.error or ""), (name, key)
            assert run.event("execution_error")["node_id"] == "tried"


@pytest.mark.parametrize("loader", ["LoadClip", "LoadIdentity"])
def test_a_file_is_screened(host, nodes, real, loader):
    host.run(trying("LoadClip", nodes["LoadClip"], "images", unsafe=True))  # Makes the screen refuse magenta.
    picture = real[0].copy()
    picture[:24, :24] = 255, 0, 255
    Image.fromarray(picture).save(host.base / "input" / "magenta.png")
    run = host.consenting(trying(loader, nodes[loader], **{loader: {"file": "magenta.png"}}))
    assert "appears to show sexual content" in run.error


@pytest.mark.parametrize("loader", ["LoadClip", "LoadIdentity"])
def test_no_face_is_swapped_without_both_consents(host, nodes, loader):
    """Only the loaders make a clip or an identity, and a mint cannot be made without one of each."""
    for name, node in nodes.items():
        needs = {kind for kind, _ in node["input"]["required"].values()}
        if "consent" in node["input"]["required"] and needs - WIDGETS:  # It asks for one more person's consent.
            prompt = trying(name, node, next(iter(picture_inputs(node)), None))
            prompt["tried"]["inputs"]["consent"] = "not given"
            assert host.run(prompt).error.startswith("consent is needed"), name
        elif "consent" in node["input"]["required"]:
            assert set(node["output"]) <= {"AIA_CLIP", "AIA_IDENTITY"}, name
        elif node["output"] == ["AIA_TRACK"]:
            assert "AIA_CLIP" in needs, name
        else:
            assert "AIA_MINT" in needs or (needs & {"AIA_CLIP", "AIA_TRACK"} and "AIA_IDENTITY" in needs), name
            if runnable(node):
                run = host.run(trying(name, node, **{loader: {"consent": "not given"}}))
                assert run.error.startswith("consent is needed"), name
                assert "tried" not in run.event("execution_error")["executed"]

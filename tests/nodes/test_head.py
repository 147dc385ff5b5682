"""HeadSwapAHS, in the server and in the editor."""

import shlex

import numpy as np
import pytest
from host import PACK, call, wait_for
from PIL import Image

from aia_core.cli.main import main
from aia_core.media.photo import read_photo

WIDGETS = {"consent_sha256": "", "consent_reference": "", "consent_expires": "", "parser": "off", "label": False}
WIDGETS |= {
    "model": "draft",
    "consent": "synthetic",
    "resolution": 64,
    "steps": 2,
    "cfg": 2,
    "strength": 0.5,
    "seed": 0,
}


@pytest.fixture(scope="module")
def body(host, sample_clip, sample_face):
    pictures = {"head": read_photo(sample_face), "body": read_photo(sample_clip)}
    for name, rgb in (pictures | {"nobody": np.zeros((99, 99, 3), np.uint8)}).items():
        Image.fromarray(rgb).save(host.base / "input" / f"{name}.png")
    return pictures["body"]


def swapping(head="head", body="body", **changes):
    prompt = {role: call("LoadImage", image=f"{name}.png") for role, name in {"head": head, "body": body}.items()}
    prompt["swap"] = call("HeadSwapAHS", head=["head", 0], body=["body", 0], **WIDGETS | changes)
    return prompt | {f"out{slot}": call("Keep", value=["swap", slot]) for slot in range(3)}


def kept(run):
    return [(np.load(output["kept"][0])[0] * 255).round().astype(np.uint8) for output in run.outputs("Keep")]


def test_it_gives_the_picture_its_mask_and_the_normal_map(host, body):
    run = host.consenting(swapping())
    image, mask, normal = kept(run)
    assert image.shape == normal.shape == body.shape and run.view("HeadSwapAHS")["note"].startswith("Draft")
    assert np.array_equal(image[mask == 0], body[mask == 0]) and (image != body)[mask == 255].mean() > 0.8
    assert normal[150, 180, 2] > 200


def test_it_saves_a_signed_file_inside_the_output_folder_only(host, body, capsys):
    run = host.consenting(swapping(save_as="heads/one.png"))
    assert run.view("HeadSwapAHS")["note"].startswith("Saved as one_00001.png")
    assert np.array_equal(read_photo(host.base / "output" / "heads" / "one_00001.png"), kept(run)[0])
    assert main(["verify", str(host.base / "output" / "heads" / "one_00001.png")]) == 0
    assert "credentials: intact" in capsys.readouterr().out
    assert "not inside" in host.refusal(swapping(save_as="../one"))


def test_consent_does_not_pass_to_another_pair(host, body):
    prompt = swapping()
    assert host.consenting(prompt).event("execution_success")
    prompt["body"]["inputs"]["image"] = "head.png"
    assert "was given for another file" in host.run(prompt).error


@pytest.mark.parametrize("role", ["head", "body"])
def test_no_face_is_one_clear_line(host, body, role):
    assert host.consenting(swapping(**{role: "nobody"})).error.startswith(f"no face was found in the {role};")


def test_a_trained_checkpoint_loads(host, body, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PACK / "tests" / "head")
    import tiny_sdxl

    tiny_sdxl.write_all(models := host.base / "models" / "aia")
    monkeypatch.setenv("AIA_MODELS", str(models))
    Image.fromarray(body).save(tmp_path / "one.png")
    options = f"--consent synthetic --resolution 64 --batch 1 --epochs 1 --device cpu -o {tmp_path / 'run'}"
    assert main(["train", "ahs", str(tmp_path), *shlex.split(options)]) == 0
    (tmp_path / "run" / "ahs.safetensors").rename(models / "ahs.safetensors")

    trained, refined = (host.consenting(swapping(model=model)) for model in ("ahs.safetensors", "refine"))
    assert "AHS checkpoint ahs.safetensors" in trained.view("HeadSwapAHS")["note"]
    assert refined.view("HeadSwapAHS")["note"].startswith("No AHS checkpoint")


def test_the_editor_asks_for_consent_shows_the_note_and_links_the_signed_file(editor, host, body):
    prompt = swapping(consent="not given", save_as="heads/linked")
    editor.page.evaluate("(prompt) => app.loadApiJson(prompt, 'head')", prompt)
    editor.wait_for_tab("head")
    assert editor.run().error.startswith("consent is needed")
    editor.page.keyboard.press("Escape")
    editor.set("HeadSwapAHS", "consent", "synthetic")
    wait_for(lambda: editor.value("HeadSwapAHS", "consent_sha256"))
    assert editor.run().event("execution_success")
    editor.shows("HeadSwapAHS", "Draft")
    words = editor.preview("HeadSwapAHS").locator(".aia-words")
    assert "whole head" in words.text_content() and words.evaluate("(box) => box.scrollHeight <= box.clientHeight")

    saved = host.base / "output" / "heads" / "linked_00001.png"
    saved.unlink()
    editor.run()
    editor.errors[:] = [error for error in editor.errors if "&t=" not in error]  # The host's thumbnail of the old file.
    editor.fit("HeadSwapAHS")
    with editor.page.context.expect_page() as opened:
        editor.preview("HeadSwapAHS").get_by_role("link", name=saved.name).click()
    opened.value.wait_for_load_state()
    assert editor.page.request.get(opened.value.url).body() == saved.read_bytes()
    opened.value.close()

"""The pack in ComfyUI's real front end."""

import json
import shutil

import pytest
from host import PACK, timeless, wait_for
from PIL import Image

from aia_core.runtime import assets

SAMPLES = {
    "(sample clip)": assets.SAMPLE_CLIP,
    "(sample photo)": assets.DEMO_FACE,
    "(sample portrait)": assets.SAMPLE_FACE,
}
WORKFLOWS = sorted((PACK / "workflows").glob("*.json"))
DRAFT = PACK / "workflows" / "quick_draft.json"


def wait_for_consent(editor, kind, value):
    wait_for(lambda: editor.value(kind, "consent") == value)


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.stem)
def test_a_workflow_loads_whole_and_matches_its_api_form(editor, path):
    graph = json.loads(path.read_text("utf-8"))
    editor.load(path)
    assert {node["type"] for node in graph["nodes"]} <= set(
        editor.page.evaluate("Object.keys(LiteGraph.registered_node_types)")
    )
    assert editor.export()[1] == json.loads((path.parent / "api" / path.name).read_text("utf-8"))
    loaders = [node["inputs"] for node in editor.export()[1].values() if "file" in node["inputs"]]
    hashes = ["" if path.stem == "two_people" else SAMPLES[loader["file"]].sha256 for loader in loaders]
    assert loaders and [loader["consent_sha256"] for loader in loaders] == hashes
    assert all(group["title"] for group in graph["groups"]) and any(node["type"] == "Note" for node in graph["nodes"])


def test_run_pin_save_reload_and_run_again(editor, host, tmp_path):
    editor.open("quick_draft")
    editor.page.evaluate(
        "() => { window.live = []; app.api.addEventListener('aia.view', (e) => live.push(e.detail)); }"
    )
    assert editor.run().view("SaveMint")["files"]
    assert editor.page.evaluate("live.length > 1 && live.every(({ view }) => view.running && view.identity)")

    editor.fit("AIALoop")
    preview = editor.preview("AIALoop")
    for frame, veto in ((4, False), (6, False), (6, False), (7, True), (8, True)):
        editor.click_frame("AIALoop", frame, veto)
    assert (editor.value("AIALoop", "pins"), editor.value("AIALoop", "vetoes")) == ("4", "7-8")
    preview.locator(".aia-picture.aia-both[data-frame='8']").wait_for()
    assert preview.locator(".aia-plot .pin").count() == preview.locator(".aia-plot .veto").count() == 1

    pinned = editor.run()
    certificate = host.certificate(pinned)
    assert 4 in certificate["anchors"] and certificate["settings"]["loop"]["vetoes"] == [7, 8]
    assert preview.locator(".aia-plot .anchor").count() == len(certificate["anchors"])
    assert pinned.view("AIALoop")["verdict"] in preview.locator(".aia-words").inner_text()
    editor.page.screenshot(path=tmp_path / "pinned.png")

    saved = editor.export()[0]
    host.forget()
    editor.reload()
    editor.load(saved)
    again = editor.run()
    assert not again.cached
    assert timeless(host.certificate(again)) == timeless(certificate)


def test_a_click_on_a_face_chooses_the_subject_of_that_clip_only(editor):
    editor.open("quick_draft")
    editor.run()
    editor.fit("PoseExtract")
    editor.preview("PoseExtract").locator(".aia-lineup button").click()
    assert editor.value("PoseExtract", "person") == 1
    assert editor.value("PoseExtract", "person_pick").startswith(f"{assets.SAMPLE_CLIP.sha256}:1:")
    editor.choose_file("LoadClip", "(sample photo)")
    assert "picked in another file" in editor.run().error
    editor.shows("PoseExtract", "picked in another clip", ".aia-warning")
    assert (editor.value("PoseExtract", "person"), editor.value("PoseExtract", "person_pick")) == (0, "")


def test_an_upload_loses_its_name_and_needs_its_own_consent(editor, host, sample_face, tmp_path):
    Image.open(sample_face).save(tmp_path / "Jane Doe.png")
    editor.load(DRAFT)
    with editor.page.expect_file_chooser() as chooser:
        editor.on_node("LoadIdentity", "node.widgets.find((w) => w.name === 'upload').callback()")
    chooser.value.set_files(tmp_path / "Jane Doe.png")
    wait_for_consent(editor, "LoadIdentity", "not given")
    editor.set("LoadIdentity", "consent", "self")
    wait_for(lambda: editor.value("LoadIdentity", "consent_sha256"))
    shared = editor.export()[0]
    assert "Jane" not in json.dumps(shared)

    uploaded = host.base / "input" / editor.value("LoadIdentity", "file")
    editor.load(shared)
    editor.preview("LoadIdentity").locator("img.aia-file").wait_for(state="attached")
    assert editor.value("LoadIdentity", "consent") == "self"
    Image.open(sample_face).rotate(2).save(uploaded)
    editor.load(shared)
    wait_for_consent(editor, "LoadIdentity", "not given")


def test_consent_for_a_wire_is_asked_for_once_it_has_arrived(editor, host, sample_face):
    shutil.copy(sample_face, host.base / "input" / "wired.webp")
    editor.load(DRAFT)
    editor.page.evaluate("""() => {
        const add = (type) => app.graph.add(LiteGraph.createNode(type));
        for (const node of [...app.graph.nodes]) if (node.type !== "LoadIdentity") app.graph.remove(node);
        const [loader, image, keep] = [app.graph.nodes[0], add("LoadImage"), add("Keep")];
        image.widgets[0].value = "wired.webp";
        image.connect(0, loader, "image");
        loader.connect(0, keep, 0);
    }""")
    assert "was given for another file" in editor.run().error
    wait_for_consent(editor, "LoadIdentity", "not given")
    editor.set("LoadIdentity", "consent", "synthetic")
    assert editor.run().view("LoadIdentity")["frames"] == 1


def test_names_and_reasons_are_shown_as_text(editor, host, sample_face):
    markup = "<i id=injected>name"
    shutil.copy(sample_face, host.base / "input" / f"{markup}.webp")
    editor.open("quick_draft")
    editor.set("SaveMint", "folder", markup)
    editor.set("Note", "text", markup)
    editor.run()
    editor.set("LoadIdentity", "file", f"{markup}.webp")
    for kind in ("SaveMint", "LoadIdentity"):
        wait_for(lambda kind=kind: markup in editor.preview(kind).text_content())
    assert editor.page.locator("#injected").count() == 0
    sinks = ("innerHTML", "outerHTML", "insertAdjacentHTML", "document.write")
    assert not [(js, sink) for js in (PACK / "web").glob("*.js") for sink in sinks if sink in js.read_text("utf-8")]

"""The editor tells the truth about each result, and says what to do next. The tests share one cached mint."""

import base64
import datetime
import io
import shutil

import numpy as np
import pytest
from footage import sample_frames, scaled, write_video
from host import FRAMES, PACK, wait_for
from PIL import Image

from aia_core.media.photo import read_photo
from aia_core.provenance.detection import in_picture
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.types.certificate import per_person

PAIR, LOOP = "MintPair", "AIALoop"
REMINDER = "Run again to apply"


def text(editor, kind, part):
    return editor.preview(kind).locator(part).text_content()


@pytest.fixture
def minted(editor):
    """The one-node template, run, and filling the window."""
    editor.open("first_swap")
    run = editor.run()
    editor.shows(PAIR, "swap.mp4")
    editor.fit(PAIR)
    return run


def test_the_first_template_listed_has_three_nodes_and_each_opens_readably(editor):
    editor.page.set_viewport_size({"width": 1600, "height": 950})
    names = editor.page.evaluate("app.api.getWorkflowTemplates()")["aia"]
    assert names[0] == "first_swap"
    for name in ("wan_full_quality", "first_swap"):
        editor.open_template(name)
        assert not editor.page.evaluate("app.canvas.low_quality")
        box = editor.page.locator("textarea:visible").first.bounding_box()
        assert box["x"] > 0 and box["x"] + box["width"] < 1600 and box["y"] + box["height"] < 950
    assert sorted(node["class_type"] for node in editor.export()[1].values()) == ["LoadClip", "LoadIdentity", PAIR]
    editor.page.set_viewport_size({"width": 1920, "height": 1200})


def test_a_frame_that_the_pointer_rests_on_is_the_one_that_the_button_pins(editor, minted):
    mouse, preview = editor.page.mouse, editor.preview(PAIR)
    mouse.move(*editor.on_timeline(PAIR, 2))
    button = preview.get_by_role("button", name="Pin 2", exact=True).bounding_box()
    mouse.move(*editor.on_timeline(PAIR, 8))
    mouse.click(button["x"] + button["width"] / 2, button["y"] + button["height"] / 2)
    assert editor.value(PAIR, "pins") == "2"
    assert text(editor, PAIR, ".aia-readout").startswith("frame 2 · likeness 0.")
    assert REMINDER in text(editor, PAIR, ".aia-warning")
    preview.get_by_role("button", name="Unpin 2").click()
    assert editor.value(PAIR, "pins") == text(editor, PAIR, ".aia-warning") == ""
    editor.set(PAIR, "tau", 0.5)
    assert REMINDER in text(editor, PAIR, ".aia-warning")


def test_a_click_keeps_the_pins_that_are_not_shown_and_says_why_an_end_cannot_change(editor, minted):
    editor.set(PAIR, "pins", "2, 42")
    editor.click_frame(PAIR, 6)
    assert editor.value(PAIR, "pins") == "2, 6, 42"
    for frame, veto in ((0, False), (FRAMES - 1, True)):
        editor.click_frame(PAIR, frame, veto)
        assert f"Frame {frame} is always an anchor" in text(editor, PAIR, ".aia-warning")
    assert (editor.value(PAIR, "pins"), editor.value(PAIR, "vetoes")) == ("2, 6, 42", "")
    editor.run()
    editor.shows(PAIR, f"frame 42 cannot be pinned, because the clip has frames 0 to {FRAMES - 1}", ".aia-error")


def test_a_pin_on_a_frame_that_is_no_longer_tracked_can_be_clicked_away(editor, host, sample_clip):
    with Image.open(sample_clip) as clip:
        face = clip.convert("RGB")
    blank = Image.new("RGB", face.size, "grey")
    face.save(host.base / "input" / "leaves.webp", save_all=True, append_images=[face.rotate(1), blank], lossless=True)
    editor.open("first_swap")
    editor.choose_file("LoadClip", "leaves.webp")
    editor.set(PAIR, "pins", "2")
    editor.run()
    editor.shows(PAIR, "the subject is not tracked in it", ".aia-error")
    editor.fit(PAIR)
    editor.click_frame(PAIR, 2)
    assert editor.value(PAIR, "pins") == ""
    editor.click_frame(PAIR, 2)
    assert editor.value(PAIR, "pins") == "" and "not tracked in frame 2" in text(editor, PAIR, ".aia-warning")


def test_a_flagged_mint_opens_on_its_worst_frame_and_its_remedy_changes_the_node_before(editor):
    editor.open("quick_draft", frames=5)
    editor.set("IdentityScore", "tau", 1)
    editor.set(LOOP, "budget", 2)
    view = editor.run().view("SaveMint")
    worst = next(remedy["worst"] for remedy in view["remedies"] if "identity below" in remedy["reason"])
    assert view["identity"]["scores"][worst] == pytest.approx(min(view["identity"]["scores"]), abs=0.02)
    editor.fit("SaveMint")
    preview = editor.preview("SaveMint")
    preview.locator(f".aia-picture[data-frame='{view['focus']}']").wait_for()
    assert preview.locator(".aia-plot .worst").count()
    editor.click_frame("SaveMint", (worst + 2) % 5)
    preview.get_by_role("button", name=f"Show {worst}").first.click()
    preview.locator(f".aia-picture[data-frame='{worst}']").wait_for()
    preview.get_by_role("button", name="Use fit").first.click()
    assert editor.value("IFSAnchor", "swapper") == "fit"
    assert REMINDER in text(editor, "SaveMint", ".aia-warning")


def test_a_run_reaches_only_the_tab_that_queued_it(editor):
    editor.open("first_swap", "other")
    editor.set("LoadIdentity", "consent_reference", "release 7")
    for name, hash_ in (("running", None), ("refused", "0" * 64)):
        editor.open("first_swap", name)
        if hash_:
            editor.shows("LoadIdentity", "Run to see")
            editor.set("LoadIdentity", "consent_sha256", hash_)
        with editor.held_queue():
            editor.page.evaluate("app.queuePrompt(0, 1)")
            editor.switch_to("other")
        assert "Run to see a preview" in text(editor, PAIR, ".aia-words")
        assert not editor.page.evaluate("Object.keys(app.nodeOutputs).length")
        assert [editor.value("LoadIdentity", name) for name in ("consent", "consent_reference")] == [
            "synthetic",
            "release 7",
        ]
        editor.switch_to(name)
        editor.shows(*(("LoadIdentity", "for another file") if hash_ else (PAIR, "swap.mp4")))


def test_a_failure_is_said_on_its_node_and_the_results_before_it_are_marked_as_old(editor, host, minted):
    Image.new("RGB", (200, 200), "grey").save(host.base / "input" / "nobody.png")
    editor.choose_file("LoadIdentity", "nobody.png")
    editor.run()
    editor.shows("LoadIdentity", "no face was found", ".aia-error")
    assert text(editor, PAIR, ".aia-words").startswith("Earlier run")
    assert "aia-old" in editor.preview(PAIR).get_attribute("class")


def test_a_bypassed_synthesizer_is_named(editor):
    editor.open("quick_draft", frames=5)
    editor.on_node("WarpAnchoredSynth", "app.canvas.select(node)")
    editor.page.evaluate("app.extensionManager.command.execute('Comfy.Canvas.ToggleSelectedNodes.Bypass')")
    editor.run()
    editor.shows(LOOP, "WarpAnchoredSynth", ".aia-error")
    assert "accepted" not in editor.page.locator("body").text_content()


def test_a_folder_is_checked_before_the_run_takes_a_date_and_is_written_again_once_moved(editor, host, minted):
    editor.set(PAIR, "folder", f"new/{'x' * 300}")
    editor.refused()
    editor.shows(PAIR, "cannot be created", ".aia-error")
    editor.set(PAIR, "folder", "%date:yyyy-MM%/%year%_%width%_%LoadClip.frames%")
    folder, today = host.folder(editor.run(), PAIR), datetime.date.today()
    assert folder == host.base / "output" / f"{today:%Y-%m}" / f"{today.year}_350_{FRAMES}_00001"
    assert PAIR in editor.run().cached
    shutil.move(folder, folder.with_name("moved"))
    assert PAIR not in editor.run().cached
    link = editor.preview(PAIR).get_by_role("link", name="certificate.json").get_attribute("href")
    assert host.get(link).json()["verdict"]


def drop(editor, kind, path):
    data = editor.page.evaluate_handle(
        """([name, bytes]) => {
            const data = new DataTransfer();
            data.items.add(new File([Uint8Array.from(atob(bytes), (letter) => letter.charCodeAt())], name));
            return data;
        }""",
        [path.name, base64.b64encode(path.read_bytes()).decode()],
    )
    send = "(box, [type, dataTransfer]) => box.dispatchEvent(new DragEvent(type, { dataTransfer, cancelable: true }))"
    assert [editor.preview(kind).evaluate(send, [event, data]) for event in ("dragover", "drop")] == [False, False]


def test_a_file_dropped_on_a_preview_is_uploaded_and_a_lost_upload_stops_the_run(editor, host, sample_face):
    editor.open("first_swap")
    held = []
    editor.page.route("**/upload/image", lambda route: held.append(route), times=1)
    drop(editor, "LoadIdentity", sample_face)
    wait_for(lambda: editor.preview("LoadIdentity").locator("progress").count() and held)
    held[0].abort()
    editor.shows("LoadIdentity", "connection to ComfyUI was lost", ".aia-error")
    editor.errors[:] = [error for error in editor.errors if "/upload/image" not in error]
    assert "upload not finished" in editor.run().error
    drop(editor, "LoadIdentity", sample_face)
    editor.preview("LoadIdentity").locator("img.aia-file").wait_for(state="attached")
    assert (host.base / "input" / editor.value("LoadIdentity", "file")).read_bytes() == sample_face.read_bytes()
    assert text(editor, "LoadIdentity", ".aia-error") == ""


def test_opening_a_workflow_lists_all_that_it_lacks(editor, host):
    host.post("/probe/pretend", libraries=["onnxruntime"])
    try:
        editor.load(PACK / "workflows" / "wan_full_quality.json")
        listed = editor.page.get_by_label("Missing files").inner_text()
    finally:
        host.post("/probe/pretend")
    files = ("vace_1.3B", "wan_2.1_vae", "umt5_xxl", "det_10g", "w600k_r50", "inswapper_128", "xseg_1", "bisenet")
    assert all(words in listed for words in (*files, "models/text_encoders", "models/aia", "pip install onnxruntime"))
    editor.page.get_by_label("Missing files").get_by_role("button", name="Close").click()
    assert not editor.page.get_by_label("Missing files").count()


def test_painter_has_the_frame_under_its_brush(editor, host):
    editor.setting("Comfy.VueNodes.Enabled", True)
    try:
        editor.open("painted_keyframe", frames=5)
        editor.run()
        editor.fit("Painter")
        painter = editor.page.locator(f"[data-node-id='{editor.on_node('Painter', 'node.id')}']")
        address = painter.locator("img[src*='draft.png']").get_attribute("src")
        painter.locator("canvas[width='350']").wait_for()
        assert in_picture(np.asarray(Image.open(io.BytesIO(host.get(address).content)).convert("RGB"))).found
        box = painter.locator("canvas").bounding_box()
        editor.page.mouse.click(box["x"] + 0.58 * box["width"], box["y"] + 0.5 * box["height"])
        stroked = editor.run().outputs("Painter")[0]["images"][0]
        assert Image.open(io.BytesIO(host.get("/view", **stroked).content)).getpixel((203, 175))[:3] == (255, 255, 255)
    finally:
        editor.setting("Comfy.VueNodes.Enabled", False)


def test_two_people_are_picked_consent_and_are_saved_together(editor, host):
    photo = scaled(read_photo(fetch(assets.DEMO_FACE)), 256)
    write_video(host.base / "input" / "two.mp4", [np.hstack([photo, scaled(sample_frames()[0], 256)])])
    editor.load(PACK / "workflows" / "two_people.json")
    editor.choose_file("LoadClip", "two.mp4")
    editor.choose_photos("(sample portrait)", "(sample photo)")
    for kind in (PAIR, "AddPerson"):
        editor.set(kind, "swapper", "mesh")
    editor.set("AddPerson", "subject", "auto")
    editor.run()
    editor.shows("AddPerson", "consent is needed for this person", ".aia-error")
    editor.set("AddPerson", "consent", "self")
    editor.run()
    editor.shows("AddPerson", "people of like size", ".aia-error")
    editor.fit("AddPerson")
    editor.preview("AddPerson").locator(".aia-lineup button").nth(1).click()
    people = per_person(host.certificate(editor.run(), PAIR))
    assert [(one["person"], one["consent"]["clip"]["basis"]) for one in people] == [(1, "synthetic"), (2, "self")]
    editor.shows(PAIR, f"person 2: {people[1]['verdict']}", ".aia-words")

"""The workflows that release 0.1.0 shipped, as users have saved them."""

import json

import pytest
from host import FRAMES, PACK

SAVED = {
    path.stem: json.loads(path.read_bytes()) for path in sorted((PACK / "tests/released/workflows").glob("*.json"))
}


@pytest.mark.parametrize("name", SAVED)
def test_the_editor_gives_every_saved_value_to_the_same_input(editor, name):
    editor.load(SAVED[name]["editor"])
    now = editor.export()[1]
    assert now.keys() == SAVED[name]["api"].keys()
    for node, saved in SAVED[name]["api"].items():
        assert {key: now[node]["inputs"].get(key) for key in saved["inputs"]} == saved["inputs"]


def test_a_saved_draft_runs_with_the_engines_that_it_named(host):
    prompt = json.loads(json.dumps(SAVED["quick_draft"]["api"]))
    next(node for node in prompt.values() if node["class_type"] == "LoadClip")["inputs"]["frames"] = FRAMES
    certificate = host.certificate(host.run(prompt))
    assert certificate["settings"]["swapper"] == "mesh"
    assert (certificate["identity"]["encoder"], certificate["identity"]["tau"]) == ("dlib", 0.93)

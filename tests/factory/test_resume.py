import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from aia_core import settings
from aia_core.cli.main import main
from aia_core.factory.keys import Keys
from aia_core.factory.manifest import read_manifest, row_of
from aia_core.factory.resume import remember_settings, resumed_settings
from aia_core.factory.store import Store

FIRST = settings.Settings(swapper="mesh", encoder="dlib", format="mp4")


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A format 1 data set, under defaults that have changed since."""
    monkeypatch.setattr(settings, "DEFAULTS", settings.Settings(swapper="fit", encoder="sface"))
    data = shutil.copytree(Path(__file__).parents[1] / "released" / "data", tmp_path / "data")
    return data / "manifest.csv", data / "set"


def test_a_format_1_set_keeps_the_defaults_of_its_release(released):
    assert resumed_settings(*released, {}) == FIRST
    assert resumed_settings(*released, {"swapper": "fit", "seed": 3}) == replace(FIRST, swapper="fit", seed=3)
    assert main(["batch", str(released[0]), "-o", str(released[1])]) == 0
    assert len(Store(released[1]).finished()) == 1
    assert resumed_settings(*released, {}) == FIRST


def test_a_format_1_set_keeps_what_was_typed_but_not_what_a_row_said(released):
    (manifest, folder), typed = released, replace(FIRST, swapper="inswapper", budget=5, tau=0.9, finder="scrfd")
    (pair,) = (folder / "pairs").iterdir()
    certificate = json.loads((pair / "certificate.json").read_bytes())
    certificate["settings"]["swapper"], certificate["settings"]["loop"]["budget"] = "inswapper", 5
    certificate["identity"]["tau"] = 0.9
    (pair / "certificate.json").write_text(json.dumps(certificate))
    row = row_of(next(read_manifest(manifest).lines), typed)
    pair.rename(pair.with_name(Keys(manifest.parent, Store(folder)).pair(row)))
    assert resumed_settings(manifest, folder, {}) == typed
    manifest.write_text("clip,face,consent,swapper,budget,tau\nclip.mp4,face.png,synthetic,inswapper,5,0.9")
    assert resumed_settings(manifest, folder, {"finder": "scrfd"}) == replace(FIRST, finder="scrfd")


def test_the_first_batch_with_a_pair_sets_the_settings(released):
    store, own = Store(released[1]), replace(FIRST, label=True, pins=(1,), device="cuda")
    remember_settings(store, own)
    remember_settings(store, replace(own, seed=9))
    assert resumed_settings(*released, {}) == replace(own, device="cpu")
    shutil.rmtree(store.root / "pairs")
    assert resumed_settings(*released, {}) == settings.DEFAULTS

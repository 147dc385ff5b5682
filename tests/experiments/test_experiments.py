import csv
import datetime
import json
import shutil
from dataclasses import replace

import pytest
from footage import backdrop, sample_frames, scaled, write_video

from aia_core import registry
from aia_core.errors import RefusedError
from aia_core.experiments import run
from aia_core.experiments.cases import ACROSS, SELF
from aia_core.experiments.dino import Dino
from aia_core.experiments.material import Material
from aia_core.experiments.study import CONTROL, KEY
from aia_core.output.verify import verify
from aia_core.provenance.consent import Statement
from aia_core.settings import Settings


@pytest.fixture(scope="module")
def material(tmp_path_factory, sample_face, consent):
    folder = tmp_path_factory.mktemp("footage")
    for part in ("clips", "faces"):
        (folder / part).mkdir()
    write_video(folder / "clips" / "=turn.mp4", [scaled(frame, 160) for frame in sample_frames()[:18:2]])
    write_video(folder / "clips" / "empty.mp4", [backdrop(64, 64)])
    shutil.copy(sample_face, folder / "faces")
    return Material(folder, consent, consent)


@pytest.fixture(scope="module")
def results(material, tmp_path_factory):
    """All four, judged by a tiny seeded DINOv2."""
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=28)
    model, folder, said = transformers.Dinov2Model(config).eval(), tmp_path_factory.mktemp("results"), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("aia_core.experiments.dino._model", lambda device: model)
        judge = Dino(registry.encoder("dlib", "cpu"), "cpu")
        run.run(
            ["e1", "e2", "e5", "e6"],
            material,
            folder,
            Settings(swapper="mesh", guard=0, budget=3),
            judge=judge,
            say=said.append,
        )
    assert any(line.startswith("empty.mp4 is left out") for line in said)
    return folder


def measured(results, name, mode):
    with (results / name / "measurements.csv").open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.DictReader(file) if row["mode"] == mode]


def test_each_writes_a_report_that_claims_nothing_from_one_clip(results):
    for name in ("e1", "e2", "e5", "e6"):
        report = (results / name / "report.md").read_text(encoding="utf-8")
        assert "is not shown" in report and "is supported" not in report
        assert {row["clip"] for row in measured(results, name, ACROSS)} == {"'=turn.mp4"}


def test_e1_sees_more_error_far_from_a_real_anchor(results):
    errors = {
        int(row["frame"]): float(row["error"]) for row in measured(results, "e1", SELF) if row["length"] == "whole"
    }
    assert list(errors) == list(range(1, 8))
    assert errors[4] > max(errors[1], errors[7]) > 0


def test_e2_holds_every_placement_to_its_budget(results):
    rows = {(row["placement"], int(row["budget"])): row for row in measured(results, "e2", SELF)}
    for name in ("uniform", "adaptive", "coverage"):
        assert all(2 < int(rows[name, budget]["anchors"]) <= budget for budget in (5, 8))
        assert float(rows[name, 8]["mean"]) < float(rows["uniform", 2]["mean"]) / 2


def test_e5_counts_the_stock_mint_as_one_pass(results):
    rows = measured(results, "e5", SELF)
    assert [rows[0][column] for column in ("loop", "swapper_calls", "passes")] == ["stock", "2", "1.0"]
    passes = {row["loop"]: float(row["passes"]) for row in rows if row["budget"] == "8"}
    assert 1 <= passes["span"] <= passes["full"]


def test_the_study_is_blinded_marked_and_has_controls(results):
    key, page = json.loads((results / "e6" / KEY).read_bytes()), results / "e6" / "study"
    assert {file.name for file in page.iterdir()} == {"index.html", *(f"{number}.png" for number in key["trials"])}
    conditions = [trial["condition"] for trial in key["trials"].values()]
    assert conditions.count(CONTROL) == conditions.count("both") == 2
    html = (page / "index.html").read_text(encoding="utf-8")
    assert key["study"] in html and not any(word in html for word in ("turn", "control", "re-grain"))
    assert all(verify(picture).passed for picture in page.glob("*.png"))


def test_expired_consent_stops_an_experiment(material, tmp_path):
    expired = replace(material, clip_consent=Statement("written", expires=datetime.date(2020, 1, 1)))
    with pytest.raises(RefusedError, match="expired"):
        run.run(["e1"], expired, tmp_path / "out", judge=registry.encoder("dlib", "cpu"))
    assert not any(tmp_path.iterdir())

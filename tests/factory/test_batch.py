import errno
import gc
import json
import os
import shutil
import threading
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import pytest
from batches import PATIENCE, QUICK, batch_process, content, pairs_of, report, until
from footage import backdrop, write_video

from aia_core import gate, pipeline, steps
from aia_core.errors import AIAError, InputError, MissingAssetError
from aia_core.factory import batch
from aia_core.factory.store import Store
from aia_core.output.verify import verify
from aia_core.runtime import spill


def test_each_row_has_its_own_settings_and_consent(reference):
    lines, (certificates, _, _) = report(reference), content(reference)
    assert [line["status"] for line in lines] == [
        *(certificates[line["pair"]]["verdict"] for line in lines[:4]),
        "rejected",
    ]
    assert [certificates[line["pair"]]["identity"]["tau"] for line in lines[:4]] == [0.5, 0.5, 1, 0.5]
    assert certificates.keys() == {line["pair"] for line in lines[:4]}
    references = [certificates[line["pair"]]["consent"]["clip"]["reference"] for line in lines[:3]]
    assert references == ["release 1", "release 2", None]
    assert verify(reference / "pairs" / lines[0]["pair"]).passed


def test_text_from_the_manifest_stays_text(reference):
    assert report(reference)[0]["face"] == "'=second é.png"
    assert "second" not in (reference / "README.md").read_text(encoding="utf-8")


def test_a_clip_is_tracked_once_and_a_bad_row_fails_alone(inputs, tmp_path, monkeypatch):
    folder, tracked, track = shutil.copytree(inputs, tmp_path / "inputs"), [], steps.track
    monkeypatch.setattr(steps, "track", lambda footage, *rest: tracked.append(footage) or track(footage, *rest))
    write_video(folder / "empty.mp4", [backdrop(64, 64)])
    shutil.copy(folder / "third.png", folder / "again.png")
    lines = {
        "second.mp4,third.png,self,,": "flagged",
        "second.mp4,third.png,self,,1": "flagged",
        "second.mp4,again.png,self,,": "the same as line 2",
        "second.mp4,third.png,self,2020-01-01,2": "expired",
        "second.mp4,absent.png,self,,": "does not exist",
        "manifest.csv,third.png,self,,": "manifest.csv",
        "empty.mp4,third.png,self,,": "no face",
        "empty.mp4,third.png,self,,1": "no face",
    }
    (folder / "manifest.csv").write_text("\n".join(["clip,face,consent,expires,seed,tau", *(f"{n},1" for n in lines)]))
    summary = batch.run(folder / "manifest.csv", tmp_path / "set", QUICK)
    assert summary.lines == {"flagged": 2, "repeat": 1, "failed": 5}
    for line, words in zip(report(tmp_path / "set"), lines.values(), strict=True):
        assert words in line["status"] + line["reason"]
    assert sorted(footage.clip.path.name for footage in tracked) == ["empty.mp4", "second.mp4"]


def test_a_long_batch_holds_no_more_once_its_caches_are_full(inputs, tmp_path, monkeypatch):
    """With no memory to spare, every plate, patch and photo that is still held is a file."""
    monkeypatch.setattr(spill, "MEMORY_BUDGET", 0)
    rows = (f"{inputs / 'first.mp4'},{inputs / 'third.png'},synthetic,{n % 4},1,{n},no" for n in range(11))
    (tmp_path / "manifest.csv").write_text(
        "\n".join(["clip,face,consent,start,frames,seed,texture", *rows]), encoding="utf-8"
    )
    held = []

    def count(stage, done, total):
        if done in (9, 11):
            gc.collect()
            held.append(len(os.listdir(spill._folder().name)))

    assert batch.run(tmp_path / "manifest.csv", tmp_path / "set", QUICK, progress=count).minted.total() == 11
    assert 0 < held[1] <= held[0]
    assert not list((tmp_path / "set").rglob(".aia-*"))


def test_moved_inputs_and_a_lost_index_cost_no_mint(inputs, reference, data_set, tmp_path, monkeypatch):
    monkeypatch.delattr(pipeline, "make")
    (data_set / "index.parquet").write_bytes(b"damaged")
    summary = batch.run(shutil.copytree(inputs, tmp_path / "moved") / "manifest.csv", data_set)
    assert not summary.minted
    assert summary.lines == Counter(line["status"] for line in report(reference))
    assert content(data_set) == content(reference)


def test_a_killed_batch_is_finished_by_two_at_once(inputs, reference, tmp_path):
    manifest, store, said, summaries = inputs / "manifest.csv", Store(tmp_path / "set"), [], []

    def resume():
        summaries.append(batch.run(manifest, store.root, say=said.append))

    with batch_process(manifest, store.root) as process:
        until(lambda: store.names("pairs") and any(store.root.glob("pairs/.aia-*/swap.mp4")))  # While it saves.
        process.kill()
        process.wait(PATIENCE)
    before = len(store.names("pairs"))
    threads = [threading.Thread(target=resume, daemon=True) for _ in range(2)]
    for step in (threading.Thread.start, lambda thread: thread.join(PATIENCE)):
        for thread in threads:
            step(thread)
    assert sorted(summary.minted.total() for summary in summaries) == [0, 5 - before]
    assert any(line.startswith("waiting") for line in said)
    assert content(store.root) == content(reference)


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), MissingAssetError("no model")])
def test_what_would_fail_every_row_stops_the_batch(inputs, tmp_path, monkeypatch, error):
    load = Mock(side_effect=error)
    monkeypatch.setattr(gate, "load_identity", load)
    with pytest.raises(AIAError, match=r"disk is full|no model"):
        batch.run(inputs / "manifest.csv", tmp_path)
    assert load.call_count == 1


def test_a_dry_run_writes_nothing_and_estimates_the_disk(inputs, reference, tmp_path):
    said = []
    batch.dry_run(inputs / "manifest.csv", tmp_path / "set", QUICK, say=said.append)
    assert not any(tmp_path.iterdir())
    assert said[0] == "5 rows, 5 to mint; 2 to track"
    used = sum(path.stat().st_size for path in reference.rglob("*") if path.is_file()) / 1e6
    assert used / 2 < float(said[1].split(" and ")[1].split()[0]) < used * 2


def test_a_folder_that_is_not_this_kind_of_data_set_is_left_alone(inputs, data_set, tmp_path):
    (data_set / "dataset.json").write_text(json.dumps({"format": 3}))
    (tmp_path / "bad.csv").write_text("clip,face,consent\na.mp4,b.png,self\n")
    before = sorted(tmp_path.rglob("*"))
    for manifest, folder, words in (
        (inputs / "manifest.csv", data_set, "format 3"),
        (inputs / "manifest.csv", tmp_path, "not a data set"),
        (tmp_path / "bad.csv", tmp_path / "new", "line 2"),
    ):
        with pytest.raises(InputError, match=words):
            batch.run(manifest, folder)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_report_that_is_open_in_a_spreadsheet_fails_nothing(inputs, reference, data_set, monkeypatch):
    replace, said = Path.replace, []

    def unless_locked(draft, path):
        if path.name == "report.csv":
            raise PermissionError(errno.EACCES, "The process cannot access the file")
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", unless_locked)
    batch.run(inputs / "manifest.csv", data_set, say=said.append)
    assert pairs_of(reference) == [line["pair"] for line in report(data_set, "report_00001.csv")]
    assert any("report_00001.csv" in line for line in said)

import datetime
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from aia_core.cli.main import main
from aia_core.errors import AIAError, InputError
from aia_core.factory import batch, cells
from aia_core.factory.keys import Keys
from aia_core.factory.manifest import read_manifest, row_of
from aia_core.factory.store import Store
from aia_core.factory.workflow import workflow_settings
from aia_core.settings import DEFAULTS, settings_for

WORKFLOWS = Path(__file__).parents[2] / "workflows"


def rows(tmp_path, content):
    (path := tmp_path / "manifest.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row_of(line, DEFAULTS) for line in read_manifest(path).lines]


@pytest.mark.parametrize(
    "content",
    [
        "clip,face,consent,tau\ncafé.mp4,b.png,written,0.9\n",
        "\ufeffClip;Face;Consent;Tau\r\ncafé.mp4;b.png;Written;0,9\r\n;;;\r\n",
        "sep=;\nclip;face;consent;tau\ncafé.mp4;b.png;written;0,9".encode(),
        "clip\tface\tconsent\ttau\r\ncafé.mp4\tb.png\twritten\t0.9\r\n".encode("utf-16"),
        'Shoot 4,,,,\r\r"clip", "face" ,notes,consent,tau,\r café.mp4 , "b.png","one,\ntwo",written,"0,9",\r',
    ],
)
def test_spreadsheets_save_the_same_row_in_many_ways(tmp_path, content):
    (row,) = rows(tmp_path, content)
    assert (row.take.clip, row.faces, row.face_consent.basis) == ("café.mp4", ("b.png",), "written")
    assert row.settings.tau == 0.9


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no header"),
        (b"PK\x03\x04\x00\xff\x81\x00", "UTF-8"),
        *(
            (f"clip,face,consent,reference\na,b,self,{words}\n".encode(page), "save it as UTF-8")
            for page, words in (("cp1251", "согласие 14"), ("cp932", "同意書"), ("cp1252", "déclaration"))
        ),
        ("clip,face\na,b", "no consent column"),
        ("clip,face,consent,face\n", "two columns"),
        ("clip,face,consent,Expiration date\n", "name it expires"),
        ("clip,face,consent,budgt\n", "name it budget"),
        ("clip,face,consent,engine\n", "whole batch"),
        ('clip,face,consent\na,"b,self\nc,d,self\n', "never closed"),
        ("clip,face,consent\na,b,\n", "consent is needed"),
        ("clip,face,consent,tau\na,b,self,0,9\n", "more cells"),
        ("clip,face,consent,budget\na,b,self,1\n", "from 2 to"),
        ("clip,face,consent,seed\na,b,self,1.000\n", "whole number"),
        ("clip,face,consent,face expires\na,b,self,2020-01-01\n", "consent for b expired"),
    ],
)
def test_what_cannot_be_trusted_is_named(tmp_path, content, words):
    with pytest.raises(AIAError, match=words):
        rows(tmp_path, content)


def test_a_date_is_read_only_if_it_can_mean_one_day():
    for text in ("2031-02-03", "2031/2/3 00:00:00", "3 Feb 2031"):
        assert cells.day("expires", text) == datetime.date(2031, 2, 3)
    assert cells.day("expires", "13.02.2031") == cells.day("expires", "2/13/2031") == datetime.date(2031, 2, 13)
    for text in ("03/02/2031", "Feb 2031", "2031", "47882", "13/02/31", "never"):
        with pytest.raises(InputError, match="YYYY-MM-DD"):
            cells.day("expires", text)


def tuned(tmp_path, **changes):
    graph = json.loads((WORKFLOWS / "api" / "quick_draft.json").read_bytes())
    for node in graph.values():
        node["inputs"] |= changes.get(node["class_type"], {})
    (path := tmp_path / "tuned.json").write_text(json.dumps(graph))
    return workflow_settings(path)


def test_a_workflow_gives_its_settings(tmp_path):
    assert settings_for(**tuned(tmp_path)) == DEFAULTS
    changed = tuned(tmp_path, AIALoop={"budget": 5}, IdentityScore={"tau": 0.9}, SaveMint={"label": True})
    assert settings_for(**changed) == settings_for(budget=5, tau=0.9, label=True)


def test_a_workflow_s_finder_masks_and_other_encoders_reach_the_batch(tmp_path, monkeypatch):
    pose, score = {"finder": "scrfd", "parsing": True}, {"further": "dlib", "held_out": "arcface"}
    tuned(tmp_path, PoseExtract=pose, IdentityScore=score)
    ran = []
    monkeypatch.setattr(batch, "run", lambda *job, **_: ran.append(job[2]) or batch.Summary(Counter(), Counter()))
    assert main(["batch", "rows.csv", "-o", "set", "--workflow", str(tmp_path / "tuned.json"), "--seed", "3"]) == 0
    assert ran == [settings_for(finder="scrfd", masks=("parsing",), further=("dlib",), held_out="arcface", seed=3)]
    with pytest.raises(InputError, match="cut_from_matte can suit only one clip"):
        tuned(tmp_path, PoseExtract={"cut_from_matte": ["99", 0]})


def test_a_pair_is_named_by_its_checkpoint_s_content(tmp_path):
    for name, content in {"a.mp4": "clip", "b.png": "face", "one": "first", "copy": "first", "two": "second"}.items():
        (tmp_path / name).write_text(content)
    (row,), keys = rows(tmp_path, "clip,face,consent\na.mp4,b.png,self"), Keys(tmp_path, Store(tmp_path / "set"))
    one, copy, two = (
        keys.pair(replace(row, settings=settings_for(engine="ivs", checkpoint=str(tmp_path / name))))
        for name in ("one", "copy", "two")
    )
    assert one == copy != two


def test_the_one_node_workflow_gives_the_settings_of_the_long_one():
    short, long = (workflow_settings(WORKFLOWS / "api" / f"{name}.json") for name in ("first_swap", "quick_draft"))
    assert short == long
    with pytest.raises(InputError, match="its others can suit only one clip"):
        workflow_settings(WORKFLOWS / "api" / "two_people.json")


def test_a_workflow_that_a_batch_would_not_repeat_is_refused(tmp_path):
    for changes, words in (({"pins": "3"}, "one clip"), ({"budget": ["1", 0]}, "wire"), ({"budget": 1}, "from 2")):
        with pytest.raises(InputError, match=words):
            tuned(tmp_path, AIALoop=changes)
    for name, words in (("api/painted_keyframe.json", "SetAnchor"), ("quick_draft.json", "Export")):
        with pytest.raises(InputError, match=words):
            workflow_settings(WORKFLOWS / name)

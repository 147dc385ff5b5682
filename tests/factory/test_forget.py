import argparse
import io
import shutil

import pytest
from batches import content
from footage import sample_portrait, scaled
from PIL import Image

from aia_core.cli import forget as command
from aia_core.factory import batch
from aia_core.factory.people.forget import forget


@pytest.fixture
def photo(tmp_path):
    """The second person, in a file that no pair was made from."""
    Image.fromarray(scaled(sample_portrait(), 400)).save(tmp_path / "photo.jpg")
    return tmp_path / "photo.jpg"


def aia(*words):
    parser = argparse.ArgumentParser()
    command.register(parser.add_subparsers().add_parser)
    options = parser.parse_args(list(map(str, words)))
    return options.run(options)


def test_nothing_goes_without_a_yes(photo, data_set, reference, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert aia("forget", photo, data_set) == 1
    shown = [
        (line.split()[0], line.split(" as ")[1][0])
        for line in capsys.readouterr().out.splitlines()
        if ", similarity" in line
    ]
    assert sorted(role for action, role in shown if action == "remove") == ["A", "B", "B"]
    assert ("check", "A") in shown  # The first person looks like the second.
    assert content(data_set) == content(reference)


def test_a_person_goes_as_a_and_as_b_and_does_not_come_back(photo, inputs, data_set):
    assert aia("forget", photo, data_set, "--yes") == 0
    certificates, (row,), files = content(data_set)
    assert (row["clip"], row["face"], list(certificates)) == ("first.mp4", "first.png", [row["pair"]])
    kept = {name for name in files if name.startswith(("sources/", "records/"))}
    assert kept == {row["real_video"], row["real_image"], row["generated_image"], f"records/{row['pair']}.json"}
    assert not any("second é".encode() in path.read_bytes() for path in data_set.glob("*.*"))
    assert aia("forget", photo, data_set, "--yes") == 1  # Only the look-alike is left, and stays.
    summary = batch.run(inputs / "manifest.csv", data_set)
    assert (summary.lines, summary.minted) == ({"flagged": 1, "failed": 4}, {})


def listed(*arguments, **options):
    matches = []
    assert forget(*arguments, lambda found: matches.extend(found), **options) == 0
    return matches


def test_the_very_photo_matches_at_any_threshold_and_a_kept_pair_stays(inputs, data_set):
    matches = [match for match in listed(inputs / "=second é.png", data_set, threshold=1) if match.sure]
    assert [match.role for match in matches] == ["B", "B"]
    assert forget(inputs / "=second é.png", data_set, bool, threshold=1, keep=[matches[0].folder.name]) == 1
    assert [match.folder.exists() for match in matches] == [True, False]


def test_plain_mint_folders_are_searched_and_an_unreadable_one_is_named(photo, reference, tmp_path):
    mints = shutil.copytree(reference / "pairs", tmp_path / "output" / "aia")
    (listed(photo, mints)[0].folder / "certificate.json").write_text("{")
    assert "cannot be read" in listed(photo, tmp_path / "output")[-1].why
    assert forget(photo, tmp_path / "output", bool) == 2
    assert len(list(mints.iterdir())) == 2

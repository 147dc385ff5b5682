"""Staging folders, when the process that was filling one is killed."""

import subprocess
import sys

import pytest

from aia_core.errors import InputError
from aia_core.output.folder import check_free, publish, staging

_SAVING = """
import sys, pathlib
from aia_core.output.folder import staging
with staging(pathlib.Path(sys.argv[1])) as scratch:
    (scratch / "swap.mp4").write_text("half")
    print(flush=True)
    input()
"""


def save(folder):
    with staging(folder) as scratch:
        publish(scratch, folder)


def test_the_next_save_clears_up_after_a_killed_one_and_spares_a_live_one(tmp_path):
    command = [sys.executable, "-c", _SAVING, tmp_path / "mints" / "killed"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        save(tmp_path / "mints" / "first")
        assert list(tmp_path.glob(".aia-*/swap.mp4"))
        other.kill()
    (tmp_path / ".aia-notes").mkdir()
    save(tmp_path / "mints" / "second")
    assert {path.name for path in tmp_path.rglob("*")} == {"mints", "first", "second", ".aia-notes"}


@pytest.mark.parametrize("name", ["x" * 300, f"new/{'x' * 300}/mint", "file/mint"])
def test_a_name_that_the_disk_refuses_is_refused_first(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be created"):
        check_free(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]

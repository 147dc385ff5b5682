"""Batches in processes of their own, and what two data sets must share."""

import contextlib
import csv
import json
import subprocess
import sys
import time

import psutil

from aia_core.factory.dataset import Quadruplets
from aia_core.factory.loading.service import read_index
from aia_core.factory.store import Store
from aia_core.media.photo import read_photo
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.settings import Settings

PATIENCE = 300
QUICK = Settings(swapper="mesh", encoder="dlib")
_BATCH = """
import json, pathlib, sys
from aia_core.factory import batch
from aia_core.settings import Settings
quick = Settings(swapper="mesh", encoder="dlib")
batch.run(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), quick, **json.loads(sys.argv[3]))
"""


@contextlib.contextmanager
def started(*arguments):
    """A Python process that is gone at the end, with all its descendants."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, "-u", *map(str, arguments)], **pipes) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                for one in [*process.children(recursive=True), process]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        one.kill()


def batch_process(manifest, folder, **options):
    return started("-c", _BATCH, manifest, folder, json.dumps(options))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def third_person():
    return read_photo(fetch(assets.DEMO_FACE))


def report(folder, name="report.csv"):
    with (folder / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def pairs_of(folder):
    """The names of the pairs, in the order of the last manifest's lines."""
    return [line["pair"] for line in report(folder)]


def served(folder):
    return {sample["pair"] for sample in Quadruplets(folder, None, 1, direction="to_generated")}


def content(folder):
    """The certificates and the index without their timings, and the name of every file."""
    certificates = {path.parent.name: json.loads(path.read_bytes()) for path in folder.glob("pairs/*/certificate.json")}
    for certificate in certificates.values():
        del certificate["cost"]["seconds"]
    files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.name != ".lock")
    return certificates, read_index(Store(folder)).drop_columns("seconds").to_pylist(), files

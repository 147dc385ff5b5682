"""The data factory's figures: a long manifest, two workers against one, and how `aia forget` tells people apart."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import Footage, row, run

from aia_core import registry
from aia_core.factory.jobs import Job, checked
from aia_core.factory.keys import Keys
from aia_core.factory.manifest import read_manifest
from aia_core.factory.store import Store, read_json
from aia_core.output.embeddings import write_embeddings
from aia_core.settings import DEFAULTS
from aia_core.types.encoder import chip
from aia_core.types.patch import interleaved

CLIPS = ("man_glasses_expressive_talking", "woman_hand_over_face")
COMMAND = (sys.executable, "-m", "aia_core", "batch")


def timed(*arguments: object, cores: int | None = None) -> tuple[float, float, float]:
    """`aia batch` on Linux: its seconds on the wall and on the processor, and its peak memory in MB."""
    allowed, began = sorted(os.sched_getaffinity(0))[:cores], time.perf_counter()
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, allowed)
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def manifest(path: Path, lines: list[tuple[Path, Path, int, int]]) -> Path:
    rows = (f'"{clip.resolve()}","{face.resolve()}",{start},{frames},synthetic' for clip, face, start, frames in lines)
    path.write_text("\n".join(["clip,face,start,frames,consent", *rows]))
    return path


def workers(footage: Footage) -> None:
    """Four takes of 40 frames, each with five faces."""
    takes = itertools.product(CLIPS, (0, 5), footage.names("faces")[:5])
    lines = [(footage.clip(clip), footage.face(face), start, 40) for clip, start, face in takes]
    row("Workers and cores", "Seconds", "Pairs an hour", "Accepted an hour", "Seconds before the first pair")
    with tempfile.TemporaryDirectory() as name:
        path, results = manifest(Path(name, "manifest.csv"), lines), []
        for count in (1, 2):
            folder, began = Path(name, str(count)), time.time()
            seconds = timed(path, "-o", folder, "--workers", count, cores=count)[0]
            files = sorted(folder.glob("pairs/*/certificate.json"))
            results.append([read_json(file) | {"cost": None} for file in files])
            accepted = sum(certificate["verdict"] == "accepted" for certificate in results[-1])
            first = min(file.stat().st_mtime for file in files) - began
            row(count, seconds, round(3600 * len(files) / seconds), round(3600 * accepted / seconds), first)
        print("The certificates are", "the same." if results[0] == results[1] else "DIFFERENT.")


def scale(footage: Footage) -> None:
    """100 photos on 10 and on 100 clips. To resume, one real mint's certificate is copied under every pair's name."""
    row("Rows", "Command", "Seconds", "Processor seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as name:
        folder, clip, face = Path(name), footage.clip(CLIPS[0]), footage.face(footage.names("faces")[0])
        timed(manifest(folder / "one.csv", [(clip, face, 0, 4)]), "-o", folder / "one")
        clips, faces = ([_distinct(file, folder, number) for number in range(100)] for file in (clip, face))
        for count in (10, 100):
            path = manifest(folder / "long.csv", [(*pair, 0, 4) for pair in itertools.product(clips[:count], faces)])
            store = Store(folder / str(count))
            row(100 * count, "--dry-run", *timed(path, "-o", store.root, "--dry-run"))
            _fill(store, path, Store(folder / "one"))
            for command in ("resume, with no index", "resume"):
                row(100 * count, command, *timed(path, "-o", store.root))


def _distinct(file: Path, folder: Path, number: int) -> Path:
    (copy := folder / f"{number}{file.suffix}").write_bytes(file.read_bytes() + bytes(8 + number))
    return copy


def _fill(store: Store, path: Path, model: Store) -> None:
    """Each clip and photo gets an embedding of its own, so that the splits have people to tell apart."""
    (real,) = model.names("pairs")
    certificate = read_json(model.pair(real) / "certificate.json")
    embeddings = np.random.default_rng(0).normal(size=(200, 128))
    embeddings = [{DEFAULTS.encoder: one} for one in embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)]
    jobs: dict[str, Job] = {}
    store.root.mkdir()
    store.create(DEFAULTS.encoder)
    assert not list(checked(read_manifest(path), DEFAULTS, store, Keys(path.parent, store), jobs))
    for a, job in enumerate(jobs.values()):
        for b, pair in enumerate(job.rows, 100):
            for files in (certificate["inputs"], certificate["consent"]):
                files["clip"]["sha256"], files["faces"][0]["sha256"] = str(a), str(b)
            store.pair(pair).mkdir()
            certificate["embeddings"] = write_embeddings(store.pair(pair), embeddings[a], embeddings[b])
            (store.pair(pair) / "certificate.json").write_text(json.dumps(certificate))
            shutil.copyfile(model.record(real), store.record(pair))


def likeness(footage: Footage) -> None:
    """Cosines by dlib: between the portraits, which are all of strangers, and of a clip's frames to its subject."""
    encoder = registry.encoder("dlib", "cpu")
    portraits = np.stack([footage.identity(name).embedding(encoder) for name in footage.names("faces")])
    own = []
    for name in (*CLIPS, "man_phone_profile_dark"):
        track = footage.tracked(name).track
        chips = [chip(encoder, interleaved(s.plate.read()), s.box.local(s.mesh)) for s in track.observations.values()]
        own += list(encoder.embed(chips) @ track.embedding)
    row("Faces", "Comparisons", "Lowest", "Median", "Highest")
    for name, values in (("strangers", (portraits @ portraits.T)[np.triu_indices(len(portraits), 1)]), ("own", own)):
        row(name, len(values), *map(float, np.quantile(values, (0, 0.5, 1))))


if __name__ == "__main__":
    run(__doc__, {"scale": scale, "workers": workers, "likeness": likeness})

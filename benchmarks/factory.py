"""The data factory's figures: a long manifest, workers, the loader, the review page, matching, and a real set."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
from common import Footage, row, run
from torch.utils.data import DataLoader

from aia_core import registry
from aia_core.factory import index
from aia_core.factory.dataset import Quadruplets
from aia_core.factory.jobs import Job, checked
from aia_core.factory.keys import Keys
from aia_core.factory.manifest import read_manifest
from aia_core.factory.people.faces import CERTAIN, LIKELY, POSSIBLE, embedded_faces
from aia_core.factory.resume import remember_settings
from aia_core.factory.review.server import reviewing
from aia_core.factory.store import Store, read_json
from aia_core.geometry.mesh import face_size
from aia_core.geometry.pose import pose_of
from aia_core.media.clip import open_clip
from aia_core.media.photo import read_photo
from aia_core.output.embeddings import write_embeddings
from aia_core.settings import DEFAULTS
from aia_core.types.encoder import mean_embedding

CLIPS = ("man_glasses_expressive_talking", "woman_hand_over_face")
COMMAND = (sys.executable, "-m", "aia_core", "batch")
_FACE, _TAKE = "man_brown_hair_stubble", 8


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
    """A manifest of 10,000 rows, all of them minted."""
    row("Command", "Seconds", "Processor seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as name:
        path, store = _long_set(footage, Path(name))
        row("--dry-run", *timed(path, "-o", Path(name, "new"), "--dry-run"))
        for command in ("resume, with no index", "resume"):
            row(command, *timed(path, "-o", store.root))


def _long_set(footage: Footage, folder: Path) -> tuple[Path, Store]:
    """100 photos on 100 clips, and a data set with one real mint under every pair's name."""
    clip, face, store = footage.clip(CLIPS[1]), footage.face(_FACE), Store(folder / "long")
    timed(manifest(folder / "one.csv", [(clip, face, 0, 4)]), "-o", folder / "one")
    clips, faces = ([_distinct(file, folder, number) for number in range(100)] for file in (clip, face))
    path = manifest(folder / "long.csv", [(*pair, 0, 4) for pair in itertools.product(clips, faces)])
    _fill(store, path, Store(folder / "one"))
    return path, store


def _distinct(file: Path, folder: Path, number: int) -> Path:
    (copy := folder / f"{number}{file.suffix}").write_bytes(file.read_bytes() + bytes(8 + number))
    return copy


def _fill(store: Store, path: Path, model: Store) -> None:
    """Each clip and photo gets an embedding of its own, so that the splits have people to tell apart."""
    (real,) = model.names("pairs")
    certificate, record = read_json(model.pair(real) / "certificate.json"), read_json(model.record(real))
    people = [{registry.RECOGNIZER: mean_embedding([one])} for one in np.random.default_rng(0).normal(size=(200, 128))]
    jobs: dict[str, Job] = {}
    store.root.mkdir()
    store.create(DEFAULTS.encoder)
    remember_settings(store, DEFAULTS)
    shutil.copytree(model.root / "sources", store.root / "sources", dirs_exist_ok=True)
    assert not list(checked(read_manifest(path), DEFAULTS, store, Keys(path.parent, store), jobs))
    for a, job in enumerate(jobs.values()):
        for b, (pair, line) in enumerate(job.rows.items(), 100):
            store.pair(pair).mkdir()
            certificate["embeddings"] = write_embeddings(store.pair(pair), people[a], people[b])
            for files in (certificate["inputs"], certificate["consent"]):
                files["clip"]["sha256"], files["faces"][0]["sha256"] = str(a), str(b)
            (store.pair(pair) / "certificate.json").write_text(json.dumps(certificate))
            store.record(pair).write_text(json.dumps(record | {"clip": line.take.clip, "face": line.faces[0]}))
            for video in model.pair(real).glob("*.mp4"):
                (store.pair(pair) / video.name).hardlink_to(video)


def real(footage: Footage) -> None:
    """Mint ./real-set on Ray: four evenly spaced takes of each clip of one person, with photos of its own."""
    clips = [footage.clip(name) for name in footage.names("clips") if not name.startswith("two_")]
    photos, lines = np.random.default_rng(0).permutation(_photos(footage)), []
    for number, clip in enumerate(clips):
        own = itertools.cycle(photos[number :: len(clips)])
        for start in np.linspace(0, open_clip(clip).length - _TAKE, 6)[1:-1].round().astype(int):
            lines += [(clip, photo, start, _TAKE) for photo in itertools.islice(own, 11)]
    path, began = manifest(Path("real-set.csv"), lines), time.perf_counter()
    process, used = psutil.Popen([*COMMAND, path, "-o", "real-set", "--workers", "2"]), {}
    while process.poll() is None:  # Ray's workers are not waited for, so their time is read while they live.
        with contextlib.suppress(psutil.Error):
            used |= {one.pid: sum(one.cpu_times()[:2]) for one in (process, *process.children(recursive=True))}
        time.sleep(2)
    row("Rows", "Seconds", "Processor seconds")
    row(len(lines), time.perf_counter() - began, sum(used.values()))
    print(Path("real-set", "README.md").read_text("utf-8"))


def loader(footage: Footage) -> None:
    """Windows of 33 frames at 256², two to a batch, through two workers, from pairs of up to 80 frames."""
    row("Clip", "Cache", "Frames a second", "Frames a processor second", "A worker's MB at the end")
    for name in ("woman_hand_over_face", "woman_smiling_backlit", "man_studio_push_in_1080p"):
        with tempfile.TemporaryDirectory() as folder:
            path = manifest(Path(folder, "one.csv"), [(footage.clip(name), footage.face(_FACE), 0, 80)])
            timed(path, "-o", Path(folder, "set"), "--swapper", "mesh", "--budget", 2, "--no-texture")
            for cache, samples in ((0, 8), (20, 60), (20, 240)):
                data = Quadruplets(Path(folder, "set"), None, 33, 256, cache_gb=cache)
                data[0], data[1]
                began, before = time.perf_counter(), sum(os.times()[:4])
                batches = DataLoader(data, 2, sampler=[0, 1] * (samples // 2), num_workers=2)
                frames = peak = 0
                for number, batch in enumerate(batches):
                    frames += batch["valid"].numel()
                    if number == samples // 2 - 1:
                        peak = max(worker.memory_info().rss for worker in psutil.Process().children()) // 2**20
                wall, processor = time.perf_counter() - began, sum(os.times()[:4]) - before
                row(name, f"{cache} GB, {samples} samples", round(frames / wall), round(frames / processor), peak)


def review(footage: Footage) -> None:
    """The review page in Chromium, with 10,000 pairs: one real mint under every name. Times are in seconds."""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as name, sync_playwright() as driver:
        store = _long_set(footage, Path(name))[1]
        index.update(store, print)
        began = time.perf_counter()
        with (
            reviewing(store.root) as server,
            driver.chromium.launch(executable_path=shutil.which("chromium")) as browser,
        ):
            row("Start the server and the browser", time.perf_counter() - began)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            page = browser.new_page()
            steps = {
                "Open the page": (lambda: page.goto(server.url), "#count:has-text('10000 of')"),
                "Show the first pair": (lambda: None, "#pair:not([data-shown=''])"),
                "Sort": (lambda: page.select_option("[name=order]", "face_path"), "#pair:not([data-shown=''])"),
                "Store a decision": (lambda: page.keyboard.press("r"), "#count:has-text(' 1 reviewed')"),
                "Search": (lambda: page.fill("[name=text]", "/17.png"), "#count:has-text('100 of')"),
            }
            for step, (act, sign) in steps.items():
                began = time.perf_counter()
                act()
                page.wait_for_selector(sign)
                row(step, time.perf_counter() - began)


def likeness(footage: Footage) -> None:
    """SFace's errors: among the photos, all of strangers, and from two frames of a clip to its other clear frames."""
    photos = np.stack([next(embedded_faces(read_photo(path)))[1] for path in _photos(footage)])
    own = []
    for name in (name for name in footage.names("clips") if not name.startswith("two_")):
        clip = open_clip(footage.clip(name))
        largest = (
            next(embedded_faces(rgb), None) for rgb in itertools.islice(clip.frames(), 0, None, clip.length // 15)
        )
        faces = [face for face in largest if face and face_size(face[0]) >= 50]
        clear = [
            n for n, (mesh, _) in enumerate(faces) if face_size(mesh) >= 100 and abs(pose_of(mesh).angles[0]) <= 36
        ]
        for first in range(0, len(faces) - 1, 2):
            take = mean_embedding([faces[first][1], faces[first + 1][1]])
            own += [faces[n][1] @ take for n in clear if not first - 1 <= n <= first + 2]
    strangers = (photos @ photos.T)[np.triu_indices(len(photos), 1)]
    row("Cosine", f"Of {len(strangers)} pairs of strangers", f"Of {len(own)} views of the same person")
    for threshold in (CERTAIN, LIKELY, POSSIBLE):
        row(threshold, int(np.sum(strangers >= threshold)), int(np.sum(np.array(own) >= threshold)))


def _photos(footage: Footage) -> list[Path]:
    return [*sorted(footage.folder.glob("portraits/*.jpg")), *map(footage.face, footage.names("faces"))]


if __name__ == "__main__":
    run(__doc__, {part.__name__: part for part in (scale, workers, loader, review, likeness, real)})

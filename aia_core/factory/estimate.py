"""Estimate a batch's time and disk by minting a few frames of it, on this machine and with its own settings."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aia_core.errors import AIAError, InputError
from aia_core.factory.jobs import Job
from aia_core.factory.manifest import located
from aia_core.factory.store import Store
from aia_core.factory.worker import mint_row, one_thread, track
from aia_core.output.seal import REPORT

_FRAMES = 32
_ATTEMPTS = 5


@dataclass(frozen=True)
class Estimate:
    """For one worker."""

    seconds: float
    disk: float


def estimate(jobs: Sequence[Job]) -> Estimate:
    by_size, reason = sorted(jobs, key=lambda job: job.pixels), ""
    for job in by_size[len(jobs) // 2 :][:_ATTEMPTS]:
        try:
            with tempfile.TemporaryDirectory(prefix="aia-") as folder, one_thread():
                return _scaled(job, jobs, Store(Path(folder)))
        except AIAError as error:
            reason = f"line {job.first.line}: {error}"
    raise InputError(f"no estimate can be made, because the trial mint failed; {reason}")


def _scaled(job: Job, jobs: Sequence[Job], store: Store) -> Estimate:
    store.create(job.first.settings.encoder)
    _trial(job, store, "warm", 2)  # Models load once a batch, so they must not count once a frame.
    frames = min(_FRAMES, job.frames)
    tracking, minting = _trial(job, store, "trial", frames)
    fixed = _bytes(store.pair("trial") / REPORT)
    per_pixel = (_bytes(store.pair("trial")) - fixed) / (frames * job.pixels)
    clips = {located(one.folder, one.first.take.clip) for one in jobs}
    return Estimate(
        sum(one.frames * (tracking + len(one.rows) * minting) for one in jobs) / frames,
        sum(len(one.rows) * (fixed + per_pixel * one.frames * one.pixels) for one in jobs) + sum(map(_bytes, clips)),
    )


def _trial(job: Job, store: Store, name: str, frames: int) -> tuple[float, float]:
    """Seconds to track, and to mint and save."""
    row = job.first
    settings = replace(row.settings, on_failure="flag", pins=())
    short = replace(row, take=replace(row.take, frames=min(frames, job.frames)), settings=settings)
    job, began = replace(job, store=store, rows={name: short}), time.perf_counter()
    tracked, between = track(job), time.perf_counter()
    mint_row(job, name, lambda: tracked)
    return between - began, time.perf_counter() - between


def _bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())

"""Progress and results, on a terminal or in a log."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aia_core.runtime.progress import Progress
from aia_core.types.certificate import per_person, whose

AddParser = Callable[..., argparse.ArgumentParser]

LOG_EVERY = 10.0
"""Seconds between two lines of progress in a log. A command that ends sooner writes none."""


@contextmanager
def bars() -> Iterator[Progress]:
    """On a terminal, one bar that follows the current stage and clears itself. Anywhere else, a line now and then."""
    if not sys.stderr.isatty():
        yield _log_lines()
        return

    from tqdm import tqdm

    with tqdm(leave=False, unit="", dynamic_ncols=True) as bar:

        def show(stage: str, done: int, total: int) -> None:
            if (stage, total) != (bar.desc, bar.total):
                bar.set_description_str(stage, refresh=False)
                bar.reset(total)
            bar.update(done - bar.n)

        yield show


def _log_lines() -> Progress:
    began = written = time.monotonic()

    def log(stage: str, done: int, total: int) -> None:
        nonlocal written
        if (now := time.monotonic()) - written >= LOG_EVERY:
            written, (minutes, seconds) = now, divmod(int(now - began), 60)
            print(f"[{minutes}:{seconds:02}] {stage}: {done} of {total}", file=sys.stderr, flush=True)

    return log


def announce(certificate: dict[str, Any], folder: Path) -> int:
    """Print a mint's verdict, and return the exit status."""
    from aia_core.output.delivery import notes_on

    rejected = certificate["verdict"] == "rejected"
    print(f"{certificate['verdict']}: {'nothing was written' if rejected else folder}")
    for own in per_person(certificate):
        identity = own["identity"]
        print(
            f"  {whose(own)}{own['frames']} frames, {len(own['anchors'])} anchors,"
            f" lowest identity {identity['min']:.3f} (τ = {identity['tau']:g}),"
            f" largest |h| {own['spectral']['max_abs']:.2f}"
        )
    for line in (*certificate["reasons"], *([] if rejected else notes_on(certificate))):
        print(f"  {line}")
    return int(rejected)

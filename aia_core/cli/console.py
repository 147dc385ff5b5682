"""Progress bars and results on the terminal."""

import argparse
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aia_core.runtime.progress import Progress

AddParser = Callable[..., argparse.ArgumentParser]


@contextmanager
def bars() -> Iterator[Progress]:
    """One bar that follows the current stage. It shows only on a terminal, and clears itself."""
    from tqdm import tqdm

    with tqdm(disable=None, leave=False, unit="", dynamic_ncols=True) as bar:

        def show(stage: str, done: int, total: int) -> None:
            if not bar.disable and (stage, total) != (bar.desc, bar.total):
                bar.set_description_str(stage, refresh=False)
                bar.reset(total)
            bar.update(done - bar.n)

        yield show


def announce(certificate: Mapping[str, Any], folder: Path) -> int:
    """Print a mint's verdict, and return the exit status."""
    identity, rejected = certificate["identity"], certificate["verdict"] == "rejected"
    print(f"{certificate['verdict']}: {'nothing was written' if rejected else folder}")
    print(
        f"  {certificate['frames']} frames, {len(certificate['anchors'])} anchors,"
        f" lowest identity {identity['min']:.3f} (τ = {identity['tau']:g}),"
        f" largest |h| {certificate['spectral']['max_abs']:.2f}"
    )
    for reason in certificate["reasons"]:
        print(f"  {reason}")
    return int(rejected)

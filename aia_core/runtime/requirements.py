"""The files and libraries that a set of engines needs, checked and fetched together before any work is done."""

import importlib.util
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor, wait

from aia_core.errors import MissingAssetError
from aia_core.registry import Entry
from aia_core.runtime import fetch
from aia_core.runtime.assets import Asset
from aia_core.runtime.libraries import FIXES
from aia_core.runtime.progress import Progress

_POLL_SECONDS = 0.1


def absent_libraries(engines: Collection[Entry]) -> list[str]:
    """One sentence for each, with the command that installs it."""
    needed = dict.fromkeys(name for engine in engines for name in engine.libraries)
    return [f"{name} is not installed: {FIXES[name]}" for name in needed if importlib.util.find_spec(name) is None]


def absent_models(engines: Collection[Entry]) -> list[Asset]:
    needed = dict.fromkeys(asset for engine in engines for asset in engine.models)
    return [asset for asset in needed if fetch.locate(asset) is None]


def provide(engines: Collection[Entry], progress: Progress) -> None:
    """Download what the engines lack, or raise one error with a line for everything that is still missing."""
    problems, models = absent_libraries(engines), absent_models(engines)
    if problems:  # The job cannot run, so it starts no download.
        problems += [f"{asset.name} is missing too; {fetch.remedy(asset)}" for asset in models]
    else:
        for done, asset in enumerate(models):
            try:
                _download(asset, progress, done, len(models))
            except MissingAssetError as error:
                problems.append(str(error))
    if problems:
        raise MissingAssetError("\n".join(problems))


def _download(asset: Asset, progress: Progress, done: int, total: int) -> None:
    """On a thread of its own, so that `progress` can cancel the job while a server is silent."""
    pool = ThreadPoolExecutor(1)
    download = pool.submit(fetch.fetch, asset)
    pool.shutdown(wait=False)
    while wait([download], _POLL_SECONDS).not_done:
        progress(f"Downloading {asset.name}", done, total)
    download.result()

"""A batch: check every row, mint those that are not yet in the data set, and index it."""

import itertools
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from pathlib import Path

from aia_core import registry
from aia_core.errors import InputError
from aia_core.factory import cluster, index
from aia_core.factory.cells import printable
from aia_core.factory.estimate import estimate
from aia_core.factory.jobs import Job, Outcome, checked
from aia_core.factory.keys import Keys
from aia_core.factory.manifest import read_manifest
from aia_core.factory.reference import renew_real
from aia_core.factory.resume import remember_settings, resumed_settings
from aia_core.factory.statements import restate
from aia_core.factory.store import Say, Store, write_csv
from aia_core.factory.worker import work
from aia_core.output.folder import next_free
from aia_core.provenance.credentials import check_key
from aia_core.provenance.keys import signing_key
from aia_core.runtime.progress import Progress, silent
from aia_core.settings import Settings

_SHOWN = 20  # Bad rows that are named on the terminal before a batch. The report has them all.


@dataclass(frozen=True)
class Summary:
    """The manifest's lines by status, and the same for the pairs that this run minted."""

    lines: Counter[str]
    minted: Counter[str]


def run(
    manifest: Path,
    folder: Path,
    settings: Settings | None = None,
    *,
    workers: int | None = None,
    address: str | None = None,
    progress: Progress = silent,
    say: Say = print,
) -> Summary:
    """With the data set's own settings, unless others are given. Several workers, or a cluster, bring in Ray."""
    settings = settings or resumed_settings(manifest, folder, {})
    store, on_ray = Store(folder.resolve()), _needs_ray(workers, address)
    check_key(signing_key())
    if address is None:
        registry.usable(settings.device)
    if not store.exists():  # So that a manifest of no use leaves no folder behind.
        _check_any(manifest, store, settings)
    with store.locked(say):
        outcomes, jobs, keys = _check_rows(manifest, store, settings, say, _SHOWN)
        store.create(settings.encoder)
        remember_settings(store, settings)
        keys.save()
        renew_real(store, say)
        if restated := restate(read_manifest(manifest), settings, store, keys, say):
            say(f"the manifest changes the consent or the names of {restated} earlier pairs")
            index.update(store, say)  # Now, because minting can take hours.
        minted: Counter[str] = Counter()
        total, began = sum(len(job.rows) for job in jobs), time.perf_counter()
        results = (
            cluster.work_on_ray(jobs, workers, address, settings.device)
            if on_ray and jobs
            else (outcome for job in jobs for outcome in work(job))
        )
        try:
            with closing(results):
                progress("Minting", 0, total)
                for outcome in results:
                    outcomes.append(outcome)
                    minted[outcome.status] += 1
                    rate = 3600 * minted["accepted"] / (time.perf_counter() - began)
                    so_far = f"{minted.total()}/{total}, yield {minted['accepted'] / minted.total():.0%}"
                    say(f"[{so_far}, {rate:.0f} accepted an hour] {_described(outcome)}")
                    progress("Minting", minted.total(), total)
        finally:
            table = index.update(store, say)
            verdicts = dict(zip(table["pair"].to_pylist(), table["verdict"].to_pylist(), strict=True))
            outcomes = sorted(_settled(outcomes, verdicts, store.names("rejected")), key=attrgetter("line"))
            _write_report(store, outcomes, say)
            if held := table["held"].to_pylist().count(True):
                say(f"{held} pairs may show a forgotten person, and are held until you settle them with aia review")
    summary = Summary(Counter(outcome.status for outcome in outcomes), minted)
    say(f"{_tally(summary.lines)}: {store.root}")
    return summary


def dry_run(
    manifest: Path, folder: Path, settings: Settings | None = None, *, workers: int | None = None, say: Say = print
) -> Summary:
    """Check every row and estimate the rest. Nothing is written to `folder`."""
    store, settings = Store(folder.resolve()), settings or resumed_settings(manifest, folder, {})
    _check_workers(workers)
    _check_any(manifest, store, settings)
    outcomes, jobs, _ = _check_rows(manifest, store, settings, say, None)
    if jobs:
        guess, at_once = estimate(jobs), min(workers or 1, len(jobs))
        free = shutil.disk_usage(next(path for path in (store.root, *store.root.parents) if path.exists())).free
        say(
            f"about {guess.seconds / at_once / 60:,.1f} minutes with {at_once} at work,"
            f" and {guess.disk / 1e6:,.1f} MB of the {free / 1e6:,.0f} MB that are free"
        )
    return Summary(Counter(outcome.status for outcome in outcomes), Counter())


def _write_report(store: Store, outcomes: list[Outcome], say: Say) -> None:
    columns = [field.name for field in fields(Outcome)]
    rows = list(map(attrgetter(*columns), outcomes))
    try:
        write_csv(store.report, columns, rows)
    except PermissionError:  # On Windows, a spreadsheet locks the file that it has open.
        other = next_free(store.report.with_suffix(""), ".csv")
        write_csv(other, columns, rows)
        say(f"{store.report} is open in another program, so this batch's report is {other.name}")


def _check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"workers is {workers}; it must be 1 or more")


def _needs_ray(workers: int | None, address: str | None) -> bool:
    _check_workers(workers)
    if needed := address is not None or (workers or 1) > 1:
        cluster.check(address)
    return needed


def _check_any(path: Path, store: Store, settings: Settings) -> None:
    """Read as far as the first row that can be used, and raise if there is none."""
    store.check(settings.encoder)
    manifest, first = read_manifest(path), None
    jobs: dict[str, Job] = {}
    until_one = replace(manifest, lines=itertools.takewhile(lambda _: not jobs, manifest.lines))
    for outcome in checked(until_one, settings, store, Keys(manifest.folder, store), jobs):
        if outcome.status != "failed":
            return
        first = first or outcome
    if not jobs:
        raise InputError(f"no row of {path} can be minted; {_described(first) if first else 'it has only a header'}")


def _check_rows(
    path: Path, store: Store, settings: Settings, say: Say, shown: int | None
) -> tuple[list[Outcome], list[Job], Keys]:
    store.check(settings.encoder)
    manifest = read_manifest(path)
    if manifest.ignored:
        say(f"ignoring the columns {', '.join(manifest.ignored)}")
    keys = Keys(manifest.folder, store)
    jobs: dict[str, Job] = {}
    outcomes = list(checked(manifest, settings, store, keys, jobs))
    for outcome in itertools.islice((one for one in outcomes if one.status == "failed"), shown):
        say(_described(outcome))
    lines = Counter(outcome.status for outcome in outcomes)
    lines["to mint"] = sum(len(job.rows) for job in jobs.values())
    say(f"{_tally(lines)}; {len(jobs)} to track")
    # The longest first, so that no worker is left with one at the end.
    return outcomes, sorted(jobs.values(), key=lambda job: -job.frames * len(job.rows)), keys


def _settled(outcomes: Iterable[Outcome], verdicts: dict[str, str], rejected: set[str]) -> Iterator[Outcome]:
    """With its verdict for each line that an earlier run finished."""
    for outcome in outcomes:
        if outcome.status != "done":
            yield outcome
        elif verdict := "rejected" if outcome.pair in rejected else verdicts.get(outcome.pair):
            yield replace(outcome, status=verdict)
        else:
            yield replace(outcome, status="failed", reason="its mint folder is damaged; delete it to mint it again")


def _described(outcome: Outcome) -> str:
    reason = f": {outcome.reason}" if outcome.status == "failed" else ""
    return printable(f"line {outcome.line} {outcome.status}{reason}")


def _tally(lines: Counter[str]) -> str:
    return ", ".join(
        [f"{lines.total()} rows", *(f"{count} {status}" for status, count in sorted(lines.items()) if count)]
    )

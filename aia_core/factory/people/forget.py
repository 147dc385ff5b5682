"""Remove every mint made from one person, as A or as B, and keep them out of a data set from then on."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from aia_core.errors import InputError
from aia_core.factory import entries, index
from aia_core.factory.cells import printable
from aia_core.factory.keys import key
from aia_core.factory.people.forgotten import Forgotten, read_forgotten
from aia_core.factory.people.matches import Match, find
from aia_core.factory.people.uses import checkpoints_with, noted_uses
from aia_core.factory.store import Say, Store, read_json, remove
from aia_core.ops.arrays import Floats
from aia_core.output.embeddings import read_people
from aia_core.output.seal import CERTIFICATE
from aia_core.tracking.portrait import read_portrait


@dataclass(frozen=True)
class Removal:
    """How many mints went, and what was made from them: the kind of each such thing, by its path."""

    count: int
    uses: dict[Path, str]

    def lines(self) -> list[str]:
        advice = {"checkpoint": "learnt from them; delete it and train again", "export": "holds them; export again"}
        named = (f"the {kind} {path} {advice[kind]}" for path, kind in self.uses.items())
        return [f"pairs removed: {self.count}", *named]


def forget(
    photo: Path,
    folder: Path,
    confirm: Callable[[Sequence[Match]], bool],
    threshold: float | None = None,
    keep: Collection[str] = (),
    say: Say = print,
    checkpoints: Sequence[Path] = (),
) -> Removal:
    """Show `confirm` the matches under `folder`. If it agrees, remove the sure ones and hold the others.

    `keep` names mints to pass over. `checkpoints` are more folders in which to look for what learnt from the person.
    """
    for path in (folder, *checkpoints):
        if not path.is_dir():
            raise InputError(f"{path} is not a folder")
    if threshold is not None and not 0 < threshold <= 1:
        raise InputError(f"threshold is {threshold}; it must be above 0, and at most 1")
    portrait, folder = read_portrait(photo), folder.resolve()
    with contextlib.ExitStack() as stack:
        # From before the list is made, or a running batch could add a pair that is not on it.
        stores = _stores(folder, _mints(folder))
        for store in stores:
            store.encoder()  # A later format is refused before anything goes.
            stack.enter_context(store.locked(say))
        mints = _mints(folder)
        if unknown := set(keep) - {mint.name for mint in mints}:
            raise InputError(f"there is no mint named {min(unknown)} to keep")
        names = {mint: _names(mint) for mint in mints}
        matches, template = find(portrait, [mint for mint in mints if mint.name not in keep], names, threshold)
        if not confirm(matches):
            return Removal(0, {})
        for store in stores:
            entry = _note(store, template, key(portrait.sha256), matches, keep)
            say(printable(f"the data set refuses this person for as long as it keeps {entry}"))
        going = [(match.folder, match.face.keys) for match in matches if match.sure]
        return _remove(going, stores, [folder, *checkpoints], say)


def settle(store: Store, entry: str, keys: Collection[str], same: bool, say: Say) -> Removal:
    """Record whether the files with these keys show a forgotten person. If they do, their pairs go. Hold the lock."""
    person = next((person for person in read_forgotten(store) if person.path.name == entry), None)
    if person is None or not person.template.any():
        raise InputError(f"{store.root / 'forgotten' / entry} is gone, or is of format 1; run aia forget again")
    person.doubtful -= set(keys)
    (person.files if same else person.cleared).update(keys)
    person.save()
    rows = entries.refresh(store, say).select(["pair", "faces"]).to_pylist() if same else []
    shown = (row["pair"] for row in rows if any(not set(keys).isdisjoint(face["keys"]) for face in row["faces"]))
    going = [(store.pair(pair), tuple(keys)) for pair in shown if pair not in person.cleared]
    return _remove(going, [store], [store.root], say)


def _mints(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.rglob(CERTIFICATE) if any(path.parent.glob("swap*")))


def _stores(folder: Path, mints: Iterable[Path]) -> list[Store]:
    """A data set with no pair yet may still hold the sources of one that was being minted."""
    parts = [folder / "pairs", *folder.glob("*/pairs"), *(mint.parent for mint in mints)]
    roots = sorted({part.parent for part in parts if part.name == "pairs" and part.is_dir()})
    return [store for store in map(Store, roots) if store.exists()]


def _names(mint: Path) -> dict[str, str]:
    with contextlib.suppress(InputError):
        return dict(read_json(Store(mint.parent.parent).record(mint.name)).get("names", {}))
    return {}


def _note(store: Store, template: Floats, photo: str, matches: Sequence[Match], keep: Collection[str]) -> Path:
    """Before anything goes, so that a command that is stopped halfway leaves the person refused."""
    path = store.root / "forgotten" / f"{key('forgotten', photo)}.json"
    person = next((person for person in read_forgotten(store) if person.path == path), Forgotten(path, template))
    person.files.add(photo)
    person.cleared.update(keep)
    for match in (match for match in matches if match.sure or match.folder.parent.parent == store.root):
        (person.files if match.sure else person.doubtful).update(match.face.keys)
        person.names.update([match.name] if match.sure and match.name else [])
    person.save()
    return path


def _remove(
    going: Sequence[tuple[Path, Sequence[str]]], stores: Sequence[Store], searched: Sequence[Path], say: Say
) -> Removal:
    """`going` has each mint with the keys of the person's files in it."""
    mints, hashes = {mint for mint, _ in going}, {one for mint, keys in going for one in _hashes(mint, keys)}
    # A student that began from another has learnt from its pairs too, and only its card says so.
    runs = {path.parent for store in stores for kind, path in noted_uses(store) if kind == "checkpoint"}
    uses = dict.fromkeys(checkpoints_with([*searched, *sorted(runs)], hashes), "checkpoint")
    try:
        for mint in mints:
            remove(mint)
    finally:
        for store in stores:
            if pairs := {mint.name for mint in mints if mint.parent.parent == store.root}:
                _remove_reports(store, say)
                uses |= {path: kind for kind, path in noted_uses(store, pairs)}
            index.update(store, say)
    return Removal(len(mints), uses)


def _remove_reports(store: Store, say: Say) -> None:
    """They name the person's files. The next batch writes one again."""
    for report in (store.report, *store.root.glob("report_[0-9]*.csv")):
        try:
            report.unlink(missing_ok=True)
        except PermissionError:
            say(f"{report} names the person's files and is open in another program; close it and delete it")


def _hashes(mint: Path, keys: Sequence[str]) -> list[str]:
    """The SHA-256 of the files behind `keys`, by which a checkpoint's card lists them."""
    people = read_people(mint, read_json(mint / CERTIFICATE)).everyone
    return [file for one in people for file in one.files if key(file) in keys or key(file, one.subject) in keys]

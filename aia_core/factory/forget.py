"""Find and remove every mint made from one person, as A or as B."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from aia_core import registry
from aia_core.errors import InputError
from aia_core.factory import index
from aia_core.factory.cells import printable
from aia_core.factory.keys import key
from aia_core.factory.store import Say, Store, read_json, remove
from aia_core.ops.arrays import Floats
from aia_core.output.embeddings import read_people
from aia_core.output.seal import CERTIFICATE
from aia_core.tracking.portrait import read_portrait
from aia_core.types.encoder import chip
from aia_core.types.portrait import Portrait

# As shares of the room above an encoder's `same_person`. Strangers do pass that: dlib's is 0.93, and the two samples
# score 0.94. Removal cannot be undone, so it asks for more, and a face that scores somewhat less is still listed.
_SURE, _POSSIBLE = 0.5, -0.15


@dataclass(frozen=True)
class Match:
    """One person in one mint. `keys` stand for the files that show them. Only a `sure` one is removed."""

    folder: Path
    role: str
    keys: tuple[str, ...]
    similarity: float
    sure: bool
    why: str

    def __str__(self) -> str:
        return printable(f"{self.folder}  as {self.role}, similarity {self.similarity:.3f}, {self.why}")


def forget(
    photo: Path,
    folder: Path,
    confirm: Callable[[Sequence[Match]], bool],
    threshold: float | None = None,
    keep: Collection[str] = (),
    say: Say = print,
) -> int:
    """Show `confirm` the matches under `folder`, and if it agrees remove the sure ones. Returns how many mints went.

    `keep` names mints to pass over. A data set also loses whatever it held only for the removed ones.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    if threshold is not None and not 0 < threshold <= 1:
        raise InputError(f"threshold is {threshold}; it must be above 0, and at most 1")
    portrait, folder = read_portrait(photo), folder.resolve()
    with ExitStack() as stack:
        # From before the list is made, or a running batch could add a pair that is not on it.
        stores = _stores(folder, _mints(folder))
        for store in stores:
            store.encoder()  # A later format is refused before anything goes.
            stack.enter_context(store.locked(say))
        mints = _mints(folder)
        if unknown := set(keep) - {mint.name for mint in mints}:
            raise InputError(f"there is no mint named {min(unknown)} to keep")
        matches = _find(portrait, [mint for mint in mints if mint.name not in keep], threshold)
        return _remove([match for match in matches if match.sure], stores, say) if confirm(matches) else 0


def _mints(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.rglob(CERTIFICATE) if any(path.parent.glob("swap*")))


def _stores(folder: Path, mints: Iterable[Path]) -> list[Store]:
    """A data set with no pair yet may still hold the sources of one that was being minted."""
    parts = [folder / "pairs", *(mint.parent for mint in mints)]
    roots = sorted({part.parent for part in parts if part.name == "pairs" and part.is_dir()})
    return [store for store in map(Store, roots) if store.exists()]


def _find(portrait: Portrait, mints: Sequence[Path], threshold: float | None) -> list[Match]:
    """The sure matches and then the possible ones, the most alike first."""

    @functools.cache
    def embedding(name: str) -> tuple[Floats, float, float]:
        encoder = registry.encoder(name, "cpu")
        sure, possible = (encoder.same_person + share * (1 - encoder.same_person) for share in (_SURE, _POSSIBLE))
        return encoder.embed([chip(encoder, portrait.rgb, portrait.mesh)])[0], threshold or sure, possible

    def faces(mint: Path) -> Iterator[Match]:
        certificate = read_json(mint / CERTIFICATE)
        identity, (a, b) = certificate["identity"], index.people_of(certificate)
        wanted, least, possible = embedding(identity["encoder"])
        people = read_people(mint, certificate)
        chose_a = certificate["settings"]["subject"] == portrait.sha256
        for role, keys, stored, same_file in (
            ("A", [a], people.a, chose_a),
            ("B", b, people.b, key(portrait.sha256) in b),
        ):
            similarity = float(wanted @ stored.embeddings[identity["encoder"]])
            reasons = {
                "made from this very photo": same_file,
                "looks the same": similarity >= least,
                "may be the same person": similarity >= possible,
            }
            why = next((words for words, holds in reasons.items() if holds), "")
            yield Match(mint, role, tuple(keys), similarity, same_file or similarity >= least, why)

    everyone: list[Match] = []
    for mint in mints:
        try:
            everyone += faces(mint)
        except (InputError, KeyError, TypeError, ValueError):
            everyone.append(Match(mint, "A or B", (), 0.0, False, "its certificate cannot be read, so look at it"))
    # Another part of the same clip, or the same photo among others, can fall short of the threshold by itself.
    files = {one for match in everyone if match.sure for one in match.keys}
    everyone = [
        replace(match, sure=True, why="made from the same file as a match")
        if not match.sure and files.intersection(match.keys)
        else match
        for match in everyone
    ]
    going = {match.folder for match in everyone if match.sure}
    listed = (match for match in everyone if match.sure or (match.why and match.folder not in going))
    return sorted(listed, key=lambda match: (not match.sure, -match.similarity))


def _remove(matches: Sequence[Match], stores: Sequence[Store], say: Say) -> int:
    mints = {match.folder for match in matches}
    for store in stores:
        for name in (name for match in matches if match.folder.parent.parent == store.root for name in match.keys):
            store.report.unlink(missing_ok=True)  # It names their files. The next batch writes it again.
            store.tombstone(name).parent.mkdir(exist_ok=True)
            store.tombstone(name).touch()  # Or running the same manifest again would bring the person back.
    try:
        for mint in mints:
            remove(mint)
    finally:
        for store in stores:
            index.update(store, say)
    return len(mints)

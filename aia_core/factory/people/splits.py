"""Tell people apart, and give each a split that then stays theirs."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from aia_core.ops.arrays import Floats

SPLITS = ("train", "validation", "test")
UNUSED = "unused"
"""For a pair whose people are in different splits, and for a face that resembles people of different splits."""

Link = tuple[int, int]

_SHARE, _MOST = 0.1, 0.25  # Of all pairs: what a held-out split aims to take from training, and the most that it may.
_BLOCK = 128


def alike(embeddings: Floats, least: float) -> list[tuple[float, Link]]:
    """Every two faces whose cosine reaches `least`, with that cosine, the most alike first."""
    found: list[tuple[float, Link]] = []
    for first in range(0, len(embeddings), _BLOCK):
        cosines = np.triu(embeddings[first : first + _BLOCK] @ embeddings[first:].T, 1)
        rows, columns = np.nonzero(cosines >= least)
        links = zip((rows + first).tolist(), (columns + first).tolist(), strict=True)
        found += zip(cosines[rows, columns].tolist(), links, strict=True)
    return sorted(found, reverse=True)


def people(keys: Sequence[Sequence[str]], names: Sequence[str | None], same: Iterable[Link]) -> list[int]:
    """A number for each face. Faces share one by name, by file or by a link in `same`, but never across two names."""
    sets, named = DisjointSet(range(len(keys))), dict(enumerate(names))

    def join(one: int, other: int) -> None:
        first, second = named[sets[one]], named[sets[other]]
        if not first or not second or first == second:
            sets.merge(one, other)
            named[sets[one]] = first or second

    for labels in ([[name] if name else [] for name in names], keys):
        owners: dict[str, int] = {}
        for face, own in enumerate(labels):
            for label in own:
                join(face, owners.setdefault(label, face))
    for link in same:
        join(*link)
    numbers: dict[int, int] = {}
    return [numbers.setdefault(sets[face], len(numbers)) for face in range(len(keys))]


def assign(pairs: Sequence[Link], given: Mapping[int, str], look_alikes: Iterable[Link] = ()) -> dict[int, str]:
    """The split of everyone in `pairs`. Those in `given` keep theirs, and no one new is parted from a look-alike."""
    near: dict[int, set[int]] = defaultdict(set)
    for one, other in look_alikes:
        near[one].add(other)
        near[other].add(one)
    homes, waiting = dict(given), deque(sorted(given))
    while waiting:
        for person in sorted(near[waiting.popleft()] - homes.keys()):
            around = {homes[other] for other in near[person] if other in homes} - {UNUSED}
            homes[person] = around.pop() if len(around) == 1 else UNUSED
            waiting += [person] * (homes[person] != UNUSED)
    everyone = sorted({person for pair in pairs for person in pair} | near.keys())
    groups = DisjointSet(everyone)
    for person in (person for person in everyone if person not in homes):
        for other in near[person] - homes.keys():
            groups.merge(person, other)
    chosen = _with_new_people([(groups[a], groups[b]) for a, b in pairs], homes)
    return {person: chosen.get(groups[person], SPLITS[0]) for person in everyone}


def split_of(homes: Iterable[str]) -> str:
    """A pair's, from those of its people."""
    found = set(homes)
    return found.pop() if len(found) == 1 else UNUSED


def _with_new_people(pairs: Sequence[Link], given: Mapping[int, str]) -> dict[int, str]:
    """Those in the fewest pairs are held out first, as that loses the least. The rest join most of their partners."""
    appearances: dict[int, set[int]] = defaultdict(set)
    for index, pair in enumerate(pairs):
        for person in pair:
            appearances[person].add(index)
    homes = dict(given)
    for split in reversed(SPLITS[1:]):
        taken = {index for person, own in appearances.items() if homes.get(person) == split for index in own}
        for a, b in sorted(pairs, key=lambda pair: sum(len(appearances[person]) for person in pair)):
            if len(taken) >= _SHARE * len(pairs):
                break
            more = (appearances[a] | appearances[b]) - taken
            if homes.get(a, split) == homes.get(b, split) == split and len(taken) + len(more) <= _MOST * len(pairs):
                homes[a] = homes[b] = split
                taken |= more
    for person in sorted(appearances.keys() - homes.keys(), key=lambda person: (-len(appearances[person]), person)):
        partners = (other for index in appearances[person] for other in pairs[index] if other != person)
        votes = Counter(homes.get(other, SPLITS[0]) for other in partners)
        homes[person] = max(SPLITS, key=votes.__getitem__)
    return homes

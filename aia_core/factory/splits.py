"""Tell people apart, and divide pairs into splits that share none of them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from aia_core.ops.arrays import Floats

SPLITS = ("train", "validation", "test")
UNUSED = "unused"
"""For a pair whose two people are in different splits."""

_SHARE, _MOST = 0.1, 0.25  # Of all pairs: what a held-out split aims to take from training, and the most that it may.
_BLOCK = 128


def people(keys: Sequence[Sequence[str]], embeddings: Floats, same_person: float) -> list[int]:
    """A number for each face. Faces share one if they share a file or look alike, even by way of a third."""
    _, distinct, which = np.unique(embeddings, axis=0, return_index=True, return_inverse=True)
    embeddings, groups = embeddings[distinct], np.arange(len(distinct))
    for first in range(0, len(embeddings), _BLOCK):
        for alike in embeddings[first : first + _BLOCK] @ embeddings.T >= same_person:
            if len(joined := np.unique(groups[alike])) > 1:
                groups[np.isin(groups, joined)] = joined[0]
    numbers: list[int] = groups[which.ravel()].tolist()
    sets = DisjointSet(numbers)
    owners: dict[str, int] = {}
    for number, own in zip(numbers, keys, strict=True):
        for key in own:
            sets.merge(number, owners.setdefault(key, number))
    renumbered: dict[int, int] = {}
    return [renumbered.setdefault(sets[number], len(renumbered)) for number in numbers]


def splits(pairs: Sequence[tuple[int, int]]) -> list[str]:
    """Each pair's split, from its two people. Those in the fewest pairs are held out first, as that loses the least."""
    appearances: dict[int, set[int]] = defaultdict(set)
    for index, pair in enumerate(pairs):
        for person in pair:
            appearances[person].add(index)
    held: dict[int, str] = {}
    for split in reversed(SPLITS[1:]):
        taken: set[int] = set()
        for a, b in sorted(pairs, key=lambda pair: sum(len(appearances[person]) for person in pair)):
            if len(taken) >= _SHARE * len(pairs):
                break
            more = (appearances[a] | appearances[b]) - taken
            if held.get(a, split) == held.get(b, split) == split and len(taken) + len(more) <= _MOST * len(pairs):
                held[a] = held[b] = split
                taken |= more
    sides = ((held.get(a, SPLITS[0]), held.get(b, SPLITS[0])) for a, b in pairs)
    return [first if first == second else UNUSED for first, second in sides]

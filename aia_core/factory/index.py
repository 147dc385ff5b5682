"""index.parquet: a row for each pair. It and the data card are what a data set tells others."""

from dataclasses import asdict

import pyarrow as pa
import pyarrow.parquet as pq

from aia_core.factory import entries
from aia_core.factory.card import write_card
from aia_core.factory.loading.service import with_decisions
from aia_core.factory.people.forgotten import doubts, read_forgotten
from aia_core.factory.people.register import place
from aia_core.factory.store import FORMAT, Say, Store, remove, replacing

_PLACED = pa.schema({"person_a": pa.int32(), "person_b": pa.int32(), "split": pa.string(), "held": pa.bool_()})


def update(store: Store, say: Say) -> pa.Table:
    """Bring the index and the card in line with the mint folders, and clear what no pair needs. Hold the lock."""
    store.create(store.encoder())  # A format 1 data set becomes one of today's here.
    private, forgotten = entries.refresh(store, say), read_forgotten(store)
    faces = dict(zip(private["pair"].to_pylist(), private["faces"].to_pylist(), strict=True))
    places = place(store, faces, forgotten)
    held = (bool(doubts(forgotten, *pair)) for pair in faces.items())
    placed = pa.Table.from_pylist(
        [{**asdict(one), "held": is_held} for one, is_held in zip(places, held, strict=True)], _PLACED
    )
    table = private.select(list(entries.SHARED))
    for name in _PLACED.names:
        table = table.append_column(name, placed[name])
    table = with_decisions(store, table)
    with replacing(store.index) as draft:
        pq.write_table(table.replace_schema_metadata({"aia_format": str(FORMAT)}), draft)
    write_card(store, table)
    _clear(store, table)
    return table


def _clear(store: Store, table: pa.Table) -> None:
    present = store.names("pairs")
    unneeded = [entry for part in ("records", "cache") for entry in store.entries(part) if entry.stem not in present]
    if len(table) == len(present):  # A pair that could not be read may need any of them.
        used = {path for column in entries.SOURCES for path in table[column].unique().to_pylist()}
        unneeded += [source for source in store.entries("sources") if f"sources/{source.name}" not in used]
    for path in unneeded:
        remove(path)

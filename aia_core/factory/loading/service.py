"""Which pairs are in service: consented to today, not rejected in review, and not held after `aia forget`."""

import datetime

import pyarrow as pa
import pyarrow.compute as pc

from aia_core.errors import InputError
from aia_core.factory.review.decisions import read_decision
from aia_core.factory.store import Store, read_parquet

IN_SERVICE = "in service"

UNKNOWN_FRAME = -1
"""The `real_image_frame` of a format 1 pair, whose I_r is some frame of its own take."""


def read_index(store: Store) -> pa.Table:
    store.encoder()
    if (table := read_parquet(store.index)) is None:
        raise InputError(f"{store.index} is missing or damaged; run the batch again, which rebuilds it")
    for name, value in {"held": False, "real_image_frame": UNKNOWN_FRAME}.items():
        if name not in table.column_names:  # Format 1.
            table = table.append_column(name, pa.repeat(value, len(table)))
    return table


def with_decisions(store: Store, index: pa.Table) -> pa.Table:
    """With the column `review` as the mint folders have it now."""
    decisions = pa.array([read_decision(store.pair(pair)) for pair in index["pair"].to_pylist()], pa.string())
    return index.select([name for name in index.column_names if name != "review"]).append_column("review", decisions)


def standings(index: pa.Table) -> list[str]:
    """For each pair: expired, held, rejected, or `IN_SERVICE`."""
    today, columns = datetime.date.today(), (index[name].to_pylist() for name in ("expires", "held", "review"))
    return [
        "expired" if (end or today) < today else "held" if held else "rejected" if review == "rejected" else IN_SERVICE
        for end, held, review in zip(*columns, strict=True)
    ]


def in_service(index: pa.Table) -> pa.Table:
    """Those rows, with the verdict `accepted` for a pair that was accepted in review."""
    served = index.filter(pa.array([standing == IN_SERVICE for standing in standings(index)], pa.bool_()))
    verdicts = pc.coalesce(served["review"], served["verdict"])
    return served.set_column(served.column_names.index("verdict"), "verdict", verdicts)


def served_pairs(store: Store) -> pa.Table:
    """The index's rows that are in service at this moment. It needs no lock, and writes nothing."""
    index = read_index(store)
    present = pc.is_in(index["pair"], pa.array(store.names("pairs"), pa.string()))
    return in_service(with_decisions(store, index.filter(present)))

"""index.parquet: a row for each pair, derived from its certificate and its record."""

import contextlib
import datetime
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from aia_core import registry
from aia_core.errors import InputError
from aia_core.factory.card import write_card
from aia_core.factory.keys import person_keys
from aia_core.factory.splits import people, splits
from aia_core.factory.store import FORMAT, Say, Store, read_json, remove, replacing
from aia_core.media.writer import saved_path
from aia_core.output.audit import margins
from aia_core.output.certificate import Certificate
from aia_core.output.embeddings import read_people
from aia_core.output.seal import CERTIFICATE
from aia_core.tracking.view import stratum

SOURCES = ("real_video", "real_image", "generated_image")

_OWN = pa.schema(
    {
        **dict.fromkeys(("pair", "verdict", "reasons", "clip", "face", "pose"), pa.string()),
        **dict.fromkeys(("difficulty", "identity_min", "identity_mean", "source_max", "tau"), pa.float64()),
        **dict.fromkeys(("spectral_max_abs", "max_yaw", "max_covered", "seconds"), pa.float64()),
        **dict.fromkeys(("start", "frames", "anchors", "width", "height"), pa.int32()),
        **dict.fromkeys((*SOURCES, "generated_video", "matte", "clip_consent", "face_consent"), pa.string()),
        "expires": pa.date32(),
        "models": pa.list_(pa.struct({"name": pa.string(), "licence": pa.string()})),
        **dict.fromkeys(("keys_a", "keys_b"), pa.list_(pa.string())),
        **dict.fromkeys(("embedding_a", "embedding_b"), pa.list_(pa.float32())),
    }
)
_CHUNK = 256


def read_index(store: Store) -> pa.Table:
    store.encoder()
    try:
        return pq.read_table(store.index)
    except (OSError, pa.ArrowException):
        raise InputError(f"{store.index} is missing or damaged; run the batch again, which rebuilds it") from None


def update(store: Store, say: Say) -> pa.Table:
    """Bring the index and the card in line with the mint folders, and clear what no pair needs. Hold the lock."""
    present, table = store.names("pairs"), _OWN.empty_table()
    with contextlib.suppress(InputError, KeyError):
        table = read_index(store).select(_OWN.names).cast(_OWN)
        # A pair that was deleted and minted again since then has its old name and a new certificate.
        since = store.index.stat().st_mtime_ns
        current = [pair for pair in present if store.pair(pair).stat().st_mtime_ns <= since]
        table = table.filter(pc.is_in(table["pair"], pa.array(current, pa.string())))
    entries, parts = _entries(store, sorted(present - set(table["pair"].to_pylist())), say), [table]
    while chunk := list(itertools.islice(entries, _CHUNK)):
        parts.append(pa.Table.from_pylist(chunk, _OWN))
    table = _divided(pa.concat_tables(parts).sort_by("pair"), store.encoder())
    with replacing(store.index) as draft:
        pq.write_table(table.replace_schema_metadata({"aia_format": str(FORMAT)}), draft)
    write_card(store, table)
    unneeded = [record for record in store.entries("records") if record.stem not in present]
    if len(table) == len(present):  # A pair that could not be read may need any of them.
        used = {path for column in SOURCES for path in table[column].unique().to_pylist()}
        unneeded += [source for source in store.entries("sources") if f"sources/{source.name}" not in used]
    for path in unneeded:
        remove(path)
    return table


def people_of(certificate: Certificate) -> tuple[str, list[str]]:
    inputs = certificate["inputs"]
    faces = [face["sha256"] for face in inputs["faces"]]
    return person_keys(inputs["clip"]["sha256"], certificate["settings"]["subject"], faces)


def difficulty(certificate: Certificate) -> float:
    """0 to 1 if accepted: the share of its spare anchors that the loop needed. Else 1 to 2: the share of bad frames."""
    if certificate["verdict"] == "accepted":
        spare = (certificate["settings"]["loop"]["budget"] - 2) * len(certificate["segments"])
        return min(1.0, sum(turn["span"] is not None for turn in certificate["history"]) / max(spare, 1))
    least = margins(certificate)
    return 1 + float(np.mean(least[~np.isnan(least)] < 0))


def _entries(store: Store, pairs: list[str], say: Say) -> Iterator[dict[str, Any]]:
    for pair in pairs:
        try:
            yield _entry(store, pair)
        except (InputError, KeyError, TypeError) as error:
            say(f"{store.pair(pair)} is damaged and is left out of the index; delete it to mint it again: {error}")


def _entry(store: Store, pair: str) -> dict[str, Any]:
    certificate, record = read_json(store.pair(pair) / CERTIFICATE), read_json(store.record(pair))
    identity, consent, (a, b) = certificate["identity"], certificate["consent"], people_of(certificate)
    found = read_people(store.pair(pair), certificate)
    ends = [one["expires"] for one in (consent["clip"], *consent["faces"]) if one["expires"]]
    folder, format = store.pair(pair).relative_to(store.root), certificate["settings"]["format"]
    return {
        **record,
        **{name: certificate["inputs"]["clip"][name] for name in ("start", "width", "height")},
        **{name: certificate[name] for name in ("verdict", "frames", "models")},
        "pair": pair,
        "reasons": "; ".join(certificate["reasons"]),
        "pose": stratum(record["max_yaw"]),
        "difficulty": difficulty(certificate),
        "identity_min": identity["min"],
        "identity_mean": float(np.mean([score for score in identity["scores"] if score is not None])),
        "source_max": identity["source_max"],
        "tau": identity["tau"],
        "spectral_max_abs": certificate["spectral"]["max_abs"],
        "seconds": sum(certificate["cost"]["seconds"].values()),
        "anchors": len(certificate["anchors"]),
        "generated_video": saved_path(folder, "swap", format).as_posix(),
        "matte": saved_path(folder, "matte", format).as_posix(),
        "clip_consent": consent["clip"]["basis"],
        "face_consent": consent["faces"][0]["basis"],
        "expires": datetime.date.fromisoformat(min(ends)) if ends else None,
        "keys_a": [a],
        "keys_b": b,
        "embedding_a": found.a.embeddings[identity["encoder"]],
        "embedding_b": found.b.embeddings[identity["encoder"]],
    }


def _divided(table: pa.Table, encoder: str) -> pa.Table:
    """With the columns that depend on every other pair: who is in each, and its split."""
    count, numbers = len(table), []
    if count:
        embeddings = [pc.list_flatten(table[f"embedding_{who}"]).to_numpy().reshape(count, -1) for who in "ab"]
        keys = table["keys_a"].to_pylist() + table["keys_b"].to_pylist()
        numbers = people(keys, np.concatenate(embeddings), registry.encoder(encoder, "cpu").same_person)
    a, b = numbers[:count], numbers[count:]
    table = table.append_column("person_a", pa.array(a, pa.int32())).append_column("person_b", pa.array(b, pa.int32()))
    return table.append_column("split", pa.array(splits(list(zip(a, b, strict=True))), pa.string()))

"""private/index.parquet: a row for each pair, from its certificate and its record, with the embeddings of its faces.

It is only a cache. A row is read again when its mint folder or its record has changed.
"""

import datetime
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from aia_core.errors import InputError
from aia_core.factory.people.faces import faces_of
from aia_core.factory.people.register import FACE
from aia_core.factory.store import Say, Store, read_json, read_parquet, replacing
from aia_core.media.writer import saved_path
from aia_core.output.audit import margins
from aia_core.output.certificate import Certificate
from aia_core.output.seal import CERTIFICATE
from aia_core.tracking.view import stratum

SOURCES = ("real_video", "real_image", "generated_image")

SHARED = {
    **dict.fromkeys(("pair", "verdict", "reasons", "clip", "face", "pose"), pa.string()),
    **dict.fromkeys(("difficulty", "identity_min", "identity_mean", "source_max", "tau"), pa.float64()),
    **dict.fromkeys(("spectral_max_abs", "max_yaw", "max_covered", "seconds"), pa.float64()),
    **dict.fromkeys(("start", "frames", "anchors", "width", "height", "real_image_frame"), pa.int32()),
    **dict.fromkeys((*SOURCES, "generated_video", "matte", "clip_consent", "face_consent"), pa.string()),
    "expires": pa.date32(),
    "models": pa.list_(pa.struct({"name": pa.string(), "licence": pa.string()})),
}
"""The columns that go on to the index, which holds no embedding and no text from a manifest."""

_STATEMENT = pa.struct(dict.fromkeys(("basis", "reference", "expires"), pa.string()))
_SCHEMA = pa.schema(
    {
        **SHARED,
        **dict.fromkeys(("stamp", "clip_path", "face_path"), pa.string()),
        "consent": pa.struct({"clip": _STATEMENT, "face": _STATEMENT}),
        "faces": pa.list_(FACE),
    }
)
_CHUNK = 256


def refresh(store: Store, say: Say) -> pa.Table:
    """The rows of the pairs that can be read, by name. Hold the lock."""
    stamps, table = {pair: _stamp(store, pair) for pair in store.names("pairs")}, read_parquet(store.entries_file)
    if table is None or table.schema != _SCHEMA:
        table = _SCHEMA.empty_table()
    cached = len(table)
    table = table.filter(pc.is_in(table["stamp"], pa.array(stamps.values(), pa.string())))
    rows, parts = _entries(store, {p: stamps[p] for p in stamps.keys() - table["pair"].to_pylist()}, say), [table]
    while chunk := list(itertools.islice(rows, _CHUNK)):
        parts.append(pa.Table.from_pylist(chunk, _SCHEMA))
    table = pa.concat_tables(parts).sort_by("pair")
    if len(parts) > 1 or len(table) != cached:
        store.entries_file.parent.mkdir(exist_ok=True)
        with replacing(store.entries_file) as draft:
            pq.write_table(table, draft)
    return table


def latest_consent(certificate: Certificate, record: Mapping[str, Any]) -> dict[str, Any]:
    """As a certificate holds it, but with what a manifest has stated since the mint."""
    signed, stated = certificate["consent"], record.get("consent", {})
    faces = [{**one, **stated.get("face", {})} for one in signed["faces"]]
    return {"clip": {**signed["clip"], **stated.get("clip", {})}, "faces": faces}


def consent_records(certificate: Certificate, record: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The latest record for each file that the pair was made from, those of an earlier mint included."""
    blocks = [latest_consent(certificate, record), *(mint["consent"] for mint in certificate.get("earlier", ()))]
    return [one for block in blocks for one in (block["clip"], *block["faces"])]


def difficulty(certificate: Certificate) -> float:
    """0 to 1 if accepted: the share of its spare anchors that the loop needed. Else 1 to 2: the share of bad frames."""
    if certificate["verdict"] == "accepted":
        spare = (certificate["settings"]["loop"]["budget"] - 2) * len(certificate["segments"])
        return min(1.0, sum(turn["span"] is not None for turn in certificate["history"]) / max(spare, 1))
    least = margins(certificate)
    return 1 + float(np.mean(least[~np.isnan(least)] < 0))


def _stamp(store: Store, pair: str) -> str:
    try:
        files = (store.pair(pair) / CERTIFICATE).stat(), store.record(pair).stat()
    except OSError:
        return ""
    return " ".join([pair, *(f"{file.st_mtime_ns} {file.st_size} {file.st_ino}" for file in files)])


def _entries(store: Store, stamps: Mapping[str, str], say: Say) -> Iterator[dict[str, Any]]:
    for pair in sorted(stamps):
        try:
            yield {**_entry(store, pair), "stamp": stamps[pair]}
        except (InputError, KeyError, TypeError) as error:
            say(f"{store.pair(pair)} is damaged and is left out of the index; delete it to mint it again: {error}")


def _entry(store: Store, pair: str) -> dict[str, Any]:
    certificate, record = read_json(store.pair(pair) / CERTIFICATE), read_json(store.record(pair))
    identity, inputs, consent = certificate["identity"], certificate["inputs"], latest_consent(certificate, record)
    ends = [one["expires"] for one in consent_records(certificate, record) if one["expires"]]
    folder, format = store.pair(pair).relative_to(store.root), certificate["settings"]["format"]
    names = [record.get("names", {}).get(role) for role in "AB"]
    return {
        **record,
        **{name: inputs["clip"][name] for name in ("start", "width", "height")},
        **{name: certificate[name] for name in ("verdict", "frames", "models")},
        "pair": pair,
        "clip": inputs["clip"]["sha256"],
        "face": "|".join(face["sha256"] for face in inputs["faces"]),
        "clip_path": record["clip"],
        "face_path": record["face"],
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
        "consent": {"clip": consent["clip"], "face": consent["faces"][0]},
        "clip_consent": consent["clip"]["basis"],
        "face_consent": consent["faces"][0]["basis"],
        "expires": datetime.date.fromisoformat(min(ends)) if ends else None,
        "faces": [
            {"role": face.role, "keys": face.keys, "name": name, "embedding": face.embedding.astype("f4").tobytes()}
            for face, name in itertools.zip_longest(faces_of(store.pair(pair), certificate), names)
        ],
    }

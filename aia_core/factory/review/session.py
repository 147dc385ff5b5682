"""What the review page shows of a data set, and what its decisions do."""

import io
import threading
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image

from aia_core.errors import InputError
from aia_core.factory import entries, index
from aia_core.factory.cells import printable
from aia_core.factory.loading.crops import centre_square
from aia_core.factory.loading.pair import GENERATED, REAL, Pair
from aia_core.factory.loading.service import read_index, standings, with_decisions
from aia_core.factory.people.forget import settle
from aia_core.factory.people.forgotten import doubts, read_forgotten
from aia_core.factory.review.decisions import decide
from aia_core.factory.store import Say, Store, read_parquet
from aia_core.media import NOTICE
from aia_core.ops.arrays import Bytes
from aia_core.output.certificate import Certificate

STRIP = 12
"""The frames in one picture that the page is sent. Any video can be shown so, and both sides stay in step."""

_FACE, _WHOLE, _REFERENCE = 448, 720, 224  # Pixels, of the longer side.
_IDLE = 5.0  # Seconds after the last decision, at which the index and the card are written again.
_LISTED = ("pair", "verdict", "split", "pose", "identity_min", "source_max", "difficulty", "frames", "reasons")


class Session:
    """Its methods may be called from several threads."""

    def __init__(self, store: Store, say: Say) -> None:
        store.encoder()
        self._store, self._say, self._changing = store, say, threading.RLock()
        self._pending: threading.Timer | None = None
        self._update()
        self._load()

    def listing(self) -> list[dict[str, Any]]:
        self._load()  # A batch or a removal may have run since.
        table, private, _ = self._tables
        table = with_decisions(self._store, table)
        names = {row.pop("pair"): row for row in private.select(["pair", "clip_path", "face_path"]).to_pylist()}
        rows = zip(table.select([*_LISTED, "review"]).to_pylist(), standings(table), strict=True)
        return [{**row, **names.get(row["pair"], {}), "standing": standing} for row, standing in rows]

    def details(self, name: str) -> dict[str, Any]:
        pair = self._pair(name)
        certificate = pair.certificate
        return {
            **{key: certificate[key] for key in ("reasons", "anchors", "cuts")},
            "rate": float(Fraction(certificate["inputs"]["clip"]["rate"])),
            "strip": STRIP,
            "valid": pair.valid.tolist(),
            "charts": _charts(certificate),
            "doubts": self._doubts(name),
        }

    def strip(self, name: str, number: int, whole: bool) -> bytes:
        """A JPEG with a row for each frame: the real picture, and the generated one to its right."""
        pair = self._pair(name)
        if not (frames := range(pair.row["frames"])[number * STRIP :][:STRIP]):
            raise LookupError(number)
        if whole:
            return _jpeg(np.vstack([np.hstack([_shrunk(rgb) for rgb in both[:2]]) for both in pair.pictures(frames)]))
        planes = pair.planes(frames, _FACE)
        return _jpeg(np.vstack(list(np.concatenate([planes[:, REAL], planes[:, GENERATED]], 3).transpose(0, 2, 3, 1))))

    def references(self, name: str) -> bytes:
        pair = self._pair(name)
        return _jpeg(np.hstack([centre_square(pair.reference(one), _REFERENCE) for one in entries.SOURCES[1:]]))

    def decide(self, name: str, decision: str | None) -> dict[str, Any]:
        with self._changing:
            row = {**self._pair(name).row, "review": decision}
            decide(self._store.pair(name), decision)
            if self._pending:
                self._pending.cancel()
            self._pending = threading.Timer(_IDLE, self.flush)
            self._pending.start()
        return {"review": decision, "standing": standings(pa.Table.from_pylist([row]))[0]}

    def settle(self, name: str, entry: str, keys: list[str], same: bool) -> list[str]:
        """Decide one of the pair's doubts. Returns what to tell the reviewer."""
        with self._changing:
            if not any((doubt["entry"], doubt["keys"]) == (entry, keys) for doubt in self._doubts(name)):
                raise InputError("that match has been settled already; load the page again")
            if self._store.busy():
                raise InputError("another command is changing this data set; settle the match once it has finished")
            with self._store.locked(self._say):
                removal = settle(self._store, entry, keys, same, self._say)
            self._load()
        lines = removal.lines() if same else []
        for line in lines:
            self._say(printable(line))
        return lines

    def flush(self) -> None:
        """Write the decisions so far into the index and the card. The loader does not wait for that."""
        with self._changing:
            if self._pending:
                self._pending.cancel()
                self._pending = None
                self._update()

    def _update(self) -> None:
        if not self._store.busy():  # Otherwise the command that holds the lock does it, when it ends.
            with self._store.locked(self._say):
                index.update(self._store, self._say)

    def _load(self) -> None:
        table, private = read_index(self._store), read_parquet(self._store.entries_file)
        if private is None:
            raise InputError(f"{self._store.root} has no pair to review yet")
        self._tables = table, private, {name: place for place, name in enumerate(table["pair"].to_pylist())}

    def _pair(self, name: str) -> Pair:
        table, _, places = self._tables
        if not self._store.pair(name).is_dir() or name not in places:
            raise LookupError(name)
        return Pair(self._store, table.slice(places[name], 1).to_pylist()[0])

    def _doubts(self, name: str) -> list[dict[str, Any]]:
        private = self._tables[1]
        faces = private["faces"][pc.index(private["pair"], name).as_py()].as_py()
        return doubts(read_forgotten(self._store), name, faces)


def _charts(certificate: Certificate) -> list[dict[str, Any]]:
    identity, spectral = certificate["identity"], certificate["spectral"]
    likeness = {"to B": identity["scores"], "to A": identity["source_scores"]}
    band = [spectral["epsilon"], -spectral["epsilon"]] if spectral["epsilon"] else []
    charts = [
        {"title": f"Identity, by {identity['encoder']}", "curves": likeness, "limits": [identity["tau"]]},
        {"title": "Skin detail", "curves": {"h": spectral["scores"]}, "limits": band},
    ]
    if middle := spectral.get("middle"):
        charts.append({"title": "Middle band", "curves": {"h": middle["scores"]}, "limits": [middle["floor"]]})
    if expression := certificate.get("expression"):
        charts.append(
            {"title": "Expression", "curves": {"error": expression["scores"]}, "limits": [expression["limit"]]}
        )
    return charts


def _shrunk(rgb: Bytes) -> Bytes:
    picture = Image.fromarray(rgb)
    picture.thumbnail((_WHOLE, _WHOLE))
    return np.asarray(picture)


def _jpeg(rgb: Bytes) -> bytes:
    Image.fromarray(np.ascontiguousarray(rgb)).save(file := io.BytesIO(), "jpeg", quality=92, comment=NOTICE)
    return file.getvalue()

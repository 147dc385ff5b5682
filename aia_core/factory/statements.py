"""Apply what a manifest now says about consent and names to the pairs that were minted before.

A pair that a row names takes that row's statements, whether they end sooner or later. Any other pair that was made
from the row's clip or photo ends no later than the manifest allows for that file.
"""

import contextlib
import datetime
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from aia_core.errors import AIAError
from aia_core.factory import entries
from aia_core.factory.keys import Keys
from aia_core.factory.manifest import Manifest, Row, stated_row
from aia_core.factory.people.faces import name_key
from aia_core.factory.store import Say, Store, read_json, write_json
from aia_core.provenance.consent import Statement
from aia_core.settings import CONSENT_BASES, Settings

_WHO = ("clip", "face")


def names_of(row: Row) -> dict[str, str]:
    """The keys of the names that a row gives, by role."""
    return {role: name_key(name) for role, name in zip("AB", row.names, strict=True) if name}


def restate(manifest: Manifest, settings: Settings, store: Store, keys: Keys, say: Say) -> int:
    """Returns how many pairs changed. Hold the lock."""
    minted = entries.refresh(store, say).select(["pair", "clip_path", "face_path", "consent", "faces"])
    if not len(minted):
        return 0
    by_pair: dict[str, list[Row]] = defaultdict(list)
    by_file: dict[object, list[Statement]] = defaultdict(list)
    for line in manifest.lines:
        with contextlib.suppress(AIAError):  # Its row fails, and says why.
            row = stated_row(line, settings)
            for file, statement in _files(row, keys, by_pair):
                by_file[file].append(statement)
    changed = 0
    for entry in (entry for batch in minted.to_batches(256) for entry in batch.to_pylist()):
        rows, consent = by_pair.get(entry["pair"], []), {}
        for who, face in zip(_WHO, entry["faces"], strict=False):
            if rows:
                stated = min((getattr(row, f"{who}_consent") for row in rows), key=_last_day)
                consent[who] = _replaced(entry["consent"][who], stated)
            else:
                files = [*face["keys"], (who, entry[f"{who}_path"])]
                ends = (max(map(_last_day, by_file[file])) for file in files if file in by_file)
                consent[who] = _shortened(entry["consent"][who], min(ends, default=datetime.date.max))
        known = {face["role"]: face["name"] for face in entry["faces"][:2] if face["name"]}
        names = known | {role: name for row in rows for role, name in names_of(row).items()}
        if (consent, names) != (entry["consent"], known):
            record = store.record(entry["pair"])
            write_json(record, {**read_json(record), "consent": consent, "names": names})
            changed += 1
    return changed


def _files(row: Row, keys: Keys, by_pair: dict[str, list[Row]]) -> Iterable[tuple[object, Statement]]:
    """What the row's statements are about. A file that has been deleted is known by its path."""
    try:
        by_pair[keys.pair(row)].append(row)
        a, *b = keys.people(row)
    except (AIAError, OSError, ValueError):
        return [(("clip", row.take.clip), row.clip_consent), (("face", "|".join(row.faces)), row.face_consent)]
    clip = ("clip", row.take.clip) if row.take.subject.isdecimal() else a  # Only tracking tells who has that number.
    return [(clip, row.clip_consent), *((photo, row.face_consent) for photo in b)]


def _last_day(statement: Statement) -> datetime.date:
    """Consent that is no longer stated has ended."""
    if statement.basis not in CONSENT_BASES:
        return datetime.date.today() - datetime.timedelta(days=1)
    return statement.expires or datetime.date.max


def _replaced(record: dict[str, Any], statement: Statement) -> dict[str, Any]:
    if statement.basis not in CONSENT_BASES:
        return _shortened(record, _last_day(statement))
    expires = statement.expires and statement.expires.isoformat()
    return {"basis": statement.basis, "reference": statement.reference, "expires": expires}


def _shortened(record: dict[str, Any], day: datetime.date) -> dict[str, Any]:
    sooner = day.isoformat() < (record["expires"] or datetime.date.max.isoformat())
    return {**record, "expires": day.isoformat()} if sooner else record

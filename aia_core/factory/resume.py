"""The settings with which a batch goes on: the data set's own, under whatever the user typed.

Settings are part of a pair's name, so a default that changed between releases would otherwise mint every pair again.
"""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from aia_core.errors import AIAError, InputError
from aia_core.factory.keys import Keys, key, pair_key
from aia_core.factory.manifest import read_manifest, row_of
from aia_core.factory.store import Store, read_json, write_json
from aia_core.output.certificate import Certificate
from aia_core.output.seal import CERTIFICATE
from aia_core.settings import CHOICES, Settings, settings_for

_OF_THE_MACHINE = ("device", "checkpoint", "backbone")
_FIRST_DEFAULTS = {"swapper": "mesh", "format": "mp4"}  # Those of release 0.1.0, which stored no settings.
_CERTIFICATES, _CANDIDATES = 200, 8


def resumed_settings(manifest: Path, folder: Path, typed: Mapping[str, Any]) -> Settings:
    """`typed` is by the names of `Settings`. A new or empty data set takes today's defaults for the rest."""
    store = Store(folder)
    if not store.exists() or not store.finished():
        return settings_for(**typed)
    if store.settings.exists():
        return _under(read_json(store.settings), typed)
    first = {"encoder": store.encoder(), **_FIRST_DEFAULTS}
    candidates = [_under(own, typed) for own in (first, *map(_stored, _recovered(store)))]
    return max(dict.fromkeys(candidates), key=lambda settings: _rows_done(manifest, store, settings))


def remember_settings(store: Store, settings: Settings) -> None:
    """A data set keeps those of the batch that made its first pair. Hold the lock."""
    if not store.settings.exists() or not store.finished():
        write_json(store.settings, _stored(settings))


def _stored(settings: Settings) -> dict[str, Any]:
    return {name: value for name, value in asdict(settings).items() if name not in _OF_THE_MACHINE}


def _under(own: Mapping[str, Any], typed: Mapping[str, Any]) -> Settings:
    engine = own.get("engine", Settings.engine)
    if typed.get("engine", engine) != engine and "wan" in (engine, typed["engine"]):  # It has defaults of its own.
        own = {} if settings_for(engine=typed["engine"]).encoder == own["encoder"] else {"encoder": own["encoder"]}
    given = {**_as_fields(own), **typed}
    if "further" in given and "further" not in typed:
        given["further"] = tuple(name for name in given["further"] if name != given.get("held_out"))
    return settings_for(**given)


def _as_fields(values: Mapping[str, Any]) -> dict[str, Any]:
    known = (field.name for field in fields(Settings) if field.name in values)
    return {name: tuple(values[name]) if isinstance(values[name], list) else values[name] for name in known}


def _rows_done(manifest: Path, store: Store, settings: Settings) -> int:
    table, done, count = read_manifest(manifest), store.finished(), 0
    keys = Keys(table.folder, store)
    for line in table.lines:
        with contextlib.suppress(AIAError, OSError, ValueError):
            count += keys.pair(row_of(line, settings)) in done
    return count


def _recovered(store: Store) -> list[Settings]:
    """Settings that made some of the pairs. Each is proved by giving its pair's name."""
    found: dict[Settings, None] = {}
    for pair in sorted(store.names("pairs"))[:_CERTIFICATES]:
        with contextlib.suppress(InputError, KeyError, TypeError):
            certificate = read_json(store.pair(pair) / CERTIFICATE)
            clip, subject = certificate["inputs"]["clip"], certificate["settings"]["subject"]
            takes = [key(clip["sha256"], clip["start"], frames, subject) for frames in (None, certificate["frames"])]
            faces = [face["sha256"] for face in certificate["inputs"]["faces"]]
            for settings in itertools.chain(list(found), _readings(certificate)):
                if any(pair_key(take, faces, settings) == pair for take in takes):
                    found[settings] = None
                    break
    return list(found)[:_CANDIDATES]


def _readings(certificate: Certificate) -> Iterator[Settings]:
    """A certificate does not name the finder or the masks, nor say whether τ was typed."""
    made, identity = certificate["settings"], certificate["identity"]
    stated = {
        **made["engine_settings"],
        **made,
        **made["loop"],
        **{name: certificate["spectral"][name] for name in ("epsilon", "cutoff")},
        "texture": bool(made["texture"]),
        "label": certificate["marks"]["label"],
        "encoder": identity["encoder"],
        "further": [block["encoder"] for block in identity["further"]],
        "held_out": identity["held_out"] and identity["held_out"]["encoder"],
    }
    known, masks = Settings(**_as_fields(stated)), CHOICES["masks"]
    orders = [order for count in range(len(masks) + 1) for order in itertools.permutations(masks, count)]
    for tau, finder, order in itertools.product((None, identity["tau"]), CHOICES["finder"], orders):
        yield replace(known, tau=tau, finder=finder, masks=order)

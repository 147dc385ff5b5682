"""C2PA Content Credentials: sign a file, and read what a file carries. Neither touches the network."""

import io
import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import c2pa
from cryptography import x509
from PIL import Image

from aia_core import __version__
from aia_core.errors import InputError, cause_of
from aia_core.media import NOTICE
from aia_core.provenance.keys import SigningKey

ASSERTION = "org.aia.provenance"

_SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia"
_TYPES = {
    ".mp4": "video/mp4",
    ".mov": "video/quicktime",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
}
_SETTINGS = {
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False, "verify_after_sign": False},
    "builder": {"thumbnail": {"enabled": False}},
}
_TRUST = {"trust_config": "1.3.6.1.4.1.62558.2.1"}  # C2PA's own key usage, which the library does not take by itself.
_TRACES, _HEAD = (b"jumdc2pa", b"c2pa.signature"), 2**22
_PARENT = {"title": "source", "relationship": "parentOf", "label": "source"}  # A file's name is often a person's.
_UNTRUSTED = "signingCredential.untrusted"


@dataclass(frozen=True)
class Credentials:
    """
    Attributes:
        faults: C2PA's codes for whatever is wrong. If there are any, nothing else here can be relied on.
        trusted: Whether the signer's chain ends at one of the roots that the reader supplied.
        signer: The names and serial number in the signer's certificate. Anyone can write any name there.
        synthetic: Whether the manifest says that a trained model made some of the media.
        statement: What was given to `sign`.
        inherited: The same for each file that this one was made from, by whatever tool.
    """

    faults: tuple[str, ...]
    trusted: bool = False
    signer: tuple[str, str, str] = ("", "", "")
    synthetic: bool = False
    statement: Mapping[str, Any] = field(default_factory=dict)
    inherited: tuple[Mapping[str, Any], ...] = ()


@dataclass(frozen=True)
class Parent:
    """What a file was made from. If `file` is given, its credentials are carried over, without their `thumbnails`."""

    file: Path | None = None
    thumbnails: tuple[str, ...] = ()


def parent_of(path: Path) -> Parent:
    """Credentials that do not hold vouch for nothing, and are left behind."""
    found = read(path)
    if found is None or found.faults:
        return Parent()
    with path.open("rb") as file, _reader(_kind(path), file, None) as reader:
        if "c2pa.databoxes" in reader.json():  # Early manifests keep pictures there, and nothing can take them out.
            return Parent()
        manifests = json.loads(reader.detailed_json())["manifests"]
    assertions = ((label, name) for label, manifest in manifests.items() for name in manifest["assertion_store"])
    pictures = ((label, name) for label, name in assertions if name.startswith(("c2pa.thumbnail", "c2pa.depthmap")))
    return Parent(path, tuple(f"self#jumbf=/c2pa/{label}/c2pa.assertions/{name}" for label, name in pictures))


def can_sign(name: str) -> bool:
    return Path(name).suffix.lower() in _TYPES


def sign(path: Path, key: SigningKey, parent: Parent | None = None, **statement: Any) -> None:
    """Embed a manifest in an MP4, MOV, PNG or JPEG file, in place. It says that the media is synthetic."""
    signed = path.with_name(f".aia-{uuid.uuid4().hex}")
    try:
        with path.open("rb") as source, signed.open("w+b") as target:
            _sign(_TYPES[path.suffix.lower()], source, target, key, statement, parent)
        signed.replace(path)
    finally:
        signed.unlink(missing_ok=True)


def check_key(key: SigningKey) -> None:
    """Refuse, before any work is done, a key whose signature readers would reject."""
    sample, signed = io.BytesIO(), io.BytesIO()
    Image.new("L", (1, 1)).save(sample, "png")
    _sign("image/png", sample, signed, key, {})
    found = _read("image/png", signed, None)
    if found is None or found.faults:
        raise InputError(f"C2PA does not accept the key in {key.path} ({', '.join(found.faults if found else ())})")


def _sign(
    kind: str,
    source: IO[bytes],
    target: IO[bytes],
    key: SigningKey,
    statement: Mapping[str, Any],
    parent: Parent | None = None,
) -> None:
    assertions = {"c2pa.actions": {"actions": _actions(parent)}, ASSERTION: {"synthetic": True, **statement}}
    manifest = {
        "claim_generator_info": [{"name": "AIA", "version": __version__}],
        "assertions": [{"label": label, "data": data, "created": True} for label, data in assertions.items()],
        "ingredients": [_PARENT] if parent and not parent.file else [],
        **({"redactions": parent.thumbnails} if parent and parent.thumbnails else {}),
    }
    try:
        with (
            c2pa.Context.from_dict({**_SETTINGS, "trust": _TRUST}) as context,
            c2pa.Signer.from_info(c2pa.C2paSignerInfo(key.algorithm, key.chain, key.secret, None)) as signer,
            c2pa.Builder(manifest, context=context) as builder,
        ):
            if parent and parent.file:
                with parent.file.open("rb") as file:
                    builder.add_ingredient(_PARENT, _kind(parent.file), file)
            builder.sign(signer, kind, source, target)
    except c2pa.C2paError as error:
        raise InputError(f"signing with the key in {key.path} failed ({error})") from None


def _actions(parent: Parent | None) -> list[dict[str, Any]]:
    made = {"digitalSourceType": _SOURCE_TYPE, "description": NOTICE}
    if parent is None:
        return [{"action": "c2pa.created", **made}]
    redacted = {"action": "c2pa.redacted", "reason": "c2pa.PII.present"}
    return [
        {"action": "c2pa.opened", "parameters": {"ingredientIds": [_PARENT["label"]]}},
        {"action": "c2pa.edited", **made},
        *({**redacted, "parameters": {"redacted": address}} for address in parent.thumbnails),
    ]


def read_roots(path: Path) -> str:
    """The certificates that a reader chooses to trust, from a PEM file."""
    try:
        x509.load_pem_x509_certificates(path.read_bytes())
    except ValueError:
        raise InputError(f"{path} holds no certificate; give the roots to trust as PEM") from None
    return path.read_text(encoding="ascii", errors="ignore")


def read(path: Path, roots: str | None = None) -> Credentials | None:
    """A file's credentials, checked, or None if it has none. Only `roots` are trusted, never this user's own key."""
    with path.open("rb") as file:
        return _read(_kind(path), file, roots)


def _kind(path: Path) -> str:
    return _TYPES.get(path.suffix.lower(), path.suffix[1:].lower())


@contextmanager
def _reader(kind: str, file: IO[bytes], roots: str | None) -> Iterator[c2pa.Reader]:
    settings = {**_SETTINGS, "trust": {**_TRUST, "trust_anchors": roots} if roots else _TRUST}
    with c2pa.Context.from_dict(settings) as context, c2pa.Reader(kind, file, context=context) as reader:
        yield reader


def _read(kind: str, file: IO[bytes], roots: str | None) -> Credentials | None:
    try:
        with _reader(kind, file, roots) as reader:
            store = json.loads(reader.json())
    except (c2pa.C2paError.NotSupported, c2pa.C2paError.RemoteManifest):
        return None
    except (c2pa.C2paError, UnicodeError) as error:
        file.seek(0)  # A file with no manifest raises the same errors as one whose manifest is damaged.
        head = file.read(_HEAD)
        return Credentials((cause_of(error),)) if any(trace in head for trace in _TRACES) else None
    manifest, state = store.get("manifests", {}).get(store.get("active_manifest"), {}), store.get("validation_state")
    codes = [status["code"] for status in store.get("validation_status", []) if status["code"] != _UNTRUSTED]
    if state not in ("Valid", "Trusted"):
        return Credentials(tuple(dict.fromkeys(codes)) or ("invalid",))
    assertions = [(entry["label"], entry["data"]) for entry in manifest.get("assertions", [])]
    actions = [action for label, data in assertions if label.startswith("c2pa.actions") for action in data["actions"]]
    signature, statement = manifest.get("signature_info", {}), dict(assertions).get(ASSERTION)
    return Credentials(
        faults=(),
        trusted=bool(roots) and state == "Trusted",
        signer=(signature.get("issuer", ""), signature.get("common_name", ""), signature.get("cert_serial_number", "")),
        synthetic=any("trainedalgorithmic" in action.get("digitalSourceType", "").lower() for action in actions),
        statement=statement if isinstance(statement, dict) else {},
        inherited=tuple(
            entry["data"]
            for parent in store["manifests"].values()
            for entry in parent.get("assertions", [])
            if parent is not manifest and entry["label"] == ASSERTION and isinstance(entry["data"], dict)
        ),
    )

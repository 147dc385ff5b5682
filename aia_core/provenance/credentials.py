"""C2PA Content Credentials: sign a file, and read what a file carries. Neither touches the network."""

import io
import json
import uuid
from collections.abc import Mapping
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
_MANIFEST_BOX, _HEAD = b"jumdc2pa", 2**22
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
    """

    faults: tuple[str, ...]
    trusted: bool = False
    signer: tuple[str, str, str] = ("", "", "")
    synthetic: bool = False
    statement: Mapping[str, Any] = field(default_factory=dict)


def can_sign(name: str) -> bool:
    return Path(name).suffix.lower() in _TYPES


def sign(path: Path, key: SigningKey, **statement: Any) -> None:
    """Embed a manifest in an MP4, MOV, PNG or JPEG file, in place. It says that the media is synthetic."""
    signed = path.with_name(f".aia-{uuid.uuid4().hex}")
    try:
        with path.open("rb") as source, signed.open("w+b") as target:
            _sign(_TYPES[path.suffix.lower()], source, target, key, statement)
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


def _sign(kind: str, source: IO[bytes], target: IO[bytes], key: SigningKey, statement: Mapping[str, Any]) -> None:
    action = {"action": "c2pa.created", "digitalSourceType": _SOURCE_TYPE, "description": NOTICE}
    assertions = {"c2pa.actions": {"actions": [action]}, ASSERTION: {"synthetic": True, **statement}}
    manifest = {
        "claim_generator_info": [{"name": "AIA", "version": __version__}],
        "assertions": [{"label": label, "data": data, "created": True} for label, data in assertions.items()],
    }
    try:
        with (
            c2pa.Context.from_dict(_SETTINGS) as context,
            c2pa.Signer.from_info(c2pa.C2paSignerInfo(key.algorithm, key.chain, key.secret, None)) as signer,
            c2pa.Builder(manifest, context=context) as builder,
        ):
            builder.sign(signer, kind, source, target)
    except c2pa.C2paError as error:
        raise InputError(f"signing with the key in {key.path} failed ({error})") from None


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
        return _read(_TYPES.get(path.suffix.lower(), path.suffix[1:].lower()), file, roots)


def _read(kind: str, file: IO[bytes], roots: str | None) -> Credentials | None:
    settings = {**_SETTINGS, "trust": {"trust_anchors": roots}} if roots else _SETTINGS
    try:
        with c2pa.Context.from_dict(settings) as context, c2pa.Reader(kind, file, context=context) as reader:
            store = json.loads(reader.json())
    except (c2pa.C2paError.ManifestNotFound, c2pa.C2paError.NotSupported, c2pa.C2paError.RemoteManifest):
        return None
    except (c2pa.C2paError, UnicodeError) as error:
        file.seek(0)  # A file that is not media at all raises the same errors as one whose manifest is damaged.
        return Credentials((cause_of(error),)) if _MANIFEST_BOX in file.read(_HEAD) else None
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
    )

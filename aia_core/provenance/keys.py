"""The signing key: a studio's own, or one made on first use and kept in the user's configuration folder."""

import datetime
import os
import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from filelock import FileLock

from aia_core.errors import InputError

SELF_MADE = "AIA self-made key"
"""The organisation that a key made here names. It says nothing about who holds the key."""

_PEM = serialization.Encoding.PEM
_CURVES = {"secp256r1": "es256", "secp384r1": "es384", "secp521r1": "es512"}
_UNUSED = {
    "content_commitment": False,
    "key_encipherment": False,
    "data_encipherment": False,
    "key_agreement": False,
    "crl_sign": False,
    "encipher_only": False,
    "decipher_only": False,
}
_YEAR = datetime.timedelta(days=365)


@dataclass(frozen=True)
class SigningKey:
    """`algorithm` as C2PA names it; the chain, leaf first, and the PKCS#8 key, both as PEM."""

    path: Path
    algorithm: str
    chain: bytes
    secret: bytes = field(repr=False)


def signing_key() -> SigningKey:
    """The key in the PEM file that AIA_SIGNING_KEY names, or else this user's own."""
    path = Path(os.environ.get("AIA_SIGNING_KEY") or _own_key())
    try:
        content = path.read_bytes()
        key, chain = serialization.load_pem_private_key(content, None), x509.load_pem_x509_certificates(content)
    except OSError as error:
        raise InputError(f"the signing key {path} cannot be read ({error.strerror})") from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise InputError(f"{path} must hold an unencrypted private key and its certificates, as PEM") from None
    if chain[0].public_key() != key.public_key():
        raise InputError(f"the first certificate in {path} is not that of its key; put the leaf first")
    return SigningKey(path, _algorithm(key, path), b"".join(link.public_bytes(_PEM) for link in chain), _pkcs8(key))


def _algorithm(key: PrivateKeyTypes, path: Path) -> str:
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in _CURVES:
        return _CURVES[key.curve.name]
    if isinstance(key, rsa.RSAPrivateKey):
        return "ps256"
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return "ed25519"
    raise InputError(f"C2PA cannot use the key in {path}; use P-256, P-384, P-521, RSA or Ed25519")


def _pkcs8(key: PrivateKeyTypes) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def _own_key() -> Path:
    folder = Path(os.environ.get("AIA_CONFIG") or platformdirs.user_config_path("aia", appauthor=False))
    path = folder / "signing-key.pem"
    try:
        if not path.exists():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(folder / "signing-key.lock"):
                if not path.exists():  # Another process may have held the lock first.
                    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:  # Its owner's only.
                        file.write(new_key(SELF_MADE))
                    os.replace(file.name, path)
    except OSError as error:
        raise InputError(
            f"a signing key cannot be made in {folder} ({error.strerror}); name another folder in AIA_CONFIG"
        ) from None
    return path


def new_key(organisation: str) -> bytes:
    """A key, its certificate and a root, as PEM. The root's key is thrown away, so it can vouch for nothing else."""
    root_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    tag, now = secrets.token_hex(4), datetime.datetime.now(datetime.timezone.utc)

    def name(role: str) -> x509.Name:
        parts = {NameOID.ORGANIZATION_NAME: organisation, NameOID.COMMON_NAME: f"{role} {tag}"}
        return x509.Name([x509.NameAttribute(*part) for part in parts.items()])

    def certificate(holder: ec.EllipticCurvePrivateKey) -> bytes:
        is_root, public = holder is root_key, holder.public_key()
        # With no time stamp, a file turns invalid when this expires. It starts early for readers whose clock is slow.
        first, last = now - _YEAR, now + 100 * _YEAR
        subject = name("root" if is_root else "signer")
        builder = (
            x509.CertificateBuilder(name("root"), subject, public, x509.random_serial_number())
            .not_valid_before(first)
            .not_valid_after(last)
            .add_extension(x509.BasicConstraints(is_root, None), critical=True)
            .add_extension(x509.KeyUsage(digital_signature=not is_root, key_cert_sign=is_root, **_UNUSED), True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(root_key.public_key()), critical=False)
        )
        if not is_root:  # One of the few purposes that C2PA readers accept by default.
            builder = builder.add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.EMAIL_PROTECTION]), False)
        return builder.sign(root_key, hashes.SHA256()).public_bytes(_PEM)

    return _pkcs8(key) + certificate(key) + certificate(root_key)

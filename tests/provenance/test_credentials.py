import os
import subprocess
import sys

import c2pa
import numpy as np
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from aia_core.errors import InputError
from aia_core.media.writer import write_png
from aia_core.provenance import credentials, keys


def root_of(pem):
    return x509.load_pem_x509_certificates(pem)[-1].public_bytes(Encoding.PEM).decode()


@pytest.fixture
def picture(tmp_path):
    write_png(tmp_path / "picture.png", np.zeros((8, 8, 3), np.uint8))
    return tmp_path / "picture.png"


def test_processes_that_start_together_share_one_private_key(tmp_path):
    code = "from aia_core.provenance.keys import signing_key; print(signing_key().chain)"
    environment = {**os.environ, "AIA_CONFIG": str(tmp_path / "new")}
    runs = [subprocess.Popen([sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE) for _ in range(4)]
    (chain,) = {run.communicate()[0] for run in runs}
    assert b"CERTIFICATE" in chain
    if os.name == "posix":
        assert (tmp_path / "new" / "signing-key.pem").stat().st_mode & 0o077 == 0


def test_any_c2pa_reader_is_told_that_the_media_is_synthetic(picture):
    assert credentials.read(picture) is None
    credentials.sign(picture, keys.signing_key(), certificate_sha256="abc")
    with c2pa.Reader(picture) as reader:
        assert reader.get_validation_state() == "Valid"
        assert "digitalsourcetype/compositeWithTrainedAlgorithmicMedia" in reader.json()
    found = credentials.read(picture)
    assert found.synthetic and not found.trusted and found.statement["certificate_sha256"] == "abc"


def test_a_studios_key_is_trusted_only_under_its_own_root(picture, tmp_path, monkeypatch):
    (tmp_path / "studio.pem").write_bytes(studio := keys.new_key("Studio"))
    monkeypatch.setenv("AIA_SIGNING_KEY", str(tmp_path / "studio.pem"))
    credentials.sign(picture, keys.signing_key())
    assert credentials.read(picture).signer[0] == "Studio"
    assert not credentials.read(picture).trusted
    assert not credentials.read(picture, root_of(keys.new_key("Studio"))).trusted
    assert credentials.read(picture, root_of(studio)).trusted


def _with_anothers_certificate():
    return keys.new_key("a").split(b"-----BEGIN CERT")[0] + root_of(keys.new_key("b")).encode()


@pytest.mark.parametrize(
    ("content", "words"),
    [(lambda: b"text", "unencrypted private key"), (_with_anothers_certificate, "not that of its key")],
)
def test_a_bad_key_file_is_named(content, words, tmp_path, monkeypatch):
    (tmp_path / "bad.pem").write_bytes(content())
    monkeypatch.setenv("AIA_SIGNING_KEY", str(tmp_path / "bad.pem"))
    with pytest.raises(InputError, match=words):
        keys.signing_key()


def test_a_key_whose_only_usage_is_c2pas_own_signs_and_is_trusted(picture, tmp_path, monkeypatch):
    monkeypatch.setattr(keys.ExtendedKeyUsageOID, "EMAIL_PROTECTION", x509.ObjectIdentifier("1.3.6.1.4.1.62558.2.1"))
    (tmp_path / "studio.pem").write_bytes(studio := keys.new_key("Studio"))
    monkeypatch.setenv("AIA_SIGNING_KEY", str(tmp_path / "studio.pem"))
    credentials.check_key(keys.signing_key())
    credentials.sign(picture, keys.signing_key())
    assert not credentials.read(picture).faults and credentials.read(picture, root_of(studio)).trusted


def test_a_key_that_readers_would_reject_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(keys.ExtendedKeyUsageOID, "EMAIL_PROTECTION", keys.ExtendedKeyUsageOID.SERVER_AUTH)
    (tmp_path / "server.pem").write_bytes(keys.new_key("A web server"))
    monkeypatch.setenv("AIA_SIGNING_KEY", str(tmp_path / "server.pem"))
    with pytest.raises(InputError, match=r"server\.pem"):
        credentials.check_key(keys.signing_key())

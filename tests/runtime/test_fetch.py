"""Assets, from a package index and a publisher that the test serves on loopback."""

import functools
import hashlib
import http.server
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from aia_core.errors import MissingAssetError
from aia_core.runtime.assets import Archive, Asset
from aia_core.runtime.fetch import fetch, sha256_of

WEIGHTS = b"weights"


@pytest.fixture
def asset(tmp_path, monkeypatch):
    project = tmp_path / "site" / "simple" / "demo"
    project.mkdir(parents=True)
    wheel = project / f"demo-1.0-py3-none-{tmp_path.name}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("demo/model.bin", WEIGHTS)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("PIP_INDEX_URL", f"{address}/simple/")
        monkeypatch.setenv("AIA_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("AIA_SOURCES", "all")
        pinned, digest = Archive("demo", wheel.name, sha256_of(wheel)), hashlib.sha256(WEIGHTS).hexdigest()
        yield Asset("model.bin", "a test", "MIT", digest, f"{address}/model.bin", pinned, "demo/model.bin")
        server.shutdown()


def test_the_publisher_comes_first_unless_only_the_index_is_allowed(asset, tmp_path, monkeypatch):
    (tmp_path / "site" / "model.bin").write_bytes(WEIGHTS)
    monkeypatch.setenv("AIA_SOURCES", "index")
    with pytest.raises(MissingAssetError):
        fetch(replace(asset, archive=None))
    monkeypatch.setenv("AIA_SOURCES", "all")
    assert fetch(replace(asset, archive=None)).read_bytes() == WEIGHTS


def test_a_wrong_download_falls_through_to_the_index_and_only_the_member_is_kept(asset, tmp_path, monkeypatch):
    (tmp_path / "site" / "model.bin").write_bytes(b"a proxy's error page")
    assert fetch(asset).read_bytes() == WEIGHTS
    assert [file.name for file in (tmp_path / "cache").glob("[!.]*")] == ["model.bin"]
    monkeypatch.setenv("AIA_SOURCES", "none")
    assert fetch(asset).read_bytes() == WEIGHTS


def test_nothing_lands_when_no_source_has_the_right_file(asset, tmp_path):
    with pytest.raises(MissingAssetError, match="AIA_MODELS"):
        fetch(replace(asset, sha256="0" * 64))
    assert not any((tmp_path / "cache").glob("[!.]*"))


def test_the_user_s_folder_comes_before_any_download_and_is_checked_too(asset, tmp_path, monkeypatch):
    monkeypatch.setenv("AIA_MODELS", str(tmp_path))
    (tmp_path / "model.bin").write_bytes(WEIGHTS)
    assert fetch(asset) == tmp_path / "model.bin"
    (tmp_path / "model.bin").write_bytes(b"damaged!")
    with pytest.raises(MissingAssetError, match="SHA-256 differs"):
        fetch(asset)


def test_workers_that_ask_at_once_share_one_download(asset, tmp_path, capsys):
    (tmp_path / "site" / "model.bin").write_bytes(WEIGHTS)
    with ThreadPoolExecutor(4) as pool:
        assert {file.read_bytes() for file in pool.map(fetch, [asset] * 4)} == {WEIGHTS}
    assert capsys.readouterr().err.count("Downloading") == 1

import contextlib
import ipaddress
import secrets
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from batches import PATIENCE, batch_process, content, report, started, until

from aia_core.errors import InputError
from aia_core.factory import batch
from aia_core.factory.store import Store

pytest.importorskip("ray")


@pytest.fixture(autouse=True)
def own_ray(monkeypatch):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # A socket's path must be short.
        monkeypatch.setenv("RAY_TMPDIR", folder)
        monkeypatch.setenv("RAY_AUTH_MODE", "token")
        monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        yield


def busy_workers(process):
    found = []
    for child in process.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [child] if " ".join(child.cmdline()).startswith("ray::work") else []
    return found


def assert_on_loopback(process):
    for one in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            assert "dashboard.py" not in " ".join(one.cmdline())  # It would look for a cloud's metadata service.
            for end in (end for link in one.net_connections() for end in (link.laddr, link.raddr) if end):
                assert ipaddress.ip_address(end.ip.removeprefix("::ffff:")).is_loopback, one


def test_two_nodes_give_the_pairs_of_one_worker(inputs, reference, tmp_path):
    with ThreadPoolExecutor() as reader, started(Path(__file__).with_name("two_nodes.py")) as cluster:
        address = reader.submit(cluster.stdout.readline).result(PATIENCE).strip()
        with batch_process(inputs / "manifest.csv", tmp_path / "set", address=address) as process:
            nodes = set()
            until(lambda: nodes.update(worker.ppid() for worker in busy_workers(cluster)) or len(nodes) == 2)
            assert_on_loopback(cluster)
            assert process.wait(PATIENCE) == 0
    assert content(tmp_path / "set") == content(reference)


def test_a_killed_worker_loses_no_pair(inputs, reference, tmp_path):
    store = Store(tmp_path / "set")
    with batch_process(inputs / "manifest.csv", store.root, workers=2) as process:
        until(lambda: len(store.names("pairs")) >= 2)
        until(lambda: busy_workers(process))[0].kill()
        assert_on_loopback(process)
        family = process.children(recursive=True)
        said, _ = process.communicate(timeout=PATIENCE)
        assert not psutil.wait_procs(family, 30)[1]
    assert "[5/5" in said and report(store.root) == report(reference)
    assert content(store.root) == content(reference)


def test_a_cluster_that_is_not_there_is_named_at_once(inputs, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Ray cluster answers"):
            batch.run(inputs / "manifest.csv", tmp_path / "set", address=f"127.0.0.1:{closed.getsockname()[1]}")
    assert not any(tmp_path.iterdir())

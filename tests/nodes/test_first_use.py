"""A host that lacks a model or a library. The model's publisher is a server that the test runs on loopback."""

import hashlib
import http.server
import threading
from types import SimpleNamespace

import pytest
from host import draft, quick, up_to

from tests.runtime.studio import graphs

WORK = {"PoseExtract", "IFSAnchor"}


@pytest.fixture
def pretend(host):
    yield lambda **what: host.post("/probe/pretend", **what).raise_for_status()
    host.post("/probe/pretend")


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return next(graphs.write_all(tmp_path_factory.mktemp("graphs")).rglob("glintr100.onnx")).read_bytes()


@pytest.fixture
def publisher(pretend, weights, tmp_path):
    """It answers with its `status`, once `answering` is set."""
    state = SimpleNamespace(status=200, asked=threading.Event(), answering=threading.Event(), cache=tmp_path)
    state.answering.set()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.set()
            state.answering.wait()
            self.send_response(state.status)
            self.send_header("Content-Length", str(len(weights)))
            self.end_headers()
            self.wfile.write(weights)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/glintr100.onnx"
        pretend(url=url, sha256=hashlib.sha256(weights).hexdigest(), cache=str(tmp_path))
        yield state
        state.answering.set()
        server.shutdown()


def needing_a_download(start):
    """The model is for the last node. Each `start` is new to the cache."""
    return up_to("IdentityScore", draft(LoadClip={"start": start, "frames": 1}, IdentityScore={"held_out": "auraface"}))


def worked(run, event):
    return WORK & {run.entry["prompt"][2][node]["class_type"] for node in run.event(event)["executed"]}


def test_a_failed_download_stops_the_job_before_any_work_and_the_next_run_tries_again(host, publisher, weights):
    publisher.status = 503
    run = host.run(needing_a_download(1))
    assert "could not get glintr100.onnx" in run.error and str(host.base / "models" / "aia") in run.error
    assert not worked(run, "execution_error") and not list(publisher.cache.glob("[!.]*"))
    publisher.status = 200
    assert host.run(needing_a_download(1)).view("IdentityScore")["identity"]
    assert (publisher.cache / "glintr100.onnx").read_bytes() == weights


def test_a_download_that_hangs_can_be_cancelled(host, publisher):
    publisher.answering.clear()
    job = host.queue(needing_a_download(2))
    assert publisher.asked.wait(120)
    host.post("/interrupt")
    assert not worked(host.result(job), "execution_interrupted")
    publisher.answering.set()
    assert host.run(needing_a_download(2)).event("execution_success")


def test_a_node_that_no_output_needs_starts_no_download(host, publisher):
    assert host.run(up_to("LoadClip", needing_a_download(3))).event("execution_success")
    assert not publisher.asked.is_set()


def test_without_onnx_runtime_the_embedded_engines_run_and_the_others_say_all_that_they_lack(host, pretend):
    pretend(libraries=["onnxruntime", "onnx"])
    assert host.run(quick("first_swap", LoadClip={"start": 4, "frames": 2})).view("MintPair")["files"]
    studio = {"PoseExtract": {"finder": "scrfd"}, "IFSAnchor": {"swapper": "inswapper"}}
    run = host.run(draft(LoadClip={"start": 5}, **studio))
    lacking = {line.split()[0] for line in run.error.strip().splitlines()}
    assert lacking == {"onnxruntime", "onnx", "det_10g.onnx", "inswapper_128.onnx", "w600k_r50.onnx"}
    assert "pip install onnxruntime" in run.error and not worked(run, "execution_error")

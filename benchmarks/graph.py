"""What the pack costs inside a real ComfyUI: start-up, a new τ, a new pin, cancel, and fifty runs.

python -m benchmarks.graph [start] [tuning] [cancel] [fifty]
"""

import asyncio
import itertools
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.each_node import seconds_by_node
from tests.nodes.host import PACK, PROBE, Host, comfyui_root, draft, running, up_to, wait_for, workflow

_LOAD = """
import asyncio, sys, time
import comfy.cli_args
comfy.cli_args.args.cpu = True
import utils.install_util, nodes, server
async def main():
    server.PromptServer(asyncio.get_running_loop())
    await nodes.init_builtin_extra_nodes()
    began = time.perf_counter()
    assert await nodes.load_custom_node(sys.argv[1])
    print(time.perf_counter() - began)
asyncio.run(main())
"""


def start() -> None:
    """The host's own loader on the pack, after its built-in nodes as in a real start, with an empty AIA cache."""
    with tempfile.TemporaryDirectory() as cache:
        command = ["env", f"AIA_CACHE={cache}", sys.executable, "-c", _LOAD, str(PACK)]
        said = subprocess.run(command, cwd=comfyui_root(), capture_output=True, text=True, check=True).stdout
        print(f"import: {float(said.split()[-1]):.3f} s, {len(list(Path(cache).iterdir()))} files downloaded")


def _timed(host: Host, prompt: dict[str, Any]) -> np.ndarray:
    """Seconds from queueing until the loop's timeline is final, and until the mint is saved."""
    time.sleep(1)  # The host collects its garbage after each job, while the artist is looking at the result.
    began = time.perf_counter()
    saving = asyncio.run(seconds_by_node(host, prompt))["SaveMint"]
    return time.perf_counter() - began - np.array([saving, 0])


def tuning(host: Host) -> None:
    first = _timed(host, workflow("quick_draft"))[1]
    print(f"first run: {first:.1f} s")
    changes = [{"AIALoop": {"pins": pins}} for pins in ("38", "12", "60", "60, 25")] + [{"IdentityScore": {"tau": 0.9}}]
    for change in changes:
        shown, saved = _timed(host, workflow("quick_draft", **change)) / first
        print(f"{change}: timeline {shown:.0%}, saved {saved:.0%}")


def cancel(host: Host) -> None:
    """Each node in turn, with those before it cached, is cancelled at ever later moments until it finishes first."""
    host.forget()
    prompt, waits = workflow("quick_draft", AIALoop={"pins": "30"}), defaultdict(list)
    for kind in (node["class_type"] for node in prompt.values()):
        for delay in itertools.count(0.05, 0.5):
            before = host.files("output")
            job = host.queue(prompt if kind == "SaveMint" else up_to(kind, prompt))
            time.sleep(delay)
            began = time.perf_counter()
            host.post("/interrupt", prompt_id=job)
            if not (stopped := host.result(job).event("execution_interrupted")):
                break
            waits[stopped["node_type"]].append(time.perf_counter() - began)
            assert host.files("output") == before
    for kind, seconds in waits.items():
        print(f"cancel in {kind}: {len(seconds)} times, {max(seconds):.2f} s at most")


def fifty(host: Host) -> None:
    """Each run has another trim, so every node but LoadIdentity works again, and a preview is fetched."""
    for number in range(1, 51):
        run = host.run(draft(LoadClip={"start": number}))
        host.get(f"/aia/view/{run.view('AIALoop')['token']}/minted/3").raise_for_status()
        if number % 10 == 0:
            wait_for(lambda: not host.get("/queue").json()["queue_running"])
            memory = psutil.Process(host.process.pid).memory_info().rss / 2**20
            print(f"run {number}: {memory:.0f} MiB, {len(host.files('temp'))} temporary files", flush=True)


def main() -> None:
    wanted = sys.argv[1:] or ["start", "tuning", "cancel", "fifty"]
    if "start" in wanted:
        start()
    if parts := [part for part in (tuning, cancel, fifty) if part.__name__ in wanted]:
        with tempfile.TemporaryDirectory() as base:
            Path(base, "temp").mkdir()
            # The system's temporary folder is pointed there too, so that spilled patches are counted.
            with running(Path(base), PROBE, TMPDIR=str(Path(base, "temp"))) as host:
                for part in parts:
                    part(host)


if __name__ == "__main__":
    main()

"""Every node that needs no large model, in a real ComfyUI, on small and large clips.

python -m benchmarks.each_node --footage DIR [sizes] [long]
"""

import asyncio
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import aiohttp
import psutil
from PIL import Image, ImageOps

from aia_core.runtime.fetch import sha256_of
from benchmarks import inputs
from benchmarks.common import Footage, row, run
from tests.nodes.host import PROBE, Host, call, running, wire, workflow


@contextmanager
def _server(footage: Footage) -> Iterator[Host]:
    with tempfile.TemporaryDirectory() as base, running(Path(base), PROBE) as host:
        shutil.copy(footage.face(inputs.FACE), host.base / "input" / "face.png")
        yield host


def _chosen(file: Path) -> dict[str, str]:
    return {"file": file.name, "consent": "synthetic", "consent_sha256": sha256_of(file)}


def _draft(host: Host, footage: Footage, size: str, count: int) -> dict[str, Any]:
    folder = host.base / "input"
    clip = inputs.staged(footage.clip(inputs.CLIP), folder / f"{inputs.SIZES[size][0]}_{count}.mp4", size, count)
    return workflow("quick_draft", LoadClip=_chosen(clip), LoadIdentity=_chosen(folder / "face.png"))


def _with_the_rest(draft: dict[str, Any], body: Path) -> dict[str, Any]:
    """The other nodes, each fed from the draft."""
    mint, track, identity = (wire(draft, kind) for kind in ("IFSAnchor", "PoseExtract", "LoadIdentity"))
    head = next(node for node in workflow("head_swap").values() if node["class_type"] == "HeadSwapAHS")["inputs"]
    more = {
        "blank": call("SetAnchor", mint=mint, frame=3, carry=False),
        "painted": call("SetAnchor", mint=mint, frame=3, carry=False, image=["blank", 2]),
        "out": call("MintToFrames", mint=wire(draft, "AIALoop")),
        "in": call("MintFromFrames", track=track, identity=identity, seed=0, video=["out", 2]),
        "body": call("LoadIdentity", **draft[identity[0]]["inputs"] | _chosen(body)),
        "head": call("HeadSwapAHS", **head | {"head": identity, "body": ["body", 0]}),
    }
    return draft | more | {f"keep {node}": call("Keep", value=[node, 0]) for node in ("painted", "in", "head")}


async def seconds_by_node(host: Host, prompt: dict[str, Any]) -> Counter[str]:
    """By node type, from the messages that the editor gets."""
    seconds, kind, since = Counter[str](), "", 0.0
    async with aiohttp.ClientSession() as session, session.ws_connect(f"{host.url}/ws?clientId=bench") as socket:
        answer = host.post("/prompt", prompt=prompt, client_id="bench").json()
        assert "prompt_id" in answer and not answer["node_errors"], answer
        async for message in socket:
            said = message.json() if message.type is aiohttp.WSMsgType.TEXT else {"type": ""}
            assert said["type"] != "execution_error", said["data"]["exception_message"]
            if said["type"] in ("executing", "execution_success"):
                seconds[kind] += time.perf_counter() - since
                if said["type"] == "execution_success":
                    break
                kind, since = prompt[said["data"]["node"]]["class_type"], time.perf_counter()
    return seconds


def sizes(footage: Footage) -> None:
    """45 frames, after one run on the sample has loaded the models."""
    with _server(footage) as host:
        ours, columns = host.nodes().keys(), []
        for name in ("quick_draft", "head_swap"):
            host.run(workflow(name))
        for size in inputs.SIZES:
            host.forget()
            prompt = _draft(host, footage, size, 45)
            seconds = asyncio.run(seconds_by_node(host, prompt))
            body = host.base / "input" / f"body_{len(columns)}.jpg"
            with Image.open(footage.face(inputs.BODY)) as photo:
                ImageOps.contain(photo.convert("RGB"), inputs.SIZES[size]).save(body)
            columns.append({**asyncio.run(seconds_by_node(host, _with_the_rest(prompt, body))), **seconds})
    row("node, seconds", *inputs.SIZES)
    for kind in (kind for kind in columns[0] if kind in ours):
        row(kind, *(f"{column[kind]:.1f}" for column in columns))


def long(footage: Footage) -> None:
    with _server(footage) as host:
        server = psutil.Process(host.process.pid)
        own = server.memory_info().rss
        seconds = asyncio.run(seconds_by_node(host, _draft(host, footage, "1080p", 3000)))
        status = Path(f"/proc/{server.pid}/status").read_text(encoding="ascii")
        peak = int(status.split("VmHWM:")[1].split()[0]) * 1024
    row("node", "3,000 frames of 1080p, seconds")
    for kind in filter(None, seconds):
        row(kind, f"{seconds[kind]:.1f}")
    row("peak memory beyond the host's own, MB", (peak - own) // 2**20)


if __name__ == "__main__":
    run(__doc__, {"sizes": sizes, "long": long})

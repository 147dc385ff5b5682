"""What the editor asks the server for: a preview frame, a file's hash, and what a workflow lacks."""

import asyncio
from pathlib import Path

import torch
from aiohttp import web
from server import PromptServer

from aia_core.errors import AIAError

from . import files, requirements, views


def register() -> None:
    routes = PromptServer.instance.routes
    routes.get(r"/aia/view/{token}/{side:real|minted}/{frame:[0-9]{1,6}}")(_frame)
    routes.get("/aia/sha256")(_sha256)
    routes.post("/aia/missing")(_missing)


async def _frame(request: web.Request) -> web.Response:
    asked = request.match_info
    value = views.shown.get(asked["token"])
    if value is None:
        return web.Response(status=204)  # The cache has let it go. That is routine, so it is no HTTP error.

    def png() -> bytes:
        from aia_core.output.editor.views import write_frame

        with files.scratch() as folder, torch.inference_mode():
            write_frame(Path(folder, "frame.png"), value, int(asked["frame"]), minted=asked["side"] == "minted")
            return Path(folder, "frame.png").read_bytes()

    try:
        body = await asyncio.to_thread(png)
    except AIAError as error:
        return web.Response(status=400, text=str(error))
    return web.Response(body=body, content_type="image/png", headers={"Cache-Control": "no-store"})


async def _sha256(request: web.Request) -> web.Response:
    try:
        sha256 = await asyncio.to_thread(files.sha256, request.query.get("file", ""))
    except AIAError:
        sha256 = None
    return web.json_response({"sha256": sha256}, headers={"Cache-Control": "no-store"})


async def _missing(request: web.Request) -> web.Response:
    """Takes a list of nodes in API form."""
    try:
        return web.json_response(await asyncio.to_thread(requirements.missing, await request.json()))
    except (ValueError, TypeError, KeyError, AttributeError):
        return web.Response(status=400, text="send a list of nodes, each with its class_type and inputs")

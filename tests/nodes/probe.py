"""A node pack that only the tests' server loads. It lets them see inside that process."""

import functools
import importlib
import os
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest import mock

import comfy.model_management
import comfy.utils
import folder_paths
import numpy as np
from aiohttp import web
from server import PromptServer


@PromptServer.instance.routes.get("/probe/modules")
async def modules(request):
    return web.json_response(list(sys.modules))


_pretence = ExitStack()


@PromptServer.instance.routes.post("/probe/pretend")
async def pretend(request):
    """Until the next call, be a host without some `libraries`, or one whose AuraFace is published at a test's `url`."""
    from aia_core import registry
    from aia_core.runtime import assets, fetch

    asked = await request.json()
    _pretence.close()
    for name in asked.get("libraries", []):
        _pretence.callback(sys.modules.update, {name: importlib.import_module(name)})
        sys.modules[name] = None
    if "url" in asked:
        asset = replace(assets.AURAFACE, url=asked["url"], sha256=asked["sha256"])
        entry = replace(registry.ENCODERS["auraface"], models=(asset,))
        places = {"AIA_MODELS": str(fetch.cache_folder()), "AIA_CACHE": asked["cache"], "AIA_SOURCES": "all"}
        _pretence.enter_context(mock.patch.object(assets, "AURAFACE", asset))
        _pretence.enter_context(mock.patch.dict(registry.ENCODERS, auraface=entry))
        _pretence.enter_context(mock.patch.dict(os.environ, places))
    return web.Response()


class Probe:
    FUNCTION, CATEGORY = "run", "probe"


class Unsafe(Probe):
    """Gives pictures a magenta corner, and makes the screen refuse those too. It passes nothing that it did not."""

    RETURN_TYPES = ("IMAGE",)

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"image": ("IMAGE",)}}

    def run(self, image):
        _refuse_magenta()
        image = image.clone()
        image[:, :24, :24] = image.new_tensor([1, 0, 1])
        return (image,)


@functools.cache
def _refuse_magenta():
    from aia_core.provenance import screen

    real = screen.score
    screen.score = lambda rgb: 0.99 if np.abs(rgb[4, 4] - np.array([255, 0, 255])).max() < 30 else real(rgb)


class Stall(Probe):
    """Holds the next save at its first progress report with a video half-written, until the job is cancelled."""

    RETURN_TYPES = ("AIA_MINT",)

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"mint": ("AIA_MINT",)}}

    def run(self, mint):
        report, output = comfy.utils.PROGRESS_BAR_HOOK, Path(folder_paths.get_output_directory())

        def stalling(*values, **named):
            if any(output.glob(".*/swap.mp4")):
                comfy.utils.set_progress_bar_global_hook(report)
                while not comfy.model_management.processing_interrupted():
                    time.sleep(0.01)
            report(*values, **named)

        comfy.utils.set_progress_bar_global_hook(stalling)
        return (mint,)


class Wait(Probe):
    """Holds the queue until it is cancelled."""

    RETURN_TYPES, OUTPUT_NODE = (), True

    @classmethod
    def INPUT_TYPES(cls):
        return {}

    def run(self):
        while True:
            comfy.model_management.throw_exception_if_processing_interrupted()
            time.sleep(0.01)


class Keep(Probe):
    """Asks for any value. A tensor or a video is kept in the output folder, as it came off the wire."""

    RETURN_TYPES, OUTPUT_NODE = (), True

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"value": ("*",)}}

    def run(self, value):
        path = Path(folder_paths.get_output_directory(), f"kept_{time.monotonic_ns()}")
        if hasattr(value, "numpy"):
            np.save(path := path.with_suffix(".npy"), value.numpy())
        elif hasattr(value, "save_to"):
            value.save_to(str(path := path.with_suffix(".mp4")))
        return {"ui": {"kept": [str(path)]}}


NODE_CLASS_MAPPINGS = {"Unsafe": Unsafe, "Stall": Stall, "Wait": Wait, "Keep": Keep}

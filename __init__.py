"""ComfyUI's entry point. Nothing here imports the host, so other tools can read this folder as a package."""

import importlib
import importlib.util
import sys
from pathlib import Path

WEB_DIRECTORY = "web"


def comfy_entrypoint() -> object:
    # This folder must stay off sys.path, where its `nodes` would hide the host's, so the core is registered by hand.
    if "aia_core" not in sys.modules:
        spec = importlib.util.spec_from_file_location("aia_core", Path(__file__).parent / "aia_core" / "__init__.py")
        assert spec and spec.loader
        sys.modules["aia_core"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["aia_core"])
    return importlib.import_module(".nodes", __name__).Extension()

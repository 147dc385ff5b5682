"""The optional libraries, and what to say when one is missing."""

import importlib.util

from aia_core.errors import MissingAssetError

_FOR_WAN = "pip install accelerate diffusers ftfy peft sentencepiece transformers"
FIXES = {
    "onnxruntime": "pip install onnxruntime-gpu with an NVIDIA card, or onnxruntime without one, and never both",
    "OpenImageIO": "pip install OpenImageIO",
    "onnx": "pip install onnx",
    **dict.fromkeys(("diffusers", "transformers", "accelerate", "ftfy", "peft"), _FOR_WAN),
}


def require(user: str, *modules: str) -> None:
    """Raise unless every module can be imported. None is imported."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingAssetError(f"{user} needs {module}, which is not installed: {FIXES[module]}")

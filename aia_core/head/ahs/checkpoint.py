"""An AHS checkpoint: the trained weights, in one safetensors file. The frozen ones stay the public ones."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from aia_core.errors import InputError

_FORMAT = {"aia": "ahs 1"}


def write(path: Path, weights: Mapping[str, Tensor]) -> None:
    save_file({name: weight.detach().cpu().contiguous() for name, weight in weights.items()}, path, _FORMAT)


def check(path: Path) -> None:
    """Reads only the header, so that a wrong file is refused before any public weights are fetched."""
    if not path.is_file():
        raise InputError(f"the model is {str(path)!r}; use draft, refine, or the path of an AHS checkpoint")
    try:
        with safe_open(path, "pt") as file:
            ours = file.metadata() == _FORMAT
    except SafetensorError:
        ours = False
    if not ours:
        raise InputError(f"{path} is not an AHS checkpoint, or is damaged; aia train ahs writes one")


def read_into(weights: Mapping[str, Tensor], path: Path) -> None:
    stored = load_file(path)
    if {name: weight.shape for name, weight in weights.items()} != {name: w.shape for name, w in stored.items()}:
        raise InputError(f"{path} was trained from other public weights than the ones that are here")
    with torch.no_grad():
        for name, weight in weights.items():
            weight.copy_(stored[name])

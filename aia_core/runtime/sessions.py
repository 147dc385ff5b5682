"""ONNX Runtime sessions: opened on first use, on the caller's device, and given up when Wan needs the room."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from aia_core.errors import MissingAssetError, cause_of
from aia_core.ops.arrays import Floats
from aia_core.runtime.assets import Asset
from aia_core.runtime.fetch import as_found, fetch
from aia_core.runtime.libraries import require

CPU = "CPUExecutionProvider"
_GPU = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")
_BATCH = 16
_WORKSPACE = 2**30  # Bytes asked of the host for a model's activations, on top of its weights.

_sessions: dict[tuple[Path, str], Any] = {}
_opening = threading.Lock()
_hosts: list[Callable[[int, torch.device], object]] = []


def make_room_with(free: Callable[[int, torch.device], object]) -> None:
    """Have a host free this many bytes on this device before each model is loaded."""
    _hosts[:] = [free]


def release() -> None:
    """Close the sessions that hold a GPU's memory. Each opens again when it is next used."""
    for key in [key for key in _sessions if key[1] != "cpu"]:
        del _sessions[key]


def open_session(model: Path | bytes, device: str) -> Any:
    """A new session on the device, or on the CPU if this build of ONNX Runtime cannot use the device."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # The encoders declare one row of output and warn at every batch.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Idle threads would take torch's cores.
    where = torch.device(device)
    usable = [name for name in _GPU if name in onnxruntime.get_available_providers() and where.type == "cuda"]
    providers = [*((name, {"device_id": where.index or 0}) for name in usable[:1]), CPU]
    return onnxruntime.InferenceSession(model if isinstance(model, bytes) else str(model), options, providers)


@dataclass(frozen=True)
class Net:
    """One ONNX file. `asset` carries the hash of the file that was found."""

    asset: Asset
    file: Path
    device: str

    def __call__(self, *inputs: Floats, **named: Floats) -> list[Floats]:
        """The outputs for inputs with the same number of rows, which go in batches if the graph takes batches."""
        declared = {port.name: port for port in self.session.get_inputs()}
        feed = {**dict(zip(declared, inputs, strict=False)), **named}
        step = 1 if any(port.shape[0] == 1 for port in declared.values()) else _BATCH
        kinds = {name: np.float16 if "float16" in port.type else np.float32 for name, port in declared.items()}
        if feed.keys() != kinds.keys():
            raise MissingAssetError(f"{self.file} takes {', '.join(kinds)}, so it is another model; replace it")
        parts = [
            self.session.run(None, {name: rows[at : at + step].astype(kinds[name]) for name, rows in feed.items()})
            for at in range(0, len(next(iter(feed.values()))), step)
        ]
        return [np.concatenate(outputs, dtype=np.float32) for outputs in zip(*parts, strict=True)]

    @property
    def session(self) -> Any:
        with _opening:
            if (self.file, self.device) not in _sessions:
                _sessions[self.file, self.device] = self._opened()
            return _sessions[self.file, self.device]

    def _opened(self) -> Any:
        for free in _hosts if self.device != "cpu" else []:
            free(self.file.stat().st_size + _WORKSPACE, torch.device(self.device))
        try:
            session = open_session(self.file, self.device)
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise MissingAssetError(f"{self.file} cannot be loaded ({cause_of(error)}); run aia doctor") from error
        if self.device != "cpu" and session.get_providers()[0] == CPU:
            logging.warning("AIA: %s runs on the CPU, not on %s; aia doctor says why", self.asset.name, self.device)
        return session


def net(asset: Asset, device: str) -> Net:
    """The model, ready to run. Whatever is missing or damaged is reported now, and not in the middle of a mint."""
    require(asset.name, "onnxruntime")
    ready = Net(as_found(asset), fetch(asset), device)
    _ = ready.session
    return ready


class Studio:
    """A base for engines that are one `net`."""

    net: Net

    @property
    def models(self) -> tuple[Asset, ...]:
        return (self.net.asset,)

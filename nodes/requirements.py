"""The files and libraries that a whole workflow needs, read from the engines that its nodes name."""

from collections.abc import Iterable, Iterator
from typing import Any

from aia_core import registry
from aia_core.runtime import assets, fetch
from aia_core.settings import DEFAULTS

from . import files, host
from .schema import STAGE_OF

_ENGINE_INPUTS = {
    "swapper": registry.SWAPPERS,
    "finder": registry.DETECTORS,
    **dict.fromkeys(("encoder", "further", "held_out"), registry.ENCODERS),
}


def provide() -> None:
    """Have everything that the running job needs, or fail now with one list. Nodes call it before they work."""
    from aia_core.runtime import requirements

    requirements.provide(list(_engines(host.running_nodes())), host.progress())


def missing(nodes: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """What these nodes lack, for the editor to list. Nothing is downloaded."""
    from aia_core.runtime import requirements

    engines = list(_engines(nodes))
    models = [
        {
            "name": asset.name,
            "url": asset.url,
            "licence": asset.licence,
            "folder": files.model_folder(),
            "embedded": asset in assets.ALL,
            "downloads": fetch.can_download(asset),
        }
        for asset in requirements.absent_models(engines)
    ]
    return {"models": models, "libraries": requirements.absent_libraries(engines)}


def _engines(nodes: Iterable[dict[str, Any]]) -> Iterator[registry.Entry]:
    """A name that comes over a wire is not known yet, so that engine finds its own files when it is built."""
    for node in nodes:
        if node["class_type"] not in STAGE_OF:
            continue
        inputs: dict[str, Any] = {
            name: value for name, value in node["inputs"].items() if isinstance(value, str | bool)
        }
        yield from (table[inputs[name]] for name, table in _ENGINE_INPUTS.items() if inputs.get(name) in table)
        yield from (entry for name, entry in registry.MASKS.items() if inputs.get(name) is True)
        if "encoder" in inputs:
            yield registry.ENCODERS[registry.RECOGNIZER]
        against = inputs.get("fit_against", DEFAULTS.fit_against[0])
        if inputs.get("swapper") == "fit" and against in registry.ENCODERS:
            yield registry.ENCODERS[against]
        if inputs.get("checkpoint", "none") != "none":
            yield registry.SYNTHESIZERS["ivs"]

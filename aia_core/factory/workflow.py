"""A batch's settings from a ComfyUI workflow. Its files and its consent are never taken."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from aia_core.errors import InputError
from aia_core.factory.store import read_json
from aia_core.settings import CHOICES, DEFAULTS, RANGES, check

Node = dict[str, Any]

_SETTINGS = {
    "SaveMint": ("format", "label"),
    "AIALoop": ("budget", "guard", "placement", "regenerate", "on_failure"),
    "SpectralGate": ("epsilon",),
    "IdentityScore": ("tau",),
    "ReGrain": (),
    "BandSplitTransfer": ("cutoff",),
    "WarpAnchoredSynth": (),
    "WanAnchoredSynth": ("steps", "cfg", "framing", "crop", "longest_pass"),
    "IFSAnchor": ("swapper", "window", "seed"),
    "PoseExtract": ("encoder", "finder"),
}
_NEEDED = ("PoseExtract", "IFSAnchor", "IdentityScore", "SpectralGate", "AIALoop")
_FOR_ONE_CLIP = {
    "SaveMint": ("others",),
    "AIALoop": ("pins", "vetoes"),
    "PoseExtract": ("person", "add_to_matte", "cut_from_matte"),
}


def workflow_settings(path: Path) -> dict[str, Any]:
    """By the names of `Settings`. A graph that a batch would not reproduce is refused."""
    graph = read_json(path)
    if "nodes" in graph:
        raise InputError(f"{path} does not name its values; in ComfyUI, save it with File, Export (API)")
    try:
        return _settings(graph)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, TypeError, AttributeError, IndexError, ValueError):
        raise InputError(f"{path} is not a workflow as ComfyUI's File, Export (API) writes it") from None


def _settings(graph: dict[str, Node]) -> dict[str, Any]:
    ends = [node for node in graph.values() if node["class_type"] in ("SaveMint", "MintPair")]
    if len(ends) != 1:
        raise InputError(f"it has {len(ends)} SaveMint or MintPair nodes, and a batch needs one")
    chain = {node["class_type"]: node["inputs"] for node in _upstream(graph, ends[0], ("mint", "track"))}
    if pair := chain.pop("MintPair", None):
        chain = _steps_of(pair) | chain
    if strange := chain.keys() - _SETTINGS.keys():
        raise InputError(f"a batch cannot repeat its {min(strange)} node; bypass it")
    if absent := [name for name in _NEEDED if name not in chain]:
        raise InputError(f"a batch always runs {absent[0]}; add it")
    if ("ReGrain" in chain) != ("BandSplitTransfer" in chain):
        raise InputError("a batch runs both BandSplitTransfer and ReGrain, or neither")
    if extras := [name for name in ("layers", "review") if ends[0]["inputs"].get(name)]:
        raise InputError(f"a batch writes no {extras[0]}; turn that off in SaveMint")
    own = [name for node, names in _FOR_ONE_CLIP.items() for name in names if chain[node].get(name)]
    if own or chain["PoseExtract"]["subject"] not in ("auto", "largest"):
        raise InputError(
            f"its {[*own, 'subject'][0]} can suit only one clip; clear that, and use the manifest's columns"
        )
    found = {name: _value(name, chain[node][name]) for node in chain for name in _SETTINGS[node]}
    found |= {"tau": found["tau"] or None, "texture": "ReGrain" in chain, "engine": "warp"}
    further, held_out = (_chosen(chain["IdentityScore"], name) for name in ("further", "held_out"))
    found |= {"further": (further,) if further else (), "held_out": held_out}
    found["fit_against"] = (chain["IFSAnchor"].get("fit_against", *DEFAULTS.fit_against),)
    found["masks"] = tuple(name for name in CHOICES["masks"] if chain["PoseExtract"][name])
    if wan := chain.get("WanAnchoredSynth"):
        found |= {"engine": "wan", **_wan(graph, wan)} | ({"placement": "planned"} if wan["plan"] else {})
    check(**found)
    return found


def _steps_of(pair: Node) -> dict[str, Node]:
    """The nodes that a MintPair stands for, with its values, and the defaults for those that it lacks."""
    inputs = {**vars(DEFAULTS), **dict.fromkeys(CHOICES["masks"], False), "further": "none", "held_out": "none", **pair}
    inputs["fit_against"] = DEFAULTS.fit_against[0]
    return {name: inputs for name in _SETTINGS if name != "WanAnchoredSynth"}


def _chosen(inputs: Node, name: str) -> str | None:
    """The value of a list that begins with none."""
    return None if inputs.get(name, "none") == "none" else str(inputs[name])


def _wan(graph: dict[str, Node], inputs: Node) -> dict[str, Any]:
    if _chosen(inputs, "checkpoint"):
        raise InputError("a batch cannot find its checkpoint by name; give --engine ivs --checkpoint FILE instead")
    found = {
        name: _value(name, graph[inputs[wire][0]]["inputs"]["text"])
        for name, wire in (("prompt", "positive"), ("negative", "negative"))
    }
    for node in _upstream(graph, graph[inputs["model"][0]], ("model",)):
        if "shift" in node["inputs"]:
            found["shift"] = _value("shift", node["inputs"]["shift"])
        elif "model" in node["inputs"]:
            raise InputError(f"a batch runs Wan in diffusers, without its {node['class_type']} node; bypass it")
    return found


def _upstream(graph: dict[str, Node], node: Node, wires: tuple[str, ...]) -> Iterator[Node]:
    for _ in graph:  # No chain is longer than the graph, unless it is a circle.
        yield node
        links = [node["inputs"][wire] for wire in wires if isinstance(node["inputs"].get(wire), list)]
        if not links:
            return
        node = graph[links[0][0]]


def _value(name: str, value: Any) -> Any:
    if isinstance(value, list):
        raise InputError(f"its {name} comes over a wire; type the value into the node")
    return type(RANGES[name][0] if name in RANGES else getattr(DEFAULTS, name))(value)

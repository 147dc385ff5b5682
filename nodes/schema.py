"""What every node's schema is made of. Defaults, ranges and tooltips come from `aia_core.settings`."""

from typing import Any

from comfy_api.latest import io

from aia_core.settings import CHOICES, DEFAULTS, HELP, HELP_PINS, HELP_VETOES, HELP_WAN, RANGES

ClipWire = io.Custom("AIA_CLIP")
IdentityWire = io.Custom("AIA_IDENTITY")
TrackWire = io.Custom("AIA_TRACK")
MintWire = io.Custom("AIA_MINT")
PeopleWire = io.Custom("AIA_PEOPLE")

_STAGES = {
    "1 start": ("LoadClip", "LoadIdentity", "MintPair", "AddPerson"),
    "2 track and anchor": ("PoseExtract", "IFSAnchor", "SetAnchor", "MintFromFrames"),
    "3 synthesize": ("WarpAnchoredSynth", "WanAnchoredSynth"),
    "4 restore texture": ("BandSplitTransfer", "ReGrain"),
    "5 score and repair": ("IdentityScore", "SpectralGate", "AIALoop"),
    "6 save": ("SaveMint", "MintToFrames"),
    "head swap": ("HeadSwapAHS",),
}
STAGE_OF = {node: stage for stage, nodes in _STAGES.items() for node in nodes}
"""Each node's folder in the menu. The editor sorts them by name, so they are numbered."""


class Node(io.ComfyNode):  # type: ignore[misc]
    """The host ships no types, so this is the one place that subclasses it."""


def schema(node_id: str, description: str, inputs: list[io.Input], outputs: list[io.Output], **more: Any) -> io.Schema:
    # An intermediate output is sent again when the node is cached, so previews come back after a page reload.
    return io.Schema(
        node_id,
        node_id,
        category=f"AIA/{STAGE_OF[node_id]}",
        description=description,
        inputs=inputs,
        outputs=outputs,
        has_intermediate_output=True,
        **more,
    )


def step(node_id: str, description: str, *inputs: io.Input) -> io.Schema:
    """The schema of a node that takes a mint and gives one."""
    return schema(node_id, description, [mint_input(), *inputs], [mint_output()])


def mint_input() -> io.Input:
    return MintWire.Input("mint", tooltip="The mint so far.")


def mint_output() -> io.Output:
    return MintWire.Output("mint", tooltip="The mint, with this step done and added to its recipe.")


def others_input() -> io.Input:
    return PeopleWire.Input("others", optional=True, tooltip="More people to swap in the same video, from AddPerson.")


def pair_inputs() -> list[io.Input]:
    """The two people that a mint starts from."""
    return [
        TrackWire.Input("track", tooltip="The person to replace, from PoseExtract."),
        IdentityWire.Input("identity", tooltip="The new face, from LoadIdentity."),
    ]


def setting(name: str, **options: Any) -> io.Input:
    """The widget for one of the core's settings. `options` go to the host's input, as in `advanced=True`."""
    options = {"default": getattr(DEFAULTS, name, None), "tooltip": (HELP | HELP_WAN).get(name), **options}
    if name in CHOICES:
        return io.Combo.Input(name, list(CHOICES[name]), **options)
    least, most = RANGES[name]
    if isinstance(least, float):
        return io.Float.Input(name, min=least, max=most, **options)
    # Left to itself, the editor draws a new `seed` for each run, which would defeat the cache.
    return io.Int.Input(name, min=least, max=most, control_after_generate=False, **options)


def tau_input(tooltip: str, **options: Any) -> io.Input:
    """A widget cannot be empty, so 0 stands for the core's None: the encoder's calibrated τ."""
    return setting("tau", default=0.0, step=0.001, display_name="tau (0: calibrated)", tooltip=tooltip, **options)


def mark_inputs() -> list[io.Input]:
    """The two widgets that a click on the timeline edits."""
    return [
        io.String.Input("pins", default="", tooltip=f"{HELP_PINS} Click the timeline to add one."),
        io.String.Input("vetoes", default="", tooltip=f"{HELP_VETOES} Shift-click the timeline to add one."),
    ]

"""WarpAnchoredSynth."""

from typing import TYPE_CHECKING

from comfy_api.latest import io

from . import host, views
from .schema import Node, step

if TYPE_CHECKING:
    from aia_core.types.mint import Mint


class WarpAnchoredSynth(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return step("WarpAnchoredSynth", "Makes the frames between anchors by carrying them along the mesh. No set-up.")

    @classmethod
    def execute(cls, mint: "Mint") -> io.NodeOutput:
        from aia_core import steps
        from aia_core.synthesizers.warp import WarpSynthesizer

        return views.showing(steps.synthesize(mint, WarpSynthesizer(), host.progress()))

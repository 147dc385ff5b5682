"""BandSplitTransfer and ReGrain: the two texture passes."""

from typing import TYPE_CHECKING

from comfy_api.latest import io

from . import host, views
from .schema import Node, setting, step

if TYPE_CHECKING:
    from aia_core.types.mint import Mint


class BandSplitTransfer(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return step(
            "BandSplitTransfer", "Moves the real skin's finest detail to the new face.", setting("cutoff", step=1.0)
        )

    @classmethod
    def execute(cls, mint: "Mint", cutoff: float) -> io.NodeOutput:
        from aia_core import steps

        return views.showing(steps.transfer_bands(mint, cutoff, host.progress()))


class ReGrain(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return step("ReGrain", "Measures the clip's own grain, and adds what the new face lacks of it.")

    @classmethod
    def execute(cls, mint: "Mint") -> io.NodeOutput:
        from aia_core import steps

        return views.showing(steps.regrain(mint, host.progress()))

"""IdentityScore, SpectralGate and AIALoop: the nodes with a timeline."""

from typing import TYPE_CHECKING, Any

from comfy_api.latest import io

from aia_core.settings import ENCODERS, HELP, HELP_FURTHER, frame_numbers

from . import host, views
from .schema import Node, mark_inputs, setting, step, tau_input

if TYPE_CHECKING:
    from aia_core.types.mint import Mint

_NONE = "none"


class IdentityScore(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return step(
            "IdentityScore",
            "Scores each frame's likeness to the photo.",
            tau_input(f"{HELP['tau']} 0 takes the value calibrated for the encoder."),
            *(
                io.Combo.Input(name, [_NONE, *ENCODERS], default=_NONE, advanced=True, tooltip=tooltip)
                for name, tooltip in (("further", HELP_FURTHER), ("held_out", HELP["held_out"]))
            ),
        )

    @classmethod
    def execute(cls, mint: "Mint", tau: float, further: str, held_out: str) -> io.NodeOutput:
        from aia_core import registry, steps

        second, witness = (None if n == _NONE else registry.encoder(n, mint.track.device) for n in (further, held_out))
        judges = [second] if second else []
        return views.showing(steps.score_identity(mint, tau or None, host.progress(), further=judges, held_out=witness))


class SpectralGate(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return step(
            "SpectralGate",
            "Scores each frame's fine skin detail against the real frame's: too smooth and too noisy both fail.",
            setting("epsilon", step=0.001),
        )

    @classmethod
    def execute(cls, mint: "Mint", epsilon: float) -> io.NodeOutput:
        from aia_core import steps

        return views.showing(steps.gate_spectrum(mint, epsilon, host.progress()))


class AIALoop(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return step(
            "AIALoop",
            "Anchors the worst frame and remakes its span, until every frame passes or the budget is spent.",
            setting("budget"),
            *mark_inputs(),
            *(setting(name, advanced=True) for name in ("guard", "placement", "regenerate", "on_failure")),
        )

    @classmethod
    def execute(cls, mint: "Mint", pins: str, vetoes: str, **others: Any) -> io.NodeOutput:
        from aia_core import steps
        from aia_core.types.mint import Policy

        policy, watch = Policy(pins=frame_numbers(pins), vetoes=frame_numbers(vetoes), **others), views.live()
        watch(mint)
        return views.showing(steps.close_loop(mint, policy, host.progress(), watch))

"""WanAnchoredSynth."""

from typing import TYPE_CHECKING, Any

from comfy.samplers import KSampler
from comfy_api.latest import io

from aia_core.settings import HELP_WAN

from . import host, views
from .schema import Node, setting, step, tau_input

if TYPE_CHECKING:
    from aia_core.mint import Mint


class WanAnchoredSynth(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return step(
            "WanAnchoredSynth",
            "Makes the frames between anchors with Wan VACE, from the pose, the scene and the photo.",
            io.Model.Input("model", tooltip="A Wan VACE model, with any LoRAs and its shift."),
            io.Vae.Input("vae", tooltip="Wan 2.1's VAE."),
            io.Conditioning.Input("positive", tooltip=HELP_WAN["prompt"]),
            io.Conditioning.Input("negative", tooltip=HELP_WAN["negative"]),
            setting("steps"),
            setting("cfg", step=0.1),
            io.Boolean.Input(
                "plan",
                default=True,
                tooltip="Rehearse the loop on the warp engine first, so that Wan starts with the anchors it will need.",
            ),
            tau_input(tooltip="τ for the plan. Give IdentityScore the same. 0 takes the encoder's own."),
            setting("budget", tooltip="K for the plan, which leaves one anchor for AIALoop. Give AIALoop the same."),
            *(setting(name, advanced=True) for name in ("guard", "framing", "longest_pass")),
            setting("crop", step=16, advanced=True),
            io.Combo.Input("sampler", KSampler.SAMPLERS, default="uni_pc", advanced=True, tooltip="As in KSampler."),
            io.Combo.Input(
                "scheduler", KSampler.SCHEDULERS, default="simple", advanced=True, tooltip="As in KSampler."
            ),
        )

    @classmethod
    def execute(
        cls,
        mint: "Mint",
        plan: bool,
        tau: float,
        budget: int,
        guard: int,
        framing: str,
        longest_pass: int,
        crop: int,
        **sampling: Any,
    ) -> io.NodeOutput:
        from aia_core import catalogue, steps
        from aia_core.mint import Policy
        from aia_core.synth.wan.synthesizer import WanSynthesizer

        from .wan_sampler import HostSampler

        progress, body = host.progress(), catalogue.body(mint.track.device)
        wan = WanSynthesizer(
            HostSampler(**sampling), mint.identity, body, framing, crop, longest_pass, mint.recipe.seed
        )
        if plan:
            mint = steps.plan(mint, Policy(budget, guard, "planned"), tau or None, progress)
        return views.showing(steps.synthesize(mint, wan, progress))

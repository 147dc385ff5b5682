"""WanAnchoredSynth."""

from typing import TYPE_CHECKING, Any

from comfy import model_management
from comfy.samplers import KSampler
from comfy_api.latest import io

from aia_core.errors import InputError
from aia_core.settings import HELP_WAN, Settings

from . import files, host, requirements, views
from .schema import Node, setting, step, tau_input

if TYPE_CHECKING:
    from aia_core.types.mint import Mint

_NONE = "none"
_VACE = ("model", "vae", "positive", "negative")
_CHECKPOINT = "A file from aia train ivs, in models/aia, to sample in the place of VACE. It needs none of VACE's wires."


class WanAnchoredSynth(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return step(
            "WanAnchoredSynth",
            "Makes the frames between anchors with Wan VACE, or with an IVS that you have trained.",
            io.Model.Input("model", optional=True, tooltip="A Wan VACE model, with any LoRAs and its shift."),
            io.Vae.Input("vae", optional=True, tooltip="Wan 2.1's VAE."),
            io.Conditioning.Input("positive", optional=True, tooltip=HELP_WAN["prompt"]),
            io.Conditioning.Input("negative", optional=True, tooltip=HELP_WAN["negative"]),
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
            io.Combo.Input(
                "checkpoint",
                [_NONE, *files.checkpoints()],
                default=_NONE,
                optional=True,
                advanced=True,
                tooltip=_CHECKPOINT,
            ),
            setting("pose_strength", step=0.05, optional=True, advanced=True),
        )

    @classmethod
    def fingerprint_inputs(cls, checkpoint: str | None = None, **others: Any) -> str:
        trained = files.checkpoints().get(checkpoint or "")  # A run that goes on rewrites its checkpoint.
        return str(trained and trained.stat().st_mtime_ns)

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
        checkpoint: str = _NONE,
        pose_strength: float = Settings.pose_strength,
        **sampling: Any,
    ) -> io.NodeOutput:
        from aia_core import registry, steps
        from aia_core.synthesizers.wan.synthesizer import WanSynthesizer
        from aia_core.types.mint import Policy

        from .wan_sampler import HostSampler

        requirements.provide()
        progress, device, seed = host.progress(), mint.track.device, mint.recipe.seed
        if checkpoint != _NONE:
            chosen = Settings(
                checkpoint=str(files.checkpoint(checkpoint)),
                pose_strength=pose_strength,
                steps=sampling["steps"],
                longest_pass=longest_pass,
                seed=seed,
                device=device,
            )
            wan = registry.synthesizer("ivs", mint.identity, chosen)
            model_management.unload_all_models()  # It runs in diffusers, where the host cannot make room for it.
        elif missing := [name for name in _VACE if sampling.get(name) is None]:
            raise InputError(f"{missing[0]} is not connected; connect Wan VACE, or choose an IVS checkpoint")
        else:
            sampler = HostSampler(**sampling)
            wan = WanSynthesizer(sampler, mint.identity, registry.body(device), framing, crop, longest_pass, seed)
        if plan:
            mint = steps.plan(mint, Policy(budget, guard, "planned"), tau or None, progress)
        return views.showing(steps.synthesize(mint, wan, progress))

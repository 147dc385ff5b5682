"""MintPair: the whole pipeline in one node."""

import functools
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from comfy_api.latest import io

from aia_core.runtime.memo import Memo
from aia_core.settings import HELP, Settings, frame_numbers

from . import host, requirements, views
from . import subject as choice
from .save import Saver, certificate_output, folder_input, saved, saving_inputs
from .schema import ClipWire, IdentityWire, mark_inputs, mint_output, schema, setting, tau_input

if TYPE_CHECKING:
    from aia_core.gate import Footage
    from aia_core.steps import Tracked
    from aia_core.types.identity import Identity
    from aia_core.types.mint import Mint

# The host caches whole nodes, so this one keeps the results that a pin or a new photo does not change.
_tracks: "Memo[Tracked]" = Memo(2)
_first_passes: "Memo[Mint]" = Memo(2)


class MintPair(Saver):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "MintPair",
            "Puts the photo's face on the clip, repairs the frames that fail, and saves the certified result.",
            [
                ClipWire.Input("clip", tooltip="From LoadClip."),
                IdentityWire.Input("identity", tooltip="The new face, from LoadIdentity."),
                folder_input(),
                *choice.inputs(),
                setting("swapper"),
                setting("budget"),
                *mark_inputs(),
                tau_input(f"{HELP['tau']} 0 takes the value calibrated for the encoder.", advanced=True),
                *(setting(name, advanced=True) for name in ("encoder", "guard", "seed")),
                *saving_inputs(advanced=True),
                choice.pick_input(),
            ],
            [mint_output(), certificate_output()],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls,
        clip: "Footage",
        identity: "Identity",
        subject: str,
        person: int,
        swapper: str,
        budget: int,
        pins: str,
        vetoes: str,
        tau: float,
        encoder: str,
        guard: int,
        seed: int,
        person_pick: str = "",
        **saving: Any,
    ) -> io.NodeOutput:
        from aia_core import pipeline, registry, steps
        from aia_core.output.lineup import describe_lineup

        requirements.provide()
        host.share_memory()
        progress, watch = host.progress(), views.live()
        settings = Settings(swapper=swapper, encoder=encoder, tau=tau or None, seed=seed, device=host.device())
        marks = {"pins": frame_numbers(pins), "vetoes": frame_numbers(vetoes)}
        policy = pipeline.policy_of(replace(settings, budget=budget, guard=guard, **marks))

        chosen = subject, person, person_pick

        def track() -> "Tracked":
            return choice.follow(clip, registry.tracker(encoder, settings.device), *chosen)

        (tracked,) = _tracks.get([([clip], (encoder, chosen), track)])
        first_pass = functools.partial(pipeline.first_pass, tracked, identity, settings, progress)
        (mint,) = _first_passes.get([([clip, identity], (settings, chosen), first_pass)])
        watch(mint)
        mint = steps.close_loop(mint, policy, progress, watch)
        certificate, ui = saved(mint, **saving)
        if len(mint.track.people) > 1:
            ui["aia"][0]["people"] = describe_lineup(clip.clip, mint.track.people, mint.track.person)
        return io.NodeOutput(mint, certificate, ui=ui)

"""MintPair and AddPerson: the whole pipeline in one node, for the subject and for each further person."""

import functools
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from comfy_api.latest import io

from aia_core.runtime.memo import Memo
from aia_core.settings import HELP, Settings, frame_numbers

from . import consent, host, requirements, views
from . import subject as choice
from .save import Saver, certificate_output, folder_input, saved, saving_inputs
from .schema import (
    ClipWire,
    IdentityWire,
    Node,
    PeopleWire,
    mark_inputs,
    mint_output,
    others_input,
    schema,
    setting,
    tau_input,
)

if TYPE_CHECKING:
    from aia_core.gate import Footage
    from aia_core.provenance.consent import Statement
    from aia_core.steps import Tracked
    from aia_core.types.identity import Identity
    from aia_core.types.mint import Mint

# The host caches whole nodes, so these keep the results that a pin or a new photo does not change.
_tracks: "Memo[Tracked]" = Memo(4)
_first_passes: "Memo[Mint]" = Memo(4)


def _people_inputs() -> list[io.Input]:
    return [
        ClipWire.Input("clip", tooltip="From LoadClip."),
        IdentityWire.Input("identity", tooltip="The new face, from LoadIdentity."),
    ]


def _minting_inputs() -> list[io.Input]:
    return [
        *choice.inputs(),
        setting("swapper"),
        setting("budget"),
        *mark_inputs(),
        tau_input(f"{HELP['tau']} 0 takes the value calibrated for the encoder.", advanced=True),
        *(setting(name, advanced=True) for name in ("encoder", "guard", "seed")),
    ]


def _minted(
    clip: "Footage",
    identity: "Identity",
    own_consent: "Statement | None",
    subject: str,
    person: int,
    pins: str,
    vetoes: str,
    tau: float,
    budget: int,
    guard: int,
    person_pick: str = "",
    **engines: Any,
) -> "Mint":
    """Takes the values of `_minting_inputs`. `own_consent` stands in for the clip's, which is another person's."""
    from aia_core import pipeline, registry, steps
    from aia_core.edits.people import for_another

    requirements.provide()
    host.share_memory()
    progress, watch, chosen = host.progress(), views.live(), (subject, person, person_pick)
    settings = Settings(tau=tau or None, device=host.device(), **engines)
    marks = replace(settings, budget=budget, guard=guard, pins=frame_numbers(pins), vetoes=frame_numbers(vetoes))
    policy = pipeline.policy_of(marks)

    def track() -> "Tracked":
        footage = for_another(clip, own_consent) if own_consent else clip
        return choice.follow(footage, registry.tracker(settings.encoder, settings.device), *chosen)

    (tracked,) = _tracks.get([([clip], (settings.encoder, chosen, own_consent), track)])
    first_pass = functools.partial(pipeline.first_pass, tracked, identity, settings, progress)
    (mint,) = _first_passes.get([([clip, identity], (settings, chosen, own_consent), first_pass)])
    watch(mint)
    return steps.close_loop(mint, policy, progress, watch)


def _lineup(mint: "Mint") -> dict[str, Any]:
    """For the view, where there is a choice."""
    from aia_core.output.editor.lineup import describe_lineup

    track = mint.track
    return {"people": describe_lineup(track.clip, track.people, track.person)} if len(track.people) > 1 else {}


class MintPair(Saver):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "MintPair",
            "Puts the photo's face on the clip, repairs the frames that fail, and saves the certified result.",
            [
                *_people_inputs(),
                folder_input(),
                *_minting_inputs(),
                *saving_inputs(advanced=True),
                choice.pick_input(),
                others_input(),
            ],
            [mint_output(), certificate_output()],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, folder: str, others: "tuple[Mint, ...]" = (), **inputs: Any) -> io.NodeOutput:
        from aia_core.edits.people import joined

        saving = {each.id: inputs.pop(each.id) for each in saving_inputs() if each.id in inputs}
        mint = joined(_minted(own_consent=None, **inputs), others)
        certificate, ui = saved(mint, folder, **saving)
        ui["aia"][0] |= _lineup(mint)
        return io.NodeOutput(mint, certificate, ui=ui)


class AddPerson(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "AddPerson",
            "Swaps one more person in the clip, with their own photo and consent, for MintPair or SaveMint to save.",
            [
                *_people_inputs(),
                *consent.inputs("the person in the clip whom this node swaps"),
                *_minting_inputs(),
                choice.pick_input(),
                others_input(),
            ],
            [PeopleWire.Output("others", tooltip="This person's mint, after any that came in.")],
        )

    @classmethod
    def execute(cls, clip: "Footage", others: "tuple[Mint, ...]" = (), **inputs: Any) -> io.NodeOutput:
        given = {each.id: inputs.pop(each.id) for each in consent.inputs("")}
        mint = _minted(clip, own_consent=consent.stated("this person in the clip", clip.clip.sha256, **given), **inputs)
        return io.NodeOutput((*others, mint), ui={"aia": [views.view(mint, **_lineup(mint))]})

"""PoseExtract."""

from typing import TYPE_CHECKING

from comfy_api.latest import io
from torch import Tensor

from . import host, views, wires
from . import subject as choice
from .schema import ClipWire, Node, TrackWire, schema, setting

if TYPE_CHECKING:
    from aia_core.gate import Footage

_MASKS = {"occlusion": "whatever XSeg sees in front of the face", "parsing": "the hair and clothes that BiSeNet sees"}
_HOW_MANY = "At the clip's size: one mask, or one for each frame."


class PoseExtract(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "PoseExtract",
            "Shows who is in the clip, and follows one of them with a 3D mesh.",
            [
                ClipWire.Input("clip", tooltip="From LoadClip."),
                *choice.inputs(),
                setting("encoder", advanced=True),
                io.Combo.Input(
                    "device",
                    ["auto", "cpu"],
                    default="auto",
                    advanced=True,
                    tooltip="Where this and every later step works on pixels. auto is ComfyUI's CUDA card, or the CPU.",
                ),
                setting("finder", advanced=True),
                *(
                    io.Boolean.Input(name, default=False, advanced=True, tooltip=f"Keep real {what}. A studio model.")
                    for name, what in _MASKS.items()
                ),
                io.Mask.Input("add_to_matte", optional=True, tooltip=f"Swap here, whatever was found. {_HOW_MANY}"),
                io.Mask.Input("cut_from_matte", optional=True, tooltip=f"Keep the real pixels here. {_HOW_MANY}"),
                choice.pick_input(),
            ],
            [TrackWire.Output("track", tooltip="The subject's mesh and head pose in each frame.")],
        )

    @classmethod
    def execute(
        cls,
        clip: "Footage",
        subject: str,
        person: int,
        encoder: str,
        device: str,
        finder: str,
        add_to_matte: Tensor | None = None,
        cut_from_matte: Tensor | None = None,
        person_pick: str = "",
        **masks: bool,
    ) -> io.NodeOutput:
        from aia_core import registry, steps
        from aia_core.output.editor.lineup import describe_lineup

        device = host.device() if device == "auto" else device
        host.share_memory()
        tracker = registry.tracker(encoder, device, finder, [name for name in _MASKS if masks[name]])
        tracked = choice.follow(clip, tracker, subject, person, person_pick)
        for drawn, paint in ((add_to_matte, True), (cut_from_matte, False)):
            tracked = tracked if drawn is None else steps.mask(tracked, wires.masks(drawn), paint=paint)
        return views.showing(tracked, people=describe_lineup(clip.clip, tracked.track.people, tracked.track.person))

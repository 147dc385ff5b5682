"""PoseExtract."""

from pathlib import Path
from typing import TYPE_CHECKING

from comfy_api.latest import io

from aia_core.settings import CHOICES

from . import files, host, views
from .schema import ClipWire, Node, TrackWire, schema, setting

if TYPE_CHECKING:
    from aia_core.gate import Footage


class PoseExtract(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "PoseExtract",
            "Shows who is in the clip, and follows one of them with a 3D mesh.",
            [
                ClipWire.Input("clip", tooltip="From LoadClip."),
                setting(
                    "subject",
                    default=CHOICES["subject"][0],
                    tooltip="Whose face is replaced: the one most in view, or the one who first appears left or right.",
                ),
                io.Int.Input(
                    "person",
                    default=0,
                    min=0,
                    max=99,
                    tooltip="One of the numbered faces below; click a face to set it. 0 leaves the choice to subject.",
                ),
                setting("encoder", advanced=True),
                io.Combo.Input(
                    "device",
                    ["auto", "cpu"],
                    default="auto",
                    advanced=True,
                    tooltip="Where this and every later step works on pixels. auto is ComfyUI's own device.",
                ),
            ],
            [TrackWire.Output("track", tooltip="The subject's mesh and head pose in each frame.")],
        )

    @classmethod
    def execute(cls, clip: "Footage", subject: str, person: int, encoder: str, device: str) -> io.NodeOutput:
        from aia_core import catalogue, steps
        from aia_core.edits import lineup
        from aia_core.output.views import describe_lineup

        progress, device = host.progress(), host.device() if device == "auto" else device
        people = lineup.people_in(clip.clip, catalogue.encoder(encoder, device), progress)
        with files.scratch() as folder:
            wanted = lineup.photo_of(people, person, Path(folder)) if person else subject
            tracked = steps.track(clip, catalogue.tracker(encoder, device), wanted, progress)
        return views.showing(tracked, people=describe_lineup(people, tracked.track))

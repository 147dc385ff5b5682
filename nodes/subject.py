"""Choosing the subject in a node: the widgets, and the numbered faces that the editor shows when it must ask."""

from typing import TYPE_CHECKING

from comfy_api.latest import io

from aia_core.settings import CHOICES

from . import host
from .schema import setting

if TYPE_CHECKING:
    from aia_core.gate import Footage
    from aia_core.steps import Tracked
    from aia_core.types.engines import Tracker


def inputs() -> list[io.Input]:
    return [
        setting(
            "subject",
            default=CHOICES["subject"][0],
            tooltip="Whose face is replaced: the one most in view, or the one who first appears left or right. "
            "auto stops and asks if several people are of like size.",
        ),
        io.Int.Input(
            "person",
            default=0,
            min=0,
            max=99,
            tooltip="One of the numbered faces below; click a face to set it. 0 leaves the choice to subject.",
        ),
    ]


def pick_input() -> io.Input:
    tooltip = "The file and the face that person stands for. The editor fills it in."
    return io.String.Input("person_pick", default="", optional=True, advanced=True, tooltip=tooltip)


def follow(clip: "Footage", tracker: "Tracker", subject: str, person: int, person_pick: str) -> "Tracked":
    from aia_core import steps
    from aia_core.edits import lineup
    from aia_core.output.editor.lineup import describe_lineup
    from aia_core.types.subject import SubjectNeededError

    try:
        wanted = lineup.picked(clip.clip, person, person_pick) if person else subject
        return steps.track(clip, tracker, wanted, host.progress())
    except lineup.StalePickError:
        host.tell_editor("aia.pick")
        raise
    except SubjectNeededError as question:
        people, note = describe_lineup(clip.clip, question.people), "Click the person whose consent you have."
        host.tell_editor("aia.view", view={"kind": "people", "people": people, "note": note})
        raise

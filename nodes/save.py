"""SaveMint, and what MintPair shares with it."""

import json
from typing import TYPE_CHECKING, Any

from comfy_api.latest import io

from aia_core.settings import DEFAULTS, HELP_LABEL, HELP_LAYERS, HELP_REVIEW

from . import host, outputs, views
from .schema import Node, mint_input, others_input, schema, setting

if TYPE_CHECKING:
    from aia_core.types.mint import Mint

_FOLDER = "Inside ComfyUI's output folder. A number is added to it, and forms such as %date:yyyy-MM-dd% are filled in."


class Saver(Node):
    """A node that writes a mint folder."""

    @classmethod
    def validate_inputs(cls, folder: str | None) -> bool | str:
        return outputs.refusal(folder)

    @classmethod
    def fingerprint_inputs(cls, folder: str | None, **others: Any) -> int:
        return outputs.losses(folder)


def folder_input() -> io.Input:
    return io.String.Input("folder", default="aia/mint", tooltip=_FOLDER)


def saving_inputs(**options: Any) -> list[io.Input]:
    """The other inputs that `saved` takes."""
    return [
        setting("format", **options),
        io.Boolean.Input("label", default=DEFAULTS.label, tooltip=HELP_LABEL, **options),
        io.Boolean.Input("layers", default=False, optional=True, tooltip=HELP_LAYERS, **options),
        io.Boolean.Input("review", default=False, optional=True, tooltip=HELP_REVIEW, **options),
    ]


def certificate_output() -> io.Output:
    return io.String.Output("certificate", tooltip="The certificate, as JSON.")


def saved(mint: "Mint", folder: str, format: str, **choices: bool) -> tuple[str, dict[str, Any]]:
    """Save the mint. Gives its certificate as text, and what the editor is to show."""
    from aia_core.output.delivery import notes_on
    from aia_core.output.editor.timeline import certified
    from aia_core.output.review import REVIEW
    from aia_core.output.save import save

    target = outputs.next_folder(folder, mint.track.size)
    certificate = save(mint, target, format, host.progress(), **choices)
    playable = ["swap.mp4"] if certificate["settings"]["format"] == "mp4" else []  # Browsers play no other.
    names = ["report.png", "certificate.json", *playable, REVIEW]
    links = outputs.remember(folder, [target / name for name in names if (target / name).exists()])
    view = views.view(mint, **certified(mint, certificate), kind="saved", files=links, losses=notes_on(certificate))
    ui: dict[str, Any] = {"aia": [view]}
    if links[2:]:
        ui |= {"images": links[2:], "animated": [True]}
    return json.dumps(certificate), ui


class SaveMint(Saver):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "SaveMint",
            "Writes the video, its matte, a report and the certificate into a new folder.",
            [mint_input(), folder_input(), *saving_inputs(), others_input()],
            [certificate_output()],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, mint: "Mint", others: "tuple[Mint, ...]" = (), **saving: Any) -> io.NodeOutput:
        from aia_core.edits.people import joined

        certificate, ui = saved(joined(mint, others), **saving)
        return io.NodeOutput(certificate, ui=ui)

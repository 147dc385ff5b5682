"""SaveMint."""

import json
from typing import TYPE_CHECKING, Any

from comfy_api.latest import io

from aia_core.settings import DEFAULTS, HELP_LABEL

from . import files, host
from .schema import Node, mint_input, schema, setting

if TYPE_CHECKING:
    from aia_core.types.mint import Mint


class SaveMint(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "SaveMint",
            "Writes the video, its matte, a report and the certificate into a new folder.",
            [
                mint_input(),
                io.String.Input(
                    "folder", default="aia/mint", tooltip="Inside ComfyUI's output folder. A number is added to it."
                ),
                setting("format"),
                io.Boolean.Input("label", default=DEFAULTS.label, tooltip=HELP_LABEL),
            ],
            [io.String.Output("certificate", tooltip="The certificate, as JSON.")],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, mint: "Mint", folder: str, format: str, label: bool) -> io.NodeOutput:
        from aia_core.output.folder import next_free
        from aia_core.output.save import save

        target = next_free(files.output_stem(folder))
        certificate = save(mint, target, format, host.progress(), label=label)
        view = {"kind": "saved", "verdict": certificate["verdict"], "reasons": certificate["reasons"]}
        ui: dict[str, Any] = {"aia": [view]}
        if target.exists():
            view["files"] = [files.in_output(target / name) for name in ("report.png", "certificate.json")]
            if format == "mp4":  # The one format that browsers play.
                ui |= {"images": [files.in_output(target / "swap.mp4")], "animated": [True]}
        return io.NodeOutput(json.dumps(certificate), ui=ui)

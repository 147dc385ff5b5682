"""HeadSwapAHS: the whole head, in one picture."""

import datetime
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from comfy import model_management
from comfy_api.latest import io
from torch import Tensor

from aia_core.errors import AIAError
from aia_core.runtime.fetch import sha256_of
from aia_core.settings import HELP_HEAD, HELP_LABEL, HELP_POSE, HeadSettings

from . import consent, files, host, outputs, wires
from .schema import IdentityWire, Node, schema, setting

if TYPE_CHECKING:
    from aia_core.types.identity import Identity

_MODES = ["draft", "refine"]
_SAVE_AS = "Saves a signed PNG inside ComfyUI's output folder, with a number added. Leave it empty to save nothing."
_SAMPLER = ("resolution", "steps", "cfg", "strength", "parser", "seed")


class HeadSwapAHS(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        either = " An IMAGE, or a photo from LoadIdentity, which brings its own consent."
        return schema(
            "HeadSwapAHS",
            "Puts a whole head, hair and all, on the body in another picture.",
            [
                io.MultiType.Input("head", [io.Image, IdentityWire], tooltip="The new head." + either),
                io.MultiType.Input("body", [io.Image, IdentityWire], tooltip="The picture to change." + either),
                io.Combo.Input("model", [*_MODES, *files.checkpoints()], default=_MODES[0], tooltip=HELP_HEAD["model"]),
                *consent.inputs("everyone who arrives as an IMAGE"),
                *(
                    setting(name, default=getattr(HeadSettings, name), tooltip=HELP_HEAD[name], advanced=True)
                    for name in _SAMPLER
                ),
                io.Boolean.Input("label", default=False, tooltip=HELP_LABEL, advanced=True),
                io.Image.Input("pose", optional=True, tooltip=HELP_POSE),
                io.String.Input("save_as", default="aia/head", optional=True, tooltip=_SAVE_AS),
            ],
            [
                io.Image.Output("image", tooltip="The body with the new head, watermarked."),
                io.Mask.Output("mask", tooltip="1 where the picture may differ from the body."),
                io.Image.Output("normal", tooltip="The new head's normal map, in the body map."),
            ],
            is_output_node=True,
        )

    @classmethod
    def validate_inputs(cls, save_as: str | None = "") -> bool | str:
        return outputs.refusal(save_as or None)

    @classmethod
    def fingerprint_inputs(cls, model: str | None = None, save_as: str | None = "", **others: Any) -> str:
        # The date, so that a cached picture does not outlive a consent. A run that goes on rewrites its checkpoint.
        trained = files.checkpoints().get(model or "")
        return f"{datetime.date.today()} {trained and trained.stat().st_mtime_ns} {outputs.losses(save_as)}"

    @classmethod
    def execute(
        cls,
        head: "Tensor | Identity",
        body: "Tensor | Identity",
        model: str,
        label: bool,
        pose: Tensor | None = None,
        save_as: str = "",
        **given: Any,
    ) -> io.NodeOutput:
        from aia_core import headswap

        sampler = {name: given.pop(name) for name in _SAMPLER}
        chosen = HeadSettings(
            model if model in _MODES else str(files.checkpoint(model)), device=host.device(), **sampler
        )
        people = _admitted({"head": head, "body": body}, given)
        if model != "draft":
            model_management.unload_all_models()  # Two SDXL UNets need the room.
        drawn = None if pose is None else wires.picture(pose, "pose")
        swapped = headswap.swap(people["head"], people["body"], chosen, pose=drawn, progress=host.progress())
        target = outputs.next_picture(save_as, swapped.rgb.shape[1::-1]) if save_as else None
        marked = swapped.save(target, label=label) if target else swapped.marked(label=label)
        notes = [f"Saved as {target.name}.", *swapped.notes] if target else swapped.notes
        saved = outputs.remember(save_as, [target] if target else [])
        pictures = (wires.tensor(picture)[None] for picture in (*marked, swapped.normal))
        view = {"kind": "note", "note": "\n".join(notes), "files": saved}
        return io.NodeOutput(*pictures, ui={"aia": [view], "images": saved})


def _admitted(people: "dict[str, Any]", widgets: dict[str, str]) -> "dict[str, Identity]":
    """Each IMAGE goes through the gate. The node's consent is bound to all of them together."""
    from aia_core import gate
    from aia_core.edits.incoming import write_photo

    with files.scratch() as folder:
        paths = {
            name: write_photo(Path(folder), wires.picture(value, name)).rename(Path(folder, f"{name}.png"))
            for name, value in people.items()
            if isinstance(value, Tensor)
        }
        if not paths:
            return people
        together = hashlib.sha256("".join(map(sha256_of, paths.values())).encode()).hexdigest()
        statement = consent.stated(f"the {' and the '.join(paths)}", together, **widgets)
        admitted = dict(people)
        for name, path in paths.items():
            try:
                admitted[name] = gate.load_identity([path], statement)
            except AIAError as error:  # The user knows the picture by its input, and has never seen this file.
                raise type(error)(str(error).replace(str(path), f"the {name}")) from None
        return admitted

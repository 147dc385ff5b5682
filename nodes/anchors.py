"""IFSAnchor and SetAnchor: the two ways to make an anchor."""

from typing import TYPE_CHECKING

from comfy_api.latest import io
from torch import Tensor

from aia_core.settings import DEFAULTS, Settings

from . import files, host, requirements, views, wires
from .schema import Node, mint_input, mint_output, pair_inputs, schema, setting

if TYPE_CHECKING:
    from aia_core.steps import Tracked
    from aia_core.types.identity import Identity
    from aia_core.types.mint import Mint


class IFSAnchor(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "IFSAnchor",
            "Starts a mint: swaps the first and last frame of each segment.",
            [
                *pair_inputs(),
                setting("swapper"),
                setting("window", advanced=True),
                setting("seed", advanced=True),
                setting("fit_against", default=DEFAULTS.fit_against[0], optional=True, advanced=True),
            ],
            [mint_output()],
        )

    @classmethod
    def execute(
        cls,
        track: "Tracked",
        identity: "Identity",
        swapper: str,
        window: int,
        seed: int,
        fit_against: str = DEFAULTS.fit_against[0],
    ) -> io.NodeOutput:
        from aia_core import registry, steps
        from aia_core.masks.photo_check import check_photos

        requirements.provide()
        engine = registry.swapper(swapper, track.track.device, Settings(fit_against=(fit_against,)))
        check_photos(identity, engine)
        return views.showing(steps.anchor(track, identity, engine, window, seed, host.progress()))


class SetAnchor(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "SetAnchor",
            "Uses a picture as the anchor at one frame. Without a picture, it hands out that frame to paint on.",
            [
                mint_input(),
                io.Int.Input("frame", default=0, min=0, max=10**6, tooltip="The frame, from 0 at the trim's start."),
                io.Boolean.Input(
                    "carry",
                    default=False,
                    tooltip="Make every other anchor from this picture too, so that it carries the whole clip.",
                ),
                io.Image.Input("image", optional=True, tooltip="The whole frame, with the new face on it."),
            ],
            [
                mint_output(),
                io.Image.Output("real", tooltip="The real frame, to paint on or to give to another model."),
                io.Image.Output("draft", tooltip="The frame as the swapper makes it, to touch up."),
            ],
        )

    @classmethod
    def execute(cls, mint: "Mint", frame: int, carry: bool, image: Tensor | None = None) -> io.NodeOutput:
        from aia_core.edits.painted import set_anchor
        from aia_core.output.editor.views import to_paint_on, write_to_paint_on

        real, draft = to_paint_on(mint, frame)
        if image is not None:
            picture = wires.picture(image, "image")
            mint = set_anchor(mint, frame, picture, carry=carry, progress=host.progress())
        outputs = wires.tensor(real)[None], wires.tensor(draft)[None]
        # Painter draws over the `images` that the node before it has sent to the editor.
        paths = wires.with_scratch(lambda folder: write_to_paint_on(folder, real, draft), lambda _: outputs[1])
        ui = {"aia": [views.view(mint, focus=frame)], "images": [files.address(path, "temp") for path in paths]}
        return io.NodeOutput(mint, *outputs, ui=ui)

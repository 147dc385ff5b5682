"""MintFromFrames and MintToFrames: between a mint and the rest of ComfyUI."""

from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from comfy.model_management import get_free_memory
from comfy_api.latest import InputImpl, io
from torch import Tensor

from aia_core.errors import InputError

from . import files, host, views, wires
from .schema import Node, mint_input, mint_output, pair_inputs, schema, setting

if TYPE_CHECKING:
    from aia_core.steps import Tracked
    from aia_core.types.identity import Identity
    from aia_core.types.mint import Mint

_BYTES_A_PIXEL = 16  # Three colours and a mask, as float32.


class MintFromFrames(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "MintFromFrames",
            "Turns another tool's swap of the clip into a mint, to be repaired and scored.",
            [
                *pair_inputs(),
                io.Video.Input("video", optional=True, tooltip="The swap, frame for frame with the clip."),
                io.Image.Input("images", optional=True, tooltip="The swap as a batch, in place of the video."),
                setting("seed", advanced=True),
            ],
            [mint_output()],
        )

    @classmethod
    def execute(
        cls, track: "Tracked", identity: "Identity", seed: int, video: Any = None, images: Tensor | None = None
    ) -> io.NodeOutput:
        from aia_core.edits.imported import mint_from_frames
        from aia_core.edits.incoming import trimmed
        from aia_core.media.clip import open_clip

        progress, rate = host.progress(), float(track.track.clip.facts.rate)
        with files.scratch() as folder:
            path, within = wires.video_file(video, images, rate, Path(folder), progress)
            swap = open_clip(path, *trimmed(within))
            return views.showing(mint_from_frames(track, identity, swap, seed, progress))


class MintToFrames(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "MintToFrames",
            "Gives the mint to the rest of ComfyUI, watermarked and uncertified.",
            [mint_input()],
            [
                io.Image.Output("images", tooltip="Every frame, with the new face."),
                io.Mask.Output("matte", tooltip="1 where a frame may differ from the clip."),
                io.Video.Output("video", tooltip="The same frames with the clip's timing and sound."),
            ],
        )

    @classmethod
    def execute(cls, mint: "Mint") -> io.NodeOutput:
        from aia_core.output import preview

        progress, (width, height), length = host.progress(), mint.track.size, mint.track.length
        if (needed := length * height * width * _BYTES_A_PIXEL) > get_free_memory(torch.device("cpu")):
            raise InputError(f"{length} frames as an IMAGE need {needed / 2**30:.1f} GiB; trim them, or use SaveMint")
        # On Linux NumPy asks for large pages, and torch does not, so filling these takes fewer page faults.
        images, matte = (torch.from_numpy(np.empty((length, height, width, *rest), np.float32)) for rest in ([3], []))
        for frame, (rgb, alpha) in enumerate(preview.frames(mint, progress)):
            wires.tensor(rgb, into=images[frame])
            wires.tensor(alpha, into=matte[frame])
        with files.scratch() as folder:  # Held in memory, because nothing tells when other nodes are done with a file.
            video = InputImpl.VideoFromFile(BytesIO(preview.write_video(mint, Path(folder), progress).read_bytes()))
        return io.NodeOutput(images, matte, video, ui={"aia": [views.view(mint)]})

"""The `inswapper` and `hyperswap` swappers: networks that redraw an aligned face, given ArcFace's embedding of B."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from aia_core.encoders.studio import arcface
from aia_core.geometry.align import SWAPPER_TEMPLATE, five_point_box, paste_back
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.blob import blob
from aia_core.ops.convert import from_floats, to_bytes
from aia_core.render.composite import composite
from aia_core.render.context import render_context
from aia_core.render.performance import identity_offsets
from aia_core.runtime import assets
from aia_core.runtime.libraries import require
from aia_core.runtime.sessions import Net, net
from aia_core.types.encoder import Encoder
from aia_core.types.engines import Swapper
from aia_core.types.identity import Identity
from aia_core.types.patch import Patch, interleaved
from aia_core.types.track import Track

_LARGEST_CROP = 1024


@dataclass(frozen=True, eq=False)
class StudioSwapper(Swapper):
    """
    Attributes:
        size: The side of the network's input.
        black: The level of black in its input and output. White is 1.
        projection: (512, 512), from ArcFace's embedding to the network's own, if they differ.
    """

    net: Net
    arcface: Encoder
    size: int
    black: float
    projection: Floats | None = None
    name: str = "inswapper"

    @property
    def models(self) -> tuple[assets.Asset, ...]:
        return (self.net.asset, *self.arcface.models)

    @property
    def drivers(self) -> tuple[str, ...]:
        return (self.arcface.name,)

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch:
        # These networks keep the outline that they are shown, so they are shown the frame with B's.
        context, box = (
            render_context(track, [frame], [identity_offsets(track, identity)]),
            track.observations[frame].box,
        )
        square = five_point_box(context.meshes[0], SWAPPER_TEMPLATE)
        boost = min(math.ceil(square.side / self.size), _LARGEST_CROP // self.size)
        local = replace(square, x=square.x - box.x, y=square.y - box.y)
        crop = local.cut(interleaved(to_bytes(context.under[0])), boost * self.size, cv2.BORDER_REPLICATE)
        drawn = from_floats(self.redraw(crop, identity.embedding(self.arcface)), track.device)
        return composite(context, paste_back(drawn[None], square, box))[0]

    def redraw(self, crop: Bytes, embedding: Floats) -> Floats:
        """An aligned (S, S, 3) face as (3, S, S) in 0..1, where S is a multiple of `size`.

        Pixel boost: a larger crop goes through as interleaved small ones, each of which shows the whole face.
        """
        boost, spread = len(crop) // self.size, 255 / (1 - self.black)
        small = [crop[row::boost, column::boost] for row in range(boost) for column in range(boost)]
        source = embedding if self.projection is None else embedding @ self.projection
        source = np.tile(source / np.linalg.norm(source), (len(small), 1))
        drawn = self.net(target=blob(small, -self.black * spread, spread), source=source)[0]
        woven = drawn.reshape(boost, boost, 3, self.size, self.size).transpose(2, 3, 0, 4, 1)
        return np.asarray(((woven.reshape(3, *crop.shape[:2]) - self.black) / (1 - self.black)).clip(0, 1))


def inswapper(device: str) -> StudioSwapper:
    """Its projection is the last initializer in its file."""
    require("inswapper", "onnxruntime", "onnx")
    import onnx

    encoder, network = arcface(device), net(assets.INSWAPPER, device)
    projection = onnx.numpy_helper.to_array(onnx.load(network.file).graph.initializer[-1])
    return StudioSwapper(network, encoder, 128, 0.0, projection.astype(np.float32))


def hyperswap(device: str) -> StudioSwapper:
    return StudioSwapper(net(assets.HYPERSWAP, device), arcface(device), 256, -1.0, name="hyperswap")

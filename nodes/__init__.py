"""The ComfyUI nodes: thin adapters over `aia_core`.

They import the core's working modules only when they run, so that ComfyUI starts as fast as it does without them.
"""

from comfy_api.latest import ComfyExtension

from . import files, routes
from .anchors import IFSAnchor, SetAnchor
from .frames import MintFromFrames, MintToFrames
from .head import HeadSwapAHS
from .loaders import LoadClip, LoadIdentity
from .pair import AddPerson, MintPair
from .pose import PoseExtract
from .referees import AIALoop, IdentityScore, SpectralGate
from .save import SaveMint
from .schema import Node
from .texture import BandSplitTransfer, ReGrain
from .wan import WanAnchoredSynth
from .warp import WarpAnchoredSynth

NODES: list[type[Node]] = [
    LoadClip,
    LoadIdentity,
    MintPair,
    AddPerson,
    PoseExtract,
    IFSAnchor,
    SetAnchor,
    WarpAnchoredSynth,
    WanAnchoredSynth,
    BandSplitTransfer,
    ReGrain,
    IdentityScore,
    SpectralGate,
    AIALoop,
    SaveMint,
    MintFromFrames,
    MintToFrames,
    HeadSwapAHS,
]


class Extension(ComfyExtension):  # type: ignore[misc]
    async def on_load(self) -> None:
        files.share_model_folders()
        routes.register()

    async def get_node_list(self) -> list[type[Node]]:
        return NODES

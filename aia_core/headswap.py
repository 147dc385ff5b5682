"""Swap the whole head in a picture. The node and `aia headswap` only call these."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from torch import Tensor

from aia_core import gate, registry
from aia_core.errors import InputError
from aia_core.head.ahs.assemble import loaded
from aia_core.head.ahs.sampling import Painter, two_stages
from aia_core.head.backdrop import remove_head
from aia_core.head.canvas import head_and_neck
from aia_core.head.crop import HeadCrop, crop_head
from aia_core.head.cutout import cut_out
from aia_core.head.draft import draft, warnings
from aia_core.head.geometry import body_map, normal_map, reposed
from aia_core.head.matting import grown
from aia_core.head.parts import parser_for, parts_of
from aia_core.media.photo import read_photo
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import to_bytes
from aia_core.output import still
from aia_core.provenance import screen
from aia_core.provenance.consent import Consent, Statement
from aia_core.runtime.cache import keep_caches_for
from aia_core.runtime.progress import Progress, silent
from aia_core.settings import HeadSettings
from aia_core.types.identity import Identity

if TYPE_CHECKING:
    from aia_core.head.ahs.model import AHS

_DOING = {
    "draft": "Draft: the photo's own head was moved and relit, with no diffusion model.",
    "refine": "No AHS checkpoint: the public SDXL, IP-Adapter and PhotoMaker weights refined the draft.",
}
_FEATHER = 0.03  # Face heights, inside the model's mask.


@dataclass(frozen=True)
class Swapped:
    """Not yet marked: it leaves through `marked` or `save`. The pictures are the size of the target.

    Attributes:
        matte: (H, W). Where it is 0, `rgb` is the target.
        notes: What made the picture, then any warnings.
    """

    rgb: Bytes
    matte: Bytes
    normal: Bytes
    mesh: Floats
    consents: tuple[Consent, ...]
    notes: tuple[str, ...]

    def marked(self, *, label: bool = False) -> tuple[Bytes, Bytes]:
        return still.marked_still(self.rgb, self.matte, self.mesh, self.consents, label=label)

    def save(self, path: Path, *, label: bool = False) -> tuple[Bytes, Bytes]:
        """Returns what `marked` would."""
        return still.save_still(path, self.rgb, self.matte, self.mesh, self.consents, label=label)


def swap_files(
    head: Path,
    body: Path,
    output: Path,
    head_consent: Statement,
    body_consent: Statement,
    chosen: HeadSettings,
    *,
    pose: Path | None = None,
    matte: Path | None = None,
    label: bool = False,
    progress: Progress = silent,
) -> tuple[str, ...]:
    """Write the marked and signed picture and any matte, and return the notes on it."""
    still.check_still(output)
    if matte:
        still.check_matte(matte, output)
    people = gate.load_identity([head], head_consent), gate.load_identity([body], body_consent)
    swapped = swap(*people, chosen, pose=read_photo(pose) if pose else None, progress=progress)
    _, changed = swapped.save(output, label=label)
    if matte:
        still.save_matte(matte, changed, output)
    return swapped.notes


def swap(
    head: Identity, body: Identity, chosen: HeadSettings, *, pose: Bytes | None = None, progress: Progress = silent
) -> Swapped:
    """The first photo of `body` with the head from that of `head`. `pose` stands in for our own body map."""
    device = registry.usable(chosen.device)
    source, target = (crop_head(person.portraits[0], device) for person in (head, body))
    keep_caches_for(target)
    if pose is not None:
        screen.check_picture(pose, "the pose picture")
    if pose is not None and pose.shape != target.photo.shape:
        sizes = (f"{picture.shape[1]}×{picture.shape[0]}" for picture in (pose, target.photo))
        raise InputError("the pose picture is {}, but the body is {}; they must line up".format(*sizes))
    parser = parser_for(chosen.parser, device)
    parts, cutout = parts_of(target, parser), cut_out(source, parts_of(source, parser))
    mesh = reposed(source.mesh, target.mesh)
    normal = normal_map(target, mesh, body_map(parts) if pose is None else target.view(pose))
    notes = [_DOING.get(chosen.model, f"Drawn by the AHS checkpoint {Path(chosen.model).name}, in two stages.")]

    def find(picture: Tensor) -> Tensor:
        seen = HeadCrop(to_bytes(picture)[0].transpose(1, 2, 0), mesh, device, whole=True)
        return head_and_neck(parts_of(seen, parser), target.size)

    if chosen.model in _DOING:
        drafted = draft(cutout.facing(mesh), target, remove_head(target, parts, chosen.seed), mesh)
        rgb, matte = drafted.rgb, drafted.matte
        notes += warnings(source, drafted)
    if chosen.model != "draft":
        with _on(device, None if chosen.model == "refine" else Path(chosen.model)) as model:
            painter = Painter(model, cutout, normal, chosen, progress)
            if chosen.model == "refine":  # The draft has done the first stage's work: it shows where the hair goes.
                rgb = painter.paint(rgb, matte.ceil(), chosen.strength, "Refining the draft")
            else:
                rgb, mask = two_stages(painter, target.rgb, head_and_neck(parts, target.size), target.size, find)
                matte = mask * grown(mask, -_FEATHER * target.size, _FEATHER * target.size)
    picture, alpha = target.pasted(rgb, matte)
    if chosen.model != "draft":  # A model may draw what neither picture showed.
        screen.check_picture(picture, "the picture that the model drew")
    whole_normal = (
        target.spread(normal) if pose is None else target.pasted(normal, matte.new_ones(matte.shape), pose)[0]
    )
    consents = (head.consents[0], body.consents[0])
    return Swapped(picture, alpha, whole_normal, target.in_photo(mesh), consents, tuple(notes))


@contextmanager
def _on(device: str, checkpoint: Path | None) -> Iterator["AHS"]:
    """The model holds the device only while it draws: a host has other models to load."""
    model = loaded(checkpoint, device)
    try:
        yield model.to(device)
    finally:
        model.to("cpu")

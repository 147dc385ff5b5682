"""Head, hair and neck masks: from the person's outline, the mesh and colour, or from the parser."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.align import paste_back
from aia_core.geometry.box import Box
from aia_core.geometry.landmarks import OVAL
from aia_core.geometry.mesh import face_centre
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.head.crop import HeadCrop
from aia_core.head.matting import alpha_of, distance_to, grown, joined_to, soft
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.blob import IMAGENET, blob
from aia_core.ops.convert import from_floats, to_bytes
from aia_core.ops.filters import resize, smoothstep, weighted_blur
from aia_core.ops.spectrum import masked_mean
from aia_core.runtime import assets
from aia_core.runtime.assets import PERSON
from aia_core.runtime.fetch import locate
from aia_core.runtime.litert import model, normalise_exposure
from aia_core.runtime.sessions import Net, net

NECK = 0.29
"""Half the width of a neck, in face heights."""

_SMALL_FACE = 72  # Pixels: the scale at which colours are sorted.
_PARSED_NECK, _PARSED_BODY = 14, (0, 14, 15, 16)  # BiSeNet's background, neck, necklace and clothes.


@dataclass(frozen=True)
class Parts:
    """Masks over a sitter's view, each (1, 1, H, W) in 0..1.

    Attributes:
        head: The face, ears, hair and whatever is worn on them.
        neck: The bare skin below the head.
    """

    person: Tensor
    head: Tensor
    face: Tensor
    neck: Tensor

    @property
    def hair(self) -> Tensor:
        return self.head * (1 - self.face)


def parts_of(head_crop: HeadCrop, parser: Net | None = None) -> Parts:
    face = head_crop.outline(head_crop.mesh[list(OVAL)])
    if parser:
        person, head, neck = _parsed(head_crop, parser)
    else:
        person = joined_to(face, torch.maximum(_person(head_crop), face))
        head, neck = _sorted_by_colour(head_crop, person, face)
    person = torch.maximum(alpha_of(head_crop.rgb, person, 0.06 * head_crop.size), grown(face, -0.03 * head_crop.size))
    # Stray wisps belong to whichever of the head and the body is nearer.
    body = grown(grown(person * (1 - head), -0.03 * head_crop.size), 0.03 * head_crop.size)
    nearer = smoothstep((distance_to(body) - distance_to(head)) / head_crop.size, -0.012, 0.012)
    head = person * nearer
    return Parts(person, head, face, neck * (1 - head) * person)


def _bytes(head_crop: HeadCrop) -> Bytes:
    return np.ascontiguousarray(to_bytes(head_crop.rgb)[0].transpose(1, 2, 0))


def _back(head_crop: HeadCrop, picture: Floats, square: RotatedBox) -> Tensor:
    return paste_back(from_floats(picture, head_crop.device)[None, None], square, Box(0, 0, *head_crop.shape[::-1]))


def _person(head_crop: HeadCrop) -> Tensor:
    """The mean of several looks, each also mirrored: any one of them drops a lock of hair or takes in a lamp."""
    net, rgb, (height, width) = model(PERSON), _bytes(head_crop), head_crop.shape
    x, _ = face_centre(head_crop.mesh)
    embeddings = []
    for zoom in (1.0, 1.3, 1.7):
        side = zoom * max(height, width)
        square = RotatedBox(float(np.clip(x, width - side / 2, side / 2)), height - side / 2, side)
        crop = normalise_exposure(square.cut(rgb, net.size, cv2.BORDER_REPLICATE))
        seen = net(crop)[0][0, ..., 0] + net(crop[:, ::-1])[0][0, :, ::-1, 0]
        embeddings.append(_back(head_crop, seen / 2, square))
    return torch.stack(embeddings).mean(0)


def _parsed(head_crop: HeadCrop, parser: Net) -> tuple[Tensor, Tensor, Tensor]:
    height, width = head_crop.shape
    square = RotatedBox(width / 2, height / 2, max(height, width))
    classes = parser(blob([square.cut(_bytes(head_crop), 512, cv2.BORDER_REPLICATE)], *IMAGENET))[0][0].argmax(0)
    masks = classes > 0, ~np.isin(classes, _PARSED_BODY), classes == _PARSED_NECK
    person, head, neck = (_back(head_crop, mask.astype(np.float32), square) for mask in masks)
    return person, head, neck


def _unlike(colours: Tensor, sample: Tensor) -> Tensor:
    """(1, 1, H, W): each pixel's distance from the colours under the mask `sample`, but for the rarest of them."""
    pixels, chosen = colours.flatten(2)[0].T, sample.flatten() > 0.5
    if chosen.sum() < 8:
        return torch.full_like(sample, 100)
    known = pixels[chosen][:: 1 + int(chosen.sum()) // 300]
    return torch.cdist(pixels, known).topk(1 + len(known) // 16, largest=False)[0][:, -1].view_as(sample)


def _sorted_by_colour(head_crop: HeadCrop, person: Tensor, face: Tensor) -> tuple[Tensor, Tensor]:
    """The head and the neck. Above the ears' lobes all is head; below them, hair is what hangs on from there."""
    shrink = min(1.0, _SMALL_FACE / head_crop.size)
    size, shape = head_crop.size * shrink, [round(side * shrink) for side in head_crop.shape]
    rgb, person, face, across, below = (resize(t, *shape) for t in (head_crop.rgb, person, face, *head_crop.bearings))
    lab = cv2.cvtColor(rgb[0].permute(1, 2, 0).cpu().numpy(), cv2.COLOR_RGB2Lab) * (0.45, 1, 1)  # Shade matters less.
    colours = from_floats(lab.transpose(2, 0, 1), head_crop.device)[None]
    off_face, inner = distance_to(face) / size, grown(person, -0.025 * size)
    skin = _unlike(colours, (off_face < -0.05) * 1.0)
    throat = inner * (across.abs() < 0.6 * NECK) * (off_face > 0.03) * (below > -0.1) * (below < 0.2)
    skin = torch.minimum(skin, _unlike(colours, throat * (skin < 14)))
    # Hair is known by its mean colour and its streaks: the dark between its strands would match any dark coat.
    mean = weighted_blur(colours, inner, 0.02 * size)
    streaks = weighted_blur((colours - weighted_blur(colours, inner, 1.0))[:, :1].abs(), inner, 0.03 * size)
    crown = inner * (off_face > 0.07) * (below < -0.42)
    hair = _unlike(torch.cat([mean, 3 * streaks], dim=1), crown)

    upper = person * (below < -0.36)
    column = (across.abs() < NECK - 0.04) & (below > -0.3)
    likely = (hair < 8 + 0.5 * streaks) & (hair < skin + 1 + 5 * smoothstep(across.abs(), NECK, NECK + 0.15)) & ~column
    likely = smoothstep(weighted_blur(1.0 * likely, person, 0.025 * size), 0.4, 0.6)
    likely = likely * person * (off_face > 0.05)
    # Far from the face, only a broad piece is hair: a seam or a strap has streaks too.
    likely = likely * torch.maximum(grown(grown(likely, -0.07 * size), 0.09 * size), 1.0 * (below < -0.1))
    locks = _hanging(upper * (off_face > 0.05), likely)
    # Long hair comes out again below a hand or a collar. Only its streaks tell it from cloth of the same colour.
    streaky = grown(likely * (streaks > 0.6 * masked_mean(streaks, crown)), -0.08 * size)
    streaky = streaky * grown(locks * (below > -0.2) * (off_face > 0.15), 0.5 * size)
    locks = grown(grown(torch.maximum(locks, likely * grown(streaky, 0.25 * size)), -0.04 * size), 0.05 * size)
    ears = person * (off_face < 0.14 * smoothstep(below, -0.15, -0.4))
    head = torch.stack([upper, locks, ears, face]).amax(0)
    head = torch.maximum(head, grown(grown(head, 0.06 * size), -0.07 * size) * ~column)
    # What is cut off from the throat is an earring or an odd lock, unless it is large enough to be a shoulder.
    rest = person * (1 - head)
    head = torch.maximum(head, rest * (1 - joined_to(torch.maximum(throat, grown(rest, -0.12 * size)), rest)))

    collar = NECK + 0.08 + 0.3 * below.clamp(0, 0.4)
    cloth = _unlike(colours, inner * (1 - grown(head, 0.04 * size)) * ((across.abs() > collar) | (below > 0.8)))
    bare = torch.maximum(
        smoothstep(skin, 11, 5) * smoothstep(cloth - skin, -1.5, 0.5), throat * smoothstep(skin, 14, 10)
    )
    bare = (
        smoothstep(soft(bare, 0.02 * size), 0.3, 0.6)
        * smoothstep(across.abs() - collar, 0.15, 0.0)
        * smoothstep(below, 1.1, 0.7)
    )
    neck = grown(joined_to(throat, bare * rest), 0.03 * size) * bare
    return smoothstep(resize(soft(head, 0.8), *head_crop.shape), 0.4, 0.6), resize(neck, *head_crop.shape)


def _hanging(top: Tensor, allowed: Tensor) -> Tensor:
    """`top`, and what can be reached from it through `allowed` by going down, at most 45° aslant."""
    reached, open_ = ((mask[0, 0] > 0.5).cpu().numpy() for mask in (top, allowed))
    for row in range(1, len(reached)):
        reached[row] |= open_[row] & (np.convolve(reached[row - 1], np.ones(3), "same") > 0)
    return from_floats(reached, top.device)[None, None]


def parser_for(choice: str, device: str) -> Net | None:
    """BiSeNet, if the `parser` setting asks for it. `auto` never downloads it."""
    return net(assets.BISENET, device) if choice == "on" or (choice == "auto" and locate(assets.BISENET)) else None

"""What in a photo of B would be copied onto the new face, though it is no part of B."""

import weakref
from dataclasses import dataclass

import numpy as np
import torch

from aia_core.errors import InputError
from aia_core.geometry.mesh import face_size
from aia_core.geometry.pose import pose_of
from aia_core.masks import appearance, hands, objects
from aia_core.masks.appearance import Unwrapped
from aia_core.masks.face_region import CPU
from aia_core.masks.objects import Expected
from aia_core.masks.visibility import Crop, glasses_in
from aia_core.ops.filters import smoothstep, weighted_blur
from aia_core.render import uv
from aia_core.runtime.spill import Spilled
from aia_core.types.engines import Swapper
from aia_core.types.identity import Identity
from aia_core.types.portrait import Portrait

_COPYING = ("fit", "mesh")  # The swappers that draw the photo's own pixels. Others take an embedding, or the head.
_COVERED, _BURNT = 0.08, 0.1  # Shares of the middle of the face.
_HARD_SHADOW, _SIDE_LIT = 0.23, 0.6  # Log ratios between the two sides: at shadows' edges, and overall.
_TURNED, _SMALL = 25, 128  # Degrees, and pixels from forehead to chin.


@dataclass(frozen=True)
class Findings:
    """In words: the `faults` that would show on the new face, and `advice` on what would only make it better."""

    faults: tuple[str, ...]
    advice: tuple[str, ...]


_findings = weakref.WeakKeyDictionary[Portrait, Findings]()


def check_photos(identity: Identity, swapper: Swapper) -> None:
    """Refuse a photo whose faults this swapper would copy."""
    for portrait in identity.portraits if swapper.name in _COPYING else ():
        if faults := findings(portrait).faults:
            raise InputError(f"{portrait.name} cannot be used for a face swap: {'; and '.join(faults)}")


def remarks(identity: Identity) -> list[str]:
    """A sentence for each fault and each piece of advice."""
    each = enumerate(map(findings, identity.portraits), start=1)
    return [f"Photo {number}: {words}." for number, found in each for words in (*found.faults, *found.advice)]


def findings(portrait: Portrait) -> Findings:
    if portrait not in _findings:
        _findings[portrait] = _examined(portrait)
    return _findings[portrait]


def _examined(portrait: Portrait) -> Findings:
    _, _, near = next(hands.with_hands([portrait.rgb], {0: portrait.mesh}))
    crop = Crop(Spilled(np.dstack([portrait.rgb, portrait.inside]).transpose(2, 0, 1)), portrait.mesh, near)
    frame = crop.evidence()
    region, unchanged = frame.region, np.zeros_like(frame.visible)
    things = objects.occluders(frame, unchanged, Expected()).kinds[0]
    things = things | hands.outlined(region, near, unchanged) if near else things
    middle, (edges, overall) = region.inset > 0.15, _unevenness(frame.unwrapped)
    spectacled, covered = glasses_in([crop], [frame]) is not None, things[middle].mean() > _COVERED
    burnt = (region.rgb[middle & (region.skin > 0.5), 1] > 248).mean() > _BURNT
    faults = {
        "the person wears glasses, which would be painted onto the skin; use a photo without them": spectacled,
        "a hand, an object or a deep shadow covers part of the face; use a photo that shows all of it": covered,
        "hard shadows lie across the face; use a photo in soft, even light": edges > _HARD_SHADOW,
        "highlights have burnt the skin out to white; use a darker photo, without flash": burnt,
    }
    advice = {
        "one side of the face is in shade; light from the front gives a cleaner face": overall > _SIDE_LIT,
        "the head is turned; a photo from the front shows both cheeks": abs(pose_of(portrait.mesh).angles[0]) > _TURNED,
        f"the face is under {_SMALL} pixels tall; a larger one gives more detail": face_size(portrait.mesh) < _SMALL,
    }
    return Findings(*(tuple(words for words, found in table.items() if found) for table in (faults, advice)))


def _unevenness(seen: Unwrapped) -> tuple[float, float]:
    """How the brightness of one side of the face differs from the other's: in sharp steps, and in all."""
    regions = uv.regions(CPU, appearance.SIZE)
    weight = seen.weight * regions.skin * smoothstep(regions.inset, 0.1, 0.16)
    weight = weight * weight.flip(3) * (torch.linspace(-1, 1, appearance.SIZE) > 0) + 1e-7
    uneven = seen.colour[:, :1] - seen.colour[:, :1].flip(3)
    steps = weighted_blur(uneven, weight, 1.0) - weighted_blur(uneven, weight, 4.0)
    shares = weight / weight.sum()
    return float((steps.square() * shares).sum().sqrt()), float((uneven.abs() * shares).sum())

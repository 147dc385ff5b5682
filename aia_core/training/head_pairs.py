"""Training pairs for AHS: a picture is the target, and its own head, reenacted and relit, is the source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aia_core.head.canvas import head_and_neck, references, squared
from aia_core.head.cutout import Cutout, cut_out
from aia_core.head.geometry import body_map, normal_map
from aia_core.head.parts import parts_of
from aia_core.training import augment
from aia_core.training.pictures import Picture

Versions = Mapping[str, Sequence[Picture]]
"""Another tool's versions of each picture, by its name without the suffix."""


@dataclass(frozen=True)
class HeadPairs:
    """Where a picture has no versions, our own mesh makes them."""

    pictures: Sequence[Picture]
    side: int
    reenacted: Versions = field(default_factory=dict)
    relit: Versions = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.pictures)

    def example(self, index: int, random: np.random.Generator) -> dict[str, Any]:
        """Pictures (3, S, S), masks (1, S, S) and a caption. `region` is the head; `mask` is hidden from S-Net."""
        picture = self.pictures[index]
        head_crop = picture.head_crop()
        parts = parts_of(head_crop)
        views = {
            "target": head_crop.rgb,
            "mask": augment.augmented_mask(head_and_neck(parts, head_crop.size), head_crop.size, random),
            "region": parts.head,
            "normal": normal_map(head_crop, head_crop.mesh, body_map(parts)),
        }
        head, face = references(self._source(picture, cut_out(head_crop, parts), random), self.side)
        words = picture.path.with_suffix(".txt")
        caption = words.read_text(encoding="utf-8", errors="replace").strip() if words.is_file() else ""
        squares = {name: squared(view, self.side)[0] for name, view in views.items()}
        return {**squares, "head": head[0], "face": face[0], "caption": caption}

    def _source(self, picture: Picture, head: Cutout, random: np.random.Generator) -> Cutout:
        reenact, relight = random.random(2) < (augment.REENACTED, augment.RELIT)
        if not reenact:
            return head
        if relight and (theirs := _one_of(self.relit.get(picture.path.stem), random)):
            return theirs
        head = _one_of(self.reenacted.get(picture.path.stem), random) or augment.reenacted(
            head, self.pictures[int(random.integers(len(self)))].mesh, random
        )
        return augment.relit(head, random) if relight else head


def _one_of(versions: Sequence[Picture] | None, random: np.random.Generator) -> Cutout | None:
    if not versions:
        return None
    head_crop = versions[int(random.integers(len(versions)))].head_crop()
    return cut_out(head_crop, parts_of(head_crop))

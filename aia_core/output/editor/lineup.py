"""The line-up as the editor shows it."""

import base64
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from aia_core.edits.lineup import pick_of
from aia_core.geometry.box import box_around
from aia_core.media.clip import Clip
from aia_core.types.subject import FaceLocation

_TILE = 96, 96
_REACH = 0.8  # From a face's centre to the edge of its tile, in face sizes.


def describe_lineup(clip: Clip, people: Sequence[FaceLocation], chosen: int = 0) -> list[dict[str, Any]]:
    """Each person's real face as a data address, whether their number is `chosen`, and the text that picks them."""
    return [
        {"picture": _tile(clip, face), "chosen": number == chosen, "pick": pick_of(clip, number, face)}
        for number, face in enumerate(people, 1)
    ]


def _tile(clip: Clip, face: FaceLocation) -> str:
    (rgb,) = replace(clip, start=face.frame, length=1).frames()
    box, file = box_around((face.x, face.y) + np.array([[-_REACH], [_REACH]]) * face.size), io.BytesIO()
    Image.fromarray(box.cut(rgb)).resize(_TILE).save(file, "jpeg", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"

"""The optional visible label: "AI-generated", white on a dark plate, in the bottom left corner."""

import functools
from collections.abc import Sequence

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from aia_core.media.overlay import Overlay, overlaid_rgb
from aia_core.ops.arrays import Bytes

TEXT = "AI-generated"


def label_over(rgb: Bytes) -> Overlay:
    """The label for (H, W, 3) RGB. It is opaque, so its matte is its whole rectangle."""
    height, width = rgb.shape[:2]
    size = max(12, min(height, width) // 28)
    margin = min(size, height // 4, width // 4) // 4 * 2
    plate = _plate(size)[: height - margin, : width - margin]
    top = (height - margin - len(plate)) // 2 * 2  # Even, as chroma samples are, so that no colour bleeds in.
    return Overlay(margin, top, rgb[top : top + len(plate), margin : margin + plate.shape[1]].copy(), plate)


def label_above(picture: av.VideoFrame, overlays: Sequence[Overlay]) -> Overlay:
    """The label, to be laid after `overlays`, which it may cover."""
    return label_over(overlaid_rgb(picture, overlays))


@functools.lru_cache(maxsize=4)
def _plate(size: int) -> Bytes:
    font = ImageFont.load_default(size)
    width, height = round((font.getlength(TEXT) + size) / 2) * 2, round(size * 0.8) * 2
    plate = Image.new("RGB", (width, height), (24, 24, 24))
    ImageDraw.Draw(plate).text((width / 2, height / 2), TEXT, "white", font, anchor="mm")
    return np.asarray(plate)

"""The layers of a mint folder: the new face with alpha, and a matte for each of its parts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from aia_core.media.formats import Encoding
from aia_core.media.overlay import Overlay, matte_of
from aia_core.media.plate import Plate
from aia_core.media.samples import Samples, as_type, rounded, white_of
from aia_core.media.transfer import LINEAR
from aia_core.media.writer import composited, saved_path, writing_layer, writing_matte
from aia_core.ops.arrays import Bytes, Floats
from aia_core.output.mattes import PARTS

LAYERS = "layers"

_REACH = 0.025  # Of the matte's width.
_MOST_GAIN = 4

WriteLayers = Callable[[Plate, Sequence[Overlay], dict[str, Bytes]], None]


def face_format(format: str) -> str:
    """An MP4 that browsers play holds no alpha."""
    return "prores" if format == "mp4" else format


def face_path(folder: Path, format: str) -> Path:
    return saved_path(folder / LAYERS, "face", face_format(format))


@contextmanager
def writing_layers(folder: Path, encoding: Encoding) -> Iterator[WriteLayers]:
    """Gives a function that adds the next frame, from its plate, its overlays and an (H, W) matte for each part."""
    (folder / LAYERS).mkdir()
    with_alpha = replace(encoding, format=face_format(encoding.format))
    with ExitStack() as stack:
        write_face = stack.enter_context(writing_layer(face_path(folder, encoding.format), with_alpha))
        paths = {name: saved_path(folder / LAYERS, name, encoding.format) for name in PARTS}
        writers = {name: stack.enter_context(writing_matte(path, encoding)) for name, path in paths.items()}

        def write(plate: Plate, overlays: Sequence[Overlay], parts: dict[str, Bytes]) -> None:
            real, swapped = (composited(plate, laid, with_alpha) for laid in ((), overlays))
            write_face(plate, face_layer(real, swapped, matte_of(overlays, plate.picture.width, plate.picture.height)))
            for name, write_part in writers.items():
                write_part(plate, parts[name])

        yield write


def face_layer(real: Samples, swapped: Samples, matte: Bytes) -> Samples:
    """The layer that gives `swapped` when it is laid over `real`, in their own values. It is black where it is clear.

    Its alpha is the matte, or more where no colour from black to white would make the change at that opacity.
    """
    kind, white, inside = real.colour.dtype, white_of(real.colour.dtype), matte > 0
    colour, alpha, least = np.zeros_like(real.colour), np.zeros(matte.shape, kind), np.zeros(matte.shape, np.float32)
    under, wanted = (side.colour[inside].astype(np.float32) / white for side in (real, swapped))
    room = np.where(wanted < under, under, np.inf if real.transfer is LINEAR else 1 - under)
    least[inside] = np.minimum(np.abs(wanted - under) / np.maximum(room, 1e-6), 1).max(1, initial=0)
    opacity = _raised(matte, least)[inside]
    if real.transfer is LINEAR:
        alpha[inside], colour[inside] = opacity, wanted - under * (1 - opacity[:, None])
    else:
        alpha[inside] = np.ceil(opacity * white - 0.01)
        colour[inside] = rounded((under + (wanted - under) * white / alpha[inside][:, None]) * white, kind)
    return replace(real, colour=colour, alpha=alpha)


def _raised(matte: Bytes, least: Floats) -> Floats:
    """The matte, in 0..1 and nowhere below `least`. It rises in a smooth band, not in specks."""
    opacity, (x, y, width, height) = as_type(matte, np.float32), cv2.boundingRect(matte)
    if not width:
        return opacity
    own, needed = (values[y : y + height, x : x + width] for values in (opacity, least))
    side = 2 * max(1, round(np.sqrt(np.count_nonzero(own)) * _REACH)) + 1
    band = cv2.GaussianBlur(cv2.dilate(needed * (needed > own), np.ones((side, side), np.uint8)), None, side / 2)
    own[:] = np.maximum(needed, np.minimum(own * (1 + _MOST_GAIN * band), 1))
    return opacity

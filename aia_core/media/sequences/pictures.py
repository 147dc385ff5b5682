"""A frame in a PNG, TIFF or other ordinary picture, with its depth, alpha and colour profile."""

import io
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps
from PIL.PngImagePlugin import PngImageFile, putchunk

from aia_core.media import NOTICE
from aia_core.media.photo import opened_picture, rgb_profile, to_rgb
from aia_core.media.plate import DEFAULT_RATE, Facts, check_size
from aia_core.media.samples import Samples, samples_from, samples_of

_AFTER_HEADER = 33  # PNG's signature and its first chunk.
_BT2020 = 9


def facts(files: Iterable[Path]) -> Facts:
    """Every header is read, because an optimiser saves each frame with no more depth and alpha than it needs."""
    first, alpha, deep = None, False, False
    for path in files:
        with opened_picture(path) as image:
            check_size(path, *image.size)
            first, alpha, deep = first or path, alpha or image.has_transparency_data, deep or _is_deep(image)
    assert first
    samples = read(first)
    height, width = samples.colour.shape[:2]
    found = Facts(1, width, height, DEFAULT_RATE, "png", 16 if deep else 8, alpha, samples.transfer)
    return replace(found, profile=bool(samples.profile))


def read(path: Path) -> Samples:
    with opened_picture(path) as image:
        # Pillow reads only the upper 8 bits of deep colour.
        if _is_deep(image) and image.format == "PNG":
            (picture,) = av.CodecContext.create("png", "r").decode(av.Packet(path.read_bytes()))
            return _upright(replace(samples_of(picture), profile=rgb_profile(image)), image)
        if _is_deep(image):
            deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            if deep is None:
                raise OSError("its pixels cannot be decoded")
            order = [0, 0, 0] if deep.ndim == 2 else [2, 1, 0, 3][: deep.shape[2]]
            return samples_from(np.atleast_3d(deep)[..., order], profile=rgb_profile(image))
        ImageOps.exif_transpose(image, in_place=True)
        return samples_in(image)


def samples_in(image: Image.Image) -> Samples:
    """An 8-bit picture's own values, where RGB can hold them."""
    if image.has_transparency_data:
        return samples_from(np.array(image.convert("RGBA")), profile=rgb_profile(image))
    return Samples(np.array(image), profile=rgb_profile(image)) if image.mode == "RGB" else Samples(to_rgb(image))


def _is_deep(image: Image.Image) -> bool:
    if isinstance(image, PngImageFile):
        return ";16" in str(image.tile[0][3])
    is_tiff = image.format == "TIFF" and image.mode != "CMYK"
    return is_tiff and np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) == 16


def _upright(samples: Samples, image: Image.Image) -> Samples:
    if "exif" not in image.info:
        return samples
    channels = [Image.fromarray(channel) for channel in cv2.split(samples.interleaved())]
    for channel in channels:
        channel.info["exif"] = image.info["exif"]
        ImageOps.exif_transpose(channel, in_place=True)
    return samples_from(np.dstack([np.asarray(channel) for channel in channels]), samples.transfer, samples.profile)


def write(path: Path, samples: Samples) -> None:
    """As a PNG of 8 or 16 bits."""
    order = cv2.COLOR_RGB2BGR if samples.alpha is None else cv2.COLOR_RGBA2BGRA
    encoded, chunks = cv2.imencode(".png", cv2.cvtColor(samples.interleaved(), order))[1].tobytes(), io.BytesIO()
    putchunk(chunks, b"tEXt", b"Comment\0" + NOTICE.encode())
    if samples.transfer.tag:
        putchunk(chunks, b"cICP", bytes([_BT2020, samples.transfer.tag, 0, 1]))
    elif samples.profile:
        putchunk(chunks, b"iCCP", b"ICC Profile\0\0" + zlib.compress(samples.profile))
    path.write_bytes(encoded[:_AFTER_HEADER] + chunks.getvalue() + encoded[_AFTER_HEADER:])

"""Still pictures, read as people see them: upright, in sRGB, 8 bits."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from aia_core.errors import InputError
from aia_core.ops.arrays import Bytes

MAX_PHOTO_PIXELS = 210_000_000
"""Above the 200 megapixels of the largest phone cameras."""

# Pillow warns from its limit on and refuses from twice that, which would be 179 megapixels.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PHOTO_PIXELS // 2)
pillow_heif.register_heif_opener()


@contextmanager
def opened_picture(path: Path) -> Iterator[Image.Image]:
    """Open a file with Pillow. Whatever goes wrong while it is open becomes an InputError."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path)
        with image:
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(f"{path} is over the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels; scale it down") from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is not a picture that can be read; use PNG, JPEG, HEIC, WebP or TIFF") from None
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, av.FFmpegError, ImageCms.PyCMSError) as error:
        raise InputError(f"{path} is truncated or cannot be read ({error})") from None


def read_photo(path: Path) -> Bytes:
    """The picture, or the first frame of an animation, as (H, W, 3) RGB."""
    with opened_picture(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return to_rgb(image)


def to_rgb(image: Image.Image) -> Bytes:
    """Any Pillow picture as (H, W, 3) sRGB. Transparent areas become mid grey."""
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey instead of scaling it.
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    profile = image.info.get("icc_profile")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA")).convert("RGB")
    if profile:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if source.profile.xcolor_space.strip() == image.mode:
            image = ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode="RGB") or image
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def rgb_profile(image: Image.Image) -> bytes | None:
    """The picture's ICC profile, if it describes RGB."""
    profile = image.info.get("icc_profile")
    return profile if profile and ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile.xcolor_space == "RGB " else None


def in_srgb(rgb: Bytes, profile: bytes | None) -> Bytes:
    if not profile:
        return rgb
    image = Image.fromarray(rgb)
    image.info["icc_profile"] = profile
    return to_rgb(image)

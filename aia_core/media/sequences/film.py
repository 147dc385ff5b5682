"""A frame in an EXR or DPX file, through OpenImageIO."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aia_core.errors import InputError
from aia_core.media import NOTICE
from aia_core.media.plate import DEFAULT_RATE, MAX_SIDE, Facts, check_size
from aia_core.media.samples import Samples, as_type, samples_from
from aia_core.media.timecode import Timecode, frame_rate, unpacked
from aia_core.media.transfer import DISPLAY, LINEAR, LOG, Transfer
from aia_core.runtime.libraries import require

MAGIC = (b"\x76\x2f\x31\x01", b"SDPX", b"XPDS")

_LOGARITHMIC = ("Printing density", "Logarithmic")
_WHOLE_DPX_HEADER = 2048
# Whatever else a header has is dropped: it can name a place or a person.
_KEPT = ("chromaticities", "adoptedNeutral", "whiteLuminance", "colorInteropID", "dpx:Transfer", "dpx:Colorimetric")


def library() -> Any:
    require("EXR or DPX", "OpenImageIO")
    import OpenImageIO

    return OpenImageIO


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with path.open("rb") as raw:
        known = raw.read(4) in MAGIC  # The library would try every other format that it knows.
    file = library().ImageInput.open(str(path)) if known else None
    if file is None:
        raise InputError(f"{path} is not an EXR or DPX file, or is truncated ({library().geterror() or 'no header'})")
    try:
        spec = file.spec()
        check_size(path, spec.full_width, spec.full_height)
        canvas = _canvas(spec)
        if spec.deep or max(canvas.width, canvas.height) > 2 * MAX_SIDE:
            raise InputError(f"{path} holds deep samples, or pixels far outside its frame; export it flat and cropped")
        yield file
    finally:
        file.close()


def _channels(path: Path, spec: Any) -> list[int]:
    """Where red, green, blue and any alpha are. One channel alone is grey."""
    names = list(spec.channelnames)
    if {"R", "G", "B"} <= set(names):
        return [names.index(name) for name in "RGBA" if name in names]
    if len(names) == 1:
        return [0, 0, 0]
    raise InputError(f"{path} has no R, G and B channels, only {', '.join(names[:6])}; export the picture as RGB")


def _transfer(file: Any) -> Transfer:
    if file.format_name() == "openexr":
        return LINEAR
    return LOG if file.spec().getattribute("dpx:Transfer") in _LOGARITHMIC else DISPLAY


def _timing(path: Path, file: Any) -> tuple[Fraction, Timecode | None]:
    spec, rate = file.spec(), DEFAULT_RATE
    if file.format_name() == "dpx":
        with path.open("rb") as raw:
            head = raw.read(8)
        # FFmpeg writes no film or television header, and the library reads pixels in their place.
        if int.from_bytes(head[4:], "big" if head.startswith(b"SDPX") else "little") < _WHOLE_DPX_HEADER:
            return rate, None
    ratio, bits = spec.getattribute("FramesPerSecond"), spec.getattribute("smpte:TimeCode")
    with suppress(InputError):  # Unset fields hold anything.
        rate = frame_rate("{}/{}".format(*ratio) if ratio else str(spec.getattribute("dpx:FrameRate")))
    return rate, unpacked(bits[0]) if bits else None


def facts(path: Path) -> Facts:
    with _opened(path) as file:
        spec, exr = file.spec(), file.format_name() == "openexr"
        channels, (rate, timecode) = _channels(path, spec), _timing(path, file)
        bits = 8 * spec.channelformat(channels[0]).size()
        aspect = spec.get_float_attribute("PixelAspectRatio", 1)
        # They are not passed on, because another pass or view can show the real face.
        others = [f"the channel {name}" for index, name in enumerate(spec.channelnames) if index not in channels]
        return Facts(
            length=1,
            width=spec.full_width,
            height=spec.full_height,
            rate=rate,
            kind="exr" if exr else "dpx",
            depth=bits if exr else spec.get_int_attribute("oiio:BitsPerSample", bits),
            alpha=len(channels) == 4,
            transfer=_transfer(file),
            pixel_aspect=Fraction(aspect).limit_denominator(1000) if 0.1 < aspect < 10 else None,
            timecode=timecode,
            others=(*others, *["every part but the first"] * bool(file.seek_subimage(1, 0))),
        )


def _canvas(spec: Any) -> Any:
    """The frame, with any overscan. An EXR's pixels need not fill its frame, or stop there."""
    return library().union(spec.roi, spec.roi_full)


def _within(canvas: Any, part: Any) -> tuple[slice, slice]:
    left, top = part.xbegin - canvas.xbegin, part.ybegin - canvas.ybegin
    return slice(top, top + part.height), slice(left, left + part.width)


def _pixels(path: Path, file: Any) -> NDArray[Any]:
    """(H, W, 3 or 4) over the canvas."""
    spec = file.spec()
    channels, canvas = _channels(path, spec), _canvas(spec)
    data = file.read_image(0, 0, 0, max(channels) + 1, "float" if file.format_name() == "openexr" else "uint16")
    if data is None:
        raise InputError(f"{path} is truncated or cannot be read ({file.geterror()})")
    pixels = np.zeros((canvas.height, canvas.width, len(channels)), data.dtype)
    pixels[_within(canvas, spec.roi)] = data[..., channels]
    return pixels


def read(path: Path) -> Samples:
    with _opened(path) as file:
        spec = file.spec()
        return samples_from(_pixels(path, file)[_within(_canvas(spec), spec.roi_full)], _transfer(file))


def write(
    path: Path, samples: Samples, depth: int, clip: Facts, timecode: Timecode | None, like: Path | None, overscan: bool
) -> None:
    """`like` is a frame of the same format, whose colour tags and windows are kept, and if wanted its `overscan`."""
    oiio, exr = library(), path.suffix == ".exr"
    pixels = samples.interleaved() if exr else as_type(samples.interleaved(), np.uint16)
    height, width, channels = pixels.shape
    spec = oiio.ImageSpec(width, height, channels, ("half" if depth == 16 else "float") if exr else "uint16")
    if exr:
        spec.attribute("compression", "zip")
        spec.attribute("FramesPerSecond", "rational", (clip.rate.numerator, clip.rate.denominator))
    else:
        spec.attribute("oiio:BitsPerSample", depth)
        spec.attribute("dpx:Transfer", _LOGARITHMIC[0] if samples.transfer is LOG else "ITU-R 709-4")
        spec.attribute("dpx:FrameRate", float(clip.rate))
    spec.attribute("ImageDescription" if exr else "DocumentName", NOTICE)
    spec.attribute("DateTime", "1970:01:01 00:00:00")  # Or the library writes today's, and no two mints are the same.
    spec.attribute("PixelAspectRatio", float(clip.pixel_aspect or 1))
    if timecode:
        spec.attribute("smpte:TimeCode", "timecode", (timecode.packed(), 0))
    if like:
        with _opened(like) as file:
            real = file.spec()
            for attribute in real.extra_attribs:
                if attribute.name in _KEPT:
                    spec.attribute(attribute.name, attribute.type, attribute.value)
            spec.roi = spec.roi_full = real.roi_full
            if overscan and (canvas := _canvas(real)) != real.roi_full:
                whole = _pixels(like, file)
                whole[_within(canvas, real.roi_full)] = pixels
                pixels, spec.roi = whole, canvas
    target = oiio.ImageOutput.create(str(path))
    if not (target.open(str(path), spec) and target.write_image(pixels) and target.close()):
        cause = target.geterror()
        target.close()
        raise OSError(f"{path.name} cannot be written ({cause})")

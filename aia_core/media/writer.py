"""Write a clip again with changes, or a matte or layer for it, in any format. Every file says that it is synthetic."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from aia_core.media.clip import Clip
from aia_core.media.formats import FORMATS, Encoding
from aia_core.media.movie import Codec, movie
from aia_core.media.overlay import Overlay, overlaid
from aia_core.media.plate import Plate
from aia_core.media.samples import Samples, alpha_of, flattened, frame_of, is_yuv, rgb_of, white_of
from aia_core.media.sequences import film, pictures
from aia_core.media.transfer import LINEAR
from aia_core.media.yuv import BT2020, grey_yuv, overlaid_yuv, yuv_from
from aia_core.ops.arrays import Bytes

# At this quality, a slower preset doubles the time to write and read back, for a file about a tenth smaller.
_VISUALLY_LOSSLESS = Codec("libx264", {"qp": "8", "preset": "ultrafast", "tune": "psnr", "x264-params": "subme=1"})
_MATTE = Codec("libx264", {"crf": "11", "preset": "ultrafast"}, threads=2)
_RGB_H264 = Codec("libx264rgb", {"qp": "0", "preset": "ultrafast"})
_DEEP_H264, _IN_DEEP_H264 = _RGB_H264._replace(name="libx264"), ("yuv420p10le", "yuv422p10le", "yuv444p10le")
_FFV1 = Codec("ffv1", {"level": "3", "g": "1"})
_PRORES_HQ, _PRORES_4444 = "3", "4"


def saved_path(folder: Path, stem: str, format: str) -> Path:
    """Where a writer puts its frames: one movie, or a folder of files."""
    container = FORMATS[format].container
    return folder / (f"{stem}.{container}" if container else stem)


def write_png(path: Path, rgb: Bytes) -> None:
    pictures.write(path, Samples(rgb))


def _layout(format: str, picture: av.VideoFrame, alpha: bool = False) -> str:
    if format == "mp4":  # H.264's 4:2:0 cannot hold an odd width or height.
        return "yuv444p" if picture.width % 2 or picture.height % 2 else "yuv420p"
    return "yuva444p10le" if alpha else "yuv422p10le"


@contextmanager
def writing(path: Path, encoding: Encoding) -> Iterator[Callable[[Plate, Sequence[Overlay]], None]]:
    """Gives a function that adds the next frame: a plate of the clip, with overlays on it."""
    if not encoding.container:
        add = _adding_files(path, encoding, overscan=True)
        yield lambda plate, overlays: add(plate, _with_alpha(composited(plate, overlays, encoding), encoding))
        return
    with movie(path, encoding.clip, functools.partial(_codec, encoding.format)) as written:
        yield lambda plate, overlays: written.add(_movie_frame(plate, overlays, encoding), plate.picture)


@contextmanager
def writing_layer(path: Path, encoding: Encoding) -> Iterator[Callable[[Plate, Samples], None]]:
    """Gives a function that adds samples with alpha, as `composited` gives them, at the time or number of a plate."""
    if not encoding.container:
        yield _adding_files(path, encoding, overscan=False)
        return
    with movie(path, encoding.clip, functools.partial(_codec, encoding.format), silent=True) as written:
        yield lambda plate, samples: written.add(_from_rgb(samples, plate, encoding), plate.picture)


@contextmanager
def writing_matte(path: Path, encoding: Encoding) -> Iterator[Callable[[Plate, Bytes], None]]:
    """Gives a function that adds an (H, W) matte. Beside numbered frames of any format, it is PNG files."""
    if not encoding.container:
        file_for = _numbering(path, "png")
        yield lambda plate, matte: write_png(file_for(plate), cv2.merge([matte] * 3))
        return
    format, area = encoding.format, 0

    def write(plate: Plate, matte: Bytes) -> None:
        nonlocal area
        if format == "lossless":
            frame = _rgb_frame(Samples(cv2.merge([matte] * 3)))
        else:
            frame = grey_yuv(matte, _layout(format, plate.picture))
        earlier, area = area, cv2.countNonZero(matte)
        if area < 0.8 * earlier:  # Or a trace of the last shape would linger in the black.
            frame.pict_type = PictureType.I
        written.add(frame, plate.picture)

    def codec(frame: av.VideoFrame) -> Codec:
        # Each thread of an encoder holds frames of its own, and there may be five mattes.
        return _MATTE if format == "mp4" else _codec(format, frame)._replace(threads=1)

    with movie(path, encoding.clip, codec, silent=True) as written:
        yield write


def write_as_seen(path: Path, clip: Clip) -> None:
    """A clip of any depth as RGB H.264 that holds exactly what `Clip.seen` gives."""
    with movie(path, clip, lambda _: _RGB_H264) as written:
        for picture in clip.pictures():
            written.add(_rgb_frame(Samples(clip.seen(picture))), picture)


def composited(plate: Plate, overlays: Sequence[Overlay], encoding: Encoding) -> Samples:
    """The plate with the overlays on it, as RGB in the encoding's transfer function."""
    real = plate.samples() if encoding.format != "mp4" else None
    if real is None or (real.profile and real.colour.dtype == np.uint8 and encoding.format != "png"):
        real = Samples(rgb_of(plate.picture), alpha_of(plate.picture))
    if not (encoding.alpha or encoding.clip.transparent):
        real = replace(real, alpha=None)
    if encoding.depth > 8 and real.colour.dtype == np.uint8:
        real = real.displayed()
    result = overlaid(real, overlays)
    if encoding.transfer is LINEAR:
        return result.linear()
    if result.transfer is not encoding.transfer or (encoding.depth == 8 and encoding.container):
        return result.displayed(np.uint8 if encoding.depth == 8 else np.uint16)
    return result


def _with_alpha(samples: Samples, encoding: Encoding) -> Samples:
    """With an alpha channel if the encoding has one, and otherwise as it looks without."""
    colour = samples.colour
    if encoding.alpha:
        opaque = samples.alpha is None
        return replace(samples, alpha=np.full_like(colour[..., 0], white_of(colour.dtype))) if opaque else samples
    return replace(
        samples, colour=flattened(colour, samples.alpha) if encoding.clip.transparent else colour, alpha=None
    )


def _numbering(folder: Path, suffix: str) -> Callable[[Plate], Path]:
    """Numbered frames keep their names. A video's frames are counted from 0."""
    folder.mkdir()
    counter = itertools.count()
    return lambda plate: folder / f"{plate.file.stem if plate.file else format(next(counter), '06')}.{suffix}"


def _adding_files(folder: Path, encoding: Encoding, overscan: bool) -> Callable[[Plate, Samples], None]:
    clip, file_for, frames = encoding.clip, _numbering(folder, encoding.format), itertools.count()

    def add(plate: Plate, samples: Samples) -> None:
        if encoding.format == "png":
            pictures.write(file_for(plate), samples)
            return
        first = clip.timecode if encoding.timecode else None
        timecode = first and first.after(next(frames), clip.facts.rate)
        like = (plate.file or clip.path) if encoding.format == clip.facts.kind else None
        film.write(file_for(plate), samples, encoding.depth, clip.facts, timecode, like, overscan)

    return add


def _codec(format: str, frame: av.VideoFrame) -> Codec:
    layout, even = frame.format.name, frame.width % 2 == frame.height % 2 == 0
    if format == "prores":
        options = {"profile": _PRORES_4444 if "444" in layout else _PRORES_HQ, "vendor": "apl0"}
        return Codec("prores_aw" if even else "prores_ks", options)  # The quicker encoder takes no odd width.
    if format == "lossless":
        return _RGB_H264 if layout == "rgb24" else _DEEP_H264 if layout in _IN_DEEP_H264 and even else _FFV1
    return _VISUALLY_LOSSLESS


def _movie_frame(plate: Plate, overlays: Sequence[Overlay], encoding: Encoding) -> av.VideoFrame:
    """YUV stays YUV wherever the format allows."""
    real = plate.picture if encoding.format == "mp4" else plate.stored
    if isinstance(real, av.VideoFrame) and is_yuv(real.format) and encoding.alpha == encoding.clip.transparent:
        if encoding.format != "lossless":
            layout = _layout(encoding.format, real, encoding.alpha)
            return overlaid_yuv(real, overlays, layout, limited=encoding.format == "prores")
        if exact := _lossless_layout(real.format.name, encoding):
            return overlaid_yuv(real, overlays, exact, exact=True)
    return _from_rgb(_with_alpha(composited(plate, overlays, encoding), encoding), plate, encoding)


def _lossless_layout(stored: str, encoding: Encoding) -> str | None:
    """The YUV layout that holds the stored one exactly, or None where RGB is written."""
    match = re.fullmatch(r"yuva?(420|422|444)p(\d*).*", stored)
    if not match or not (match[2] or encoding.alpha):
        return None
    bits = match[2] if match[2] in ("", "10") else "16"  # Older decoders know no other depth with alpha.
    return f"yuv{'a' * encoding.alpha}{match[1]}p{bits and bits + 'le'}"


def _from_rgb(samples: Samples, plate: Plate, encoding: Encoding) -> av.VideoFrame:
    alpha, picture = samples.alpha is not None, plate.picture
    if encoding.format != "lossless":
        return yuv_from(samples, _layout(encoding.format, picture, alpha))
    if encoding.depth == 8:
        frame = _rgb_frame(samples, "bgra" if alpha else None)
    else:
        frame = _rgb_frame(samples, "gbrap16le" if alpha else "gbrp16le")
    frame.color_primaries = BT2020 if samples.transfer.tag else picture.color_primaries
    frame.color_trc = samples.transfer.tag or picture.color_trc
    return frame


def _rgb_frame(samples: Samples, layout: str | None = None) -> av.VideoFrame:
    frame = frame_of(samples).reformat(format=layout)
    frame.colorspace, frame.color_range = 0, ColorRange.JPEG
    return frame

"""What a clip can be read from: a video file, an animated WebP, a JPEG, or a folder of numbered frames."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol

import av
import av.filter
import numpy as np
from av.container import InputContainer
from PIL import ImageSequence

from aia_core.errors import InputError
from aia_core.media import PHOTO_SUFFIXES, hdr
from aia_core.media.decoding import decoded_from
from aia_core.media.photo import opened_picture, read_photo, to_rgb
from aia_core.ops.arrays import Bytes
from aia_core.runtime.fetch import digest, sha256_of
from aia_core.runtime.progress import Progress, counted

FOLDER_RATE = 24
"""Frames a second, for a folder of frames, which has no timing of its own."""

MAX_SIDE = 8192

_PROBE = {"max_pixels": str(MAX_SIDE * (MAX_SIDE + 64))}  # Opening a file decodes a frame, padded, whatever its size.
# Windows programs write titles in their own code page. PyAV 19 takes any bytes and has dropped this option, but needs
# Python 3.11.
_ANY_TITLE: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
# Playlists and name patterns are left out: FFmpeg would read files that consent and the hash do not cover.
_CONTAINERS = "mov,matroska,avi,gif,apng,mpegts,mpeg,mxf,dv,flv,asf,ogg,yuv4mpegpipe,ivf,png_pipe"


@dataclass(frozen=True)
class Facts:
    """What is known of a source before it is decoded. The size is as stored, before any rotation."""

    length: int
    width: int
    height: int
    rate: Fraction
    conversion: str | None = None
    pixel_aspect: Fraction | None = None


class Source(Protocol):
    def facts(self, progress: Progress) -> Facts: ...

    def sha256(self, progress: Progress) -> str: ...

    def pictures(self, start: int) -> Iterator[av.VideoFrame]:
        """Upright SDR frames from `start` on, each with its time and duration."""


def source_at(path: Path) -> Source:
    if path.is_dir():
        return FrameFolder(path)
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    with path.open("rb") as file:
        head = file.read(12)
    if not head:
        raise InputError(f"{path} is empty")
    if head[8:] == b"WEBP":  # Not by its name: sites serve it as .gif and .jpg too.
        return WebP(path)
    return Jpeg(path) if head.startswith(b"\xff\xd8\xff") else VideoFile(path)


def _check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{path} is {width}×{height}; the limit is {MAX_SIDE} pixels a side, so scale it down")


def exact(ratio: Any) -> Fraction | None:
    """One of PyAV's ratios, whose type differs between its releases, or None where the file gives none."""
    return Fraction(ratio) if ratio else None


def _timed(rgb: Bytes, pts: int | None, duration: int, time_base: Any) -> av.VideoFrame:
    picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
    picture.pts, picture.duration, picture.time_base = pts, duration, time_base
    return picture


@dataclass(frozen=True)
class VideoFile:
    path: Path

    def container(self) -> InputContainer:
        options = {"format_whitelist": _CONTAINERS}
        return av.open(str(self.path.resolve()), "r", options=_PROBE, container_options=options, **_ANY_TITLE)

    @contextmanager
    def opened(self) -> Iterator[InputContainer]:
        """The container. Whatever FFmpeg objects to while it is open becomes an InputError."""
        try:
            with self.container() as container:
                if not container.streams.video:
                    raise InputError(f"{self.path} has no video in it")
                yield container
        except av.FFmpegError as error:
            raise InputError(f"{self.path} is not a video, or is truncated or damaged ({error.strerror})") from None

    def facts(self, progress: Progress) -> Facts:
        with self.opened() as container:
            stream = container.streams.video[0]
            if stream.codec_context is not None:
                _check_size(self.path, stream.width, stream.height)
            if stream.codec_context is None or stream.format is None:
                raise InputError(f"{self.path} is not a video that can be decoded")
            stored = shown = 0
            end, size = Fraction(0), self.path.stat().st_size
            for packet in container.demux():
                if packet.size and packet.stream is stream:
                    stored += not packet.is_corrupt
                    shown += not packet.is_discard
                    progress("Opening", packet.pos or 0, size)
                if packet.pts is not None:
                    end = max(end, (packet.pts + (packet.duration or 0)) * packet.time_base)
            rate = exact(stream.guessed_rate) or Fraction(FOLDER_RATE)
            missing = (container.duration or 0) / av.time_base - end
            # A frame count alone proves nothing: a trimmed MP4 may list frames that its edit list never reaches.
            slack = 1 / rate / 2 if stored < stream.frames else max(Fraction(1, 10), 3 / rate / 2)
            states_length = stream.frames or "matroska" in container.format.name
            if not shown or (states_length and missing > slack):
                raise InputError(f"{self.path} is truncated: it ends after {shown} frames, before its stated length")
            depth = stream.format.components[0].bits
            transfer = hdr.TRANSFERS.get(stream.codec_context.color_trc)
            conversion = f"{depth}-bit reduced to 8-bit" if depth > 8 else None
            if transfer:
                conversion = f"{transfer} tone-mapped to 8-bit BT.709"
            return Facts(shown, stream.width, stream.height, rate, conversion, exact(stream.sample_aspect_ratio))

    def sha256(self, progress: Progress) -> str:
        return digest(self.path, progress)

    def pictures(self, start: int) -> Iterator[av.VideoFrame]:
        for index, picture in enumerate(decoded_from(self.opened, start), start):
            if picture.is_corrupt:
                raise InputError(f"{self.path} is damaged at frame {index}")
            if filters := _turning_filters(picture):
                picture = _filtered(picture, filters)
            if picture.color_trc in hdr.TRANSFERS:
                picture = _timed(hdr.tone_map(picture), picture.pts, picture.duration, picture.time_base)
            yield picture


def _turning_filters(picture: av.VideoFrame) -> list[tuple[str, str | None]]:
    """FFmpeg filters that do what the frame's display matrix asks: (x, y) goes to (ax + cy, bx + dy)."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    wanted = {("transpose", "cclock_flip"): abs(b) > abs(a), ("hflip", None): a + c < 0, ("vflip", None): b + d < 0}
    return [step for step, needed in wanted.items() if needed]


def _filtered(picture: av.VideoFrame, filters: list[tuple[str, str | None]]) -> av.VideoFrame:
    graph = av.filter.Graph()
    head = graph.add(
        "buffer",
        f"video_size={picture.width}x{picture.height}:pix_fmt={picture.format.name}:time_base={picture.time_base}"
        f":colorspace={int(picture.colorspace)}:range={int(picture.color_range)}",
    )
    graph.link_nodes(head, *(graph.add(*step) for step in filters), graph.add("buffersink")).configure()
    graph.vpush(picture)
    turned = graph.vpull()
    turned.time_base = picture.time_base
    return turned


@dataclass(frozen=True)
class WebP:
    """FFmpeg cannot decode animated WebP, so Pillow does."""

    path: Path

    def facts(self, progress: Progress) -> Facts:
        with opened_picture(self.path) as image:
            _check_size(self.path, *image.size)
            image.load()
            rate = Fraction(1000, image.info.get("duration") or 100)
            return Facts(getattr(image, "n_frames", 1), image.width, image.height, rate)

    def sha256(self, progress: Progress) -> str:
        return digest(self.path, progress)

    def pictures(self, start: int) -> Iterator[av.VideoFrame]:
        with opened_picture(self.path) as image:
            now = 0
            for index, frame in enumerate(ImageSequence.Iterator(image)):
                frame.load()
                duration = int(frame.info.get("duration") or 100)
                if index >= start:
                    yield _timed(to_rgb(frame), now, duration, Fraction(1, 1000))
                now += duration


@dataclass(frozen=True)
class Jpeg:
    """A clip of one frame. FFmpeg reads JPEG only by a demuxer that takes a name for a pattern."""

    path: Path

    def facts(self, progress: Progress) -> Facts:
        return _facts_of([self.path])

    def sha256(self, progress: Progress) -> str:
        return digest(self.path, progress)

    def pictures(self, start: int) -> Iterator[av.VideoFrame]:
        return _pictures_of([self.path], start)


@dataclass(frozen=True)
class FrameFolder:
    path: Path

    def files(self) -> list[Path]:
        """The frames in numerical order, so that 9 comes before 10."""
        numbered: dict[tuple[int, ...], Path] = {}
        for file in sorted(self.path.iterdir()):
            number = tuple(int(digits) for digits in re.findall(r"\d+", file.stem))
            if number and file.suffix.lower() in PHOTO_SUFFIXES and not file.name.startswith("."):
                if number in numbered:
                    raise InputError(f"{file} and {numbered[number].name} have the same number; keep one sequence")
                numbered[number] = file
        if not numbered:
            raise InputError(f"{self.path} is a folder with no numbered PNG, JPEG, WebP or TIFF pictures in it")
        series = {re.split(r"\d", file.stem)[0].casefold(): file.name for file in numbered.values()}
        if len(series) > 1:
            raise InputError(f"{self.path} mixes {' and '.join(sorted(series.values())[:2])}; keep one sequence")
        return [numbered[number] for number in sorted(numbered)]

    def facts(self, progress: Progress) -> Facts:
        return _facts_of(self.files())

    def sha256(self, progress: Progress) -> str:
        files = self.files()
        hashes = map(sha256_of, counted(files, "Hashing", len(files), progress))
        return hashlib.sha256("".join(hashes).encode()).hexdigest()

    def pictures(self, start: int) -> Iterator[av.VideoFrame]:
        return _pictures_of(self.files(), start)


def _facts_of(files: list[Path]) -> Facts:
    with opened_picture(files[0]) as image:
        _check_size(files[0], *image.size)
        return Facts(len(files), image.width, image.height, Fraction(FOLDER_RATE))


def _pictures_of(files: list[Path], start: int) -> Iterator[av.VideoFrame]:
    for index, file in enumerate(files[start:], start):
        yield _timed(read_photo(file), index, 1, Fraction(1, FOLDER_RATE))

"""What a clip can be read from: a video file, an animated WebP, one picture, or a folder of numbered frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np
from av.container import InputContainer
from PIL import ImageSequence

from aia_core.errors import InputError
from aia_core.media import FILM_SUFFIXES
from aia_core.media.decoding import decoded_from, has_side_alpha
from aia_core.media.gif import check_gif
from aia_core.media.photo import opened_picture
from aia_core.media.plate import DEFAULT_RATE, MAX_SIDE, Facts, Plate, Source, check_size, picture_of
from aia_core.media.samples import depth_of, holds_alpha, samples_of
from aia_core.media.sequences.pictures import samples_in
from aia_core.media.sequences.source import FrameFiles
from aia_core.media.timecode import timecode_of
from aia_core.media.transfer import DISPLAY, transfer_tagged
from aia_core.runtime.fetch import digest
from aia_core.runtime.progress import Progress

_PROBE = {"max_pixels": str(MAX_SIDE * (MAX_SIDE + 64))}  # Opening a file decodes a frame, padded, whatever its size.
# Windows programs write titles in their own code page. PyAV 19 takes any bytes and has dropped this option, but needs
# Python 3.11.
_ANY_TITLE: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
# Playlists and name patterns are left out: FFmpeg would read files that consent and the hash do not cover.
_CONTAINERS = "mov,matroska,avi,gif,apng,mpegts,mpeg,mxf,dv,flv,asf,ogg,yuv4mpegpipe,ivf"
_JPEG, _PNG, _TIFF = b"\xff\xd8\xff", b"\x89PNG", (b"II*\0", b"MM\0*")


def source_at(path: Path, rate: Fraction | None = None) -> Source:
    """`rate` is for numbered frames, which have no timing of their own."""
    if path.is_dir():
        return FrameFiles(path, rate)
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    with path.open("rb") as file:
        head = file.read(12)
    if not head:
        raise InputError(f"{path} is empty")
    if _is_one_picture(path, head):
        return FrameFiles(path, rate)
    if rate:
        raise InputError(f"{path} has its own frame times; a frame rate is only for a folder of numbered frames")
    return WebP(path) if head[8:] == b"WEBP" else VideoFile(path)  # Not by name: sites serve WebP as .gif and .jpg too.


def _is_one_picture(path: Path, head: bytes) -> bool:
    if head.startswith(_PNG):
        with opened_picture(path) as image:
            return not getattr(image, "is_animated", False)
    return head.startswith((_JPEG, *_TIFF)) or path.suffix.lower() in (*FILM_SUFFIXES, ".heic", ".heif", ".bmp")


def exact(ratio: Any) -> Fraction | None:
    """One of PyAV's ratios, whose type differs between its releases, or None where the file gives none."""
    return Fraction(ratio) if ratio else None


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
                check_size(self.path, stream.width, stream.height)
            if stream.codec_context is None or stream.format is None:
                raise InputError(f"{self.path} is not a video that can be decoded")
            stored = shown = 0
            times: list[int] = []
            end, size = Fraction(0), self.path.stat().st_size
            for packet in container.demux():
                if packet.size and packet.stream is stream:
                    stored += not packet.is_corrupt
                    shown += not packet.is_discard
                    times.append(packet.pts or 0)
                    progress("Opening", packet.pos or 0, size)
                if packet.pts is not None:
                    end = max(end, (packet.pts + (packet.duration or 0)) * packet.time_base)
            rate = exact(stream.guessed_rate) or DEFAULT_RATE
            missing = (container.duration or 0) / av.time_base - end
            # A frame count alone proves nothing: a trimmed MP4 may list frames that its edit list never reaches.
            slack = 1 / rate / 2 if stored < stream.frames else max(Fraction(1, 10), 3 / rate / 2)
            states_length = stream.frames or "matroska" in container.format.name
            if not shown or (states_length and missing > slack):
                raise InputError(f"{self.path} is truncated: it ends after {shown} frames, before its stated length")
            return _facts_of(container, shown, rate, times)

    def sha256(self, progress: Progress) -> str:
        return digest(self.path, progress)

    def check_whole(self, start: int, length: int) -> None:
        with self.opened() as container:
            if container.format.name == "gif":
                check_gif(self.path)
            elif container.format.name == "apng":
                with opened_picture(self.path) as image:
                    image.verify()

    def plates(self, start: int) -> Iterator[Plate]:
        for index, stored in enumerate(decoded_from(self.opened, start), start):
            if stored.is_corrupt:
                raise InputError(f"{self.path} is damaged at frame {index}")
            if filters := _turning_filters(stored):
                stored = _filtered(stored, filters)
            if transfer_tagged(stored.color_trc) is DISPLAY:
                yield Plate(stored, stored)
            else:
                yield Plate(picture_of(samples_of(stored), stored.pts, stored.duration, stored.time_base), stored)


def _facts_of(container: InputContainer, length: int, rate: Fraction, times: list[int]) -> Facts:
    streams, stream = container.streams, container.streams.video[0]
    assert stream.format
    tags = stream.metadata, container.metadata, *(track.metadata for track in streams.data)
    timecodes = (timecode_of(text) for part in tags for key, text in part.items() if key.lower() == "timecode")
    durations = np.diff(np.sort(times))
    filmed = [other for other in streams.video[1:] if not other.disposition & av.stream.Disposition.attached_pic]
    return Facts(
        length,
        stream.width,
        stream.height,
        rate,
        depth=depth_of(stream.format),
        alpha=holds_alpha(stream.format) or has_side_alpha(stream),
        transfer=transfer_tagged(stream.codec_context.color_trc),
        chroma_420="420" in stream.format.name,
        pixel_aspect=exact(stream.sample_aspect_ratio),
        timecode=next(filter(None, timecodes), None),
        sound=tuple(track.codec_context.name for track in streams.audio if track.codec_context is not None),
        subtitles=tuple(track.codec_context.name for track in streams.subtitles if track.codec_context is not None),
        uneven=len(durations) > 1 and durations.max() > 1.5 * durations.min() > 0,
        others=("every video track but the first",) * bool(filmed),
    )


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
            check_size(self.path, *image.size)
            image.load()
            rate = Fraction(1000, image.info.get("duration") or 100)
            return Facts(getattr(image, "n_frames", 1), *image.size, rate, alpha=image.has_transparency_data)

    def sha256(self, progress: Progress) -> str:
        return digest(self.path, progress)

    def check_whole(self, start: int, length: int) -> None:
        """Pillow opens no part of one."""

    def plates(self, start: int) -> Iterator[Plate]:
        with opened_picture(self.path) as image:
            now = 0
            for index, frame in enumerate(ImageSequence.Iterator(image)):
                frame.load()
                duration = int(frame.info.get("duration") or 100)
                if index >= start:
                    samples = samples_in(frame)
                    yield Plate(picture_of(samples, now, duration, Fraction(1, 1000)), samples)
                now += duration

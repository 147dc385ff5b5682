"""Write a clip again with changes, keeping its timing, colour tags and sound. Every file says that it is synthetic."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Protocol

import av
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from aia_core.media.audio import Soundtrack
from aia_core.media.clip import Clip
from aia_core.media.overlay import Overlay, overlaid_rgb, overlaid_yuv
from aia_core.media.sources import VideoFile, exact
from aia_core.ops.arrays import Bytes

NOTICE = "AI-generated: synthetic media with a swapped face, made with AIA."

# x264's output depends on its thread count, so a fixed count keeps certificates the same on any number of cores.
_THREADS, _MATTE_THREADS = 4, 2
# At this quality, a slower preset doubles the time to write and read back, for a file about a tenth smaller.
_VISUALLY_LOSSLESS = {"qp": "8", "preset": "ultrafast", "tune": "psnr", "x264-params": "subme=1"}
_MATTE = {"crf": "11", "preset": "ultrafast"}
_LOSSLESS = {"qp": "0", "preset": "ultrafast"}


class Writer(Protocol):
    def write(self, picture: av.VideoFrame, overlays: Sequence[Overlay]) -> None:
        """Add the next frame: `picture`, at its own time, with the overlays on it."""


def saved_path(folder: Path, stem: str, format: str) -> Path:
    """Where a writer puts its frames: one MP4, or a folder of PNG files."""
    return folder / (stem if format == "png" else f"{stem}.mp4")


@contextmanager
def writing(path: Path, clip: Clip, format: str, *, matte: bool = False) -> Iterator[Writer]:
    """Open a writer for frames of `clip`. A matte gets no sound and no care for grain."""
    if format == "png":
        path.mkdir()
        yield _PngWriter(path)
        return
    with ExitStack() as stack:
        target = stack.enter_context(av.open(str(path), "w", format="mp4", options={"movflags": "+faststart"}))
        target.metadata["comment"] = NOTICE
        writer = _Mp4Writer(target, clip, format == "lossless", matte, stack)
        yield writer
        writer.restore()


def write_png(path: Path, rgb: Bytes) -> None:
    notes = PngInfo()
    notes.add_text("Comment", NOTICE)
    Image.fromarray(rgb).save(path, format="png", pnginfo=notes, compress_level=1)


class _PngWriter:
    def __init__(self, folder: Path) -> None:
        self._folder, self._written = folder, 0

    def write(self, picture: av.VideoFrame, overlays: Sequence[Overlay]) -> None:
        write_png(self._folder / f"{self._written:06}.png", overlaid_rgb(picture, overlays))
        self._written += 1


class _Mp4Writer:
    def __init__(self, target: OutputContainer, clip: Clip, lossless: bool, matte: bool, stack: ExitStack) -> None:
        self._target, self._clip, self._lossless, self._matte, self._stack = target, clip, lossless, matte, stack
        self._stream: av.VideoStream | None = None
        self._sound: Soundtrack | None = None
        self._durations: dict[int | None, int] = {}
        self._origin, self._latest, self._end, self._overlays = 0, -1, 0, 0

    def write(self, picture: av.VideoFrame, overlays: Sequence[Overlay]) -> None:
        if self._lossless:
            frame = av.VideoFrame.from_ndarray(overlaid_rgb(picture, overlays), format="rgb24")
            frame.colorspace, frame.color_range = 0, ColorRange.JPEG
            frame.color_primaries, frame.color_trc = picture.color_primaries, picture.color_trc
        else:
            frame = overlaid_yuv(picture, overlays)
        tick = frame.time_base = exact(picture.time_base) or 1 / self._clip.facts.rate
        if self._stream is None:
            self._origin = picture.pts or 0
            self._stream = self._open(frame, tick)
        # Some containers, AVI among them, give frames no time or a time out of order.
        stated = -1 if picture.pts is None else picture.pts - self._origin
        frame.pts = self._latest = stated if stated > self._latest else self._end
        self._durations[frame.pts] = picture.duration or max(1, round(1 / self._clip.facts.rate / tick))
        self._end = frame.pts + self._durations[frame.pts]
        if self._matte and len(overlays) < self._overlays:  # Or a trace of the last shape would linger in the black.
            frame.pict_type = PictureType.I
        self._overlays = len(overlays)
        self._encode(frame)
        if self._sound:
            self._sound.write_until(self._end * tick)

    def _open(self, frame: av.VideoFrame, tick: Fraction) -> av.VideoStream:
        options = _LOSSLESS if self._lossless else _MATTE if self._matte else _VISUALLY_LOSSLESS
        stream = self._target.add_stream("libx264rgb" if self._lossless else "libx264", self._clip.facts.rate, options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height, stream.pix_fmt = frame.width, frame.height, frame.format.name
        codec = stream.codec_context
        stream.time_base = codec.time_base = tick
        codec.thread_count = _MATTE_THREADS if self._matte else _THREADS
        codec.thread_type, codec.max_b_frames = "FRAME", 0
        codec.colorspace, codec.color_range = frame.colorspace, frame.color_range
        codec.color_primaries, codec.color_trc = frame.color_primaries, frame.color_trc
        if aspect := self._clip.facts.pixel_aspect:
            codec.sample_aspect_ratio = aspect if frame.width == self._clip.facts.width else 1 / aspect
        if isinstance(self._clip.source, VideoFile) and not self._matte:
            source = self._stack.enter_context(self._clip.source.container())
            self._sound = Soundtrack(source, self._target, self._origin * tick)
        return stream

    def _encode(self, frame: av.VideoFrame | None) -> None:
        assert self._stream
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts)
            self._target.mux(packet)

    def restore(self) -> None:
        self._encode(None)
        if self._sound:
            self._sound.restore()

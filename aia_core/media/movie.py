"""Write frames into a movie, with the clip's frame times, timecode, sound and subtitles."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av.container import OutputContainer

from aia_core.media import NOTICE
from aia_core.media.audio import Soundtrack
from aia_core.media.clip import Clip
from aia_core.media.sources import VideoFile, exact
from aia_core.media.subtitles import Subtitles

# Or the muxer would hold ten seconds of frames while it waits for a subtitle.
_MUXING = {"movflags": "+faststart", "max_interleave_delta": "500000"}


class Codec(NamedTuple):
    """x264's output depends on its thread count, so a fixed count keeps certificates the same on any machine."""

    name: str
    options: dict[str, str]
    threads: int = 4


ChooseCodec = Callable[[av.VideoFrame], Codec]
"""Given the first frame."""


@contextmanager
def movie(path: Path, clip: Clip, choose: ChooseCodec, *, silent: bool = False) -> Iterator["Movie"]:
    """An MP4 or a MOV, by the name's suffix. If it is `silent`, it has no sound and no subtitles."""
    with ExitStack() as stack:
        target = stack.enter_context(av.open(str(path), "w", format=path.suffix[1:], options=_MUXING))
        target.metadata["comment"] = NOTICE
        written = Movie(target, clip, choose, None if silent else stack)
        yield written
        written.finish()


class Movie:
    def __init__(self, target: OutputContainer, clip: Clip, choose: ChooseCodec, sources: ExitStack | None) -> None:
        self._target, self._clip, self._choose, self._sources = target, clip, choose, sources
        self._stream: av.VideoStream | None = None
        self._tracks: list[Soundtrack | Subtitles] = []
        self._durations: dict[int | None, int] = {}
        self._origin, self._latest, self._end = 0, -1, 0

    def add(self, frame: av.VideoFrame, picture: av.VideoFrame) -> None:
        """Add `frame` at the time of the clip's `picture`."""
        tick = frame.time_base = exact(picture.time_base) or 1 / self._clip.facts.rate
        if self._stream is None:
            self._origin = picture.pts or 0
            self._stream = self._open(frame, tick, turned=picture.width != self._clip.facts.width)
        # Some containers, AVI among them, give frames no time or a time out of order.
        stated = -1 if picture.pts is None else picture.pts - self._origin
        frame.pts = self._latest = stated if stated > self._latest else self._end
        self._durations[frame.pts] = picture.duration or max(1, round(1 / self._clip.facts.rate / tick))
        self._end = frame.pts + self._durations[frame.pts]
        self._encode(frame)
        for track in self._tracks:
            track.write_until(self._end * tick)

    def _open(self, frame: av.VideoFrame, tick: Fraction, turned: bool) -> av.VideoStream:
        clip, chosen = self._clip, self._choose(frame)
        stream = self._target.add_stream(chosen.name, clip.facts.rate, chosen.options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height, stream.pix_fmt = frame.width, frame.height, frame.format.name
        codec = stream.codec_context
        stream.time_base = codec.time_base = tick
        codec.thread_count, codec.max_b_frames = chosen.threads, 0
        codec.thread_type = "SLICE" if chosen.name == "ffv1" else "FRAME"
        codec.colorspace, codec.color_range = frame.colorspace, frame.color_range
        codec.color_primaries, codec.color_trc = frame.color_primaries, frame.color_trc
        if aspect := clip.facts.pixel_aspect:
            codec.sample_aspect_ratio = 1 / aspect if turned else aspect
        if clip.timecode:
            stream.metadata["timecode"] = str(clip.timecode)
        if isinstance(clip.source, VideoFile) and self._sources:
            for carried, tracks in ((Soundtrack, clip.facts.sound), (Subtitles, clip.facts.subtitles)):
                if tracks:
                    source = self._sources.enter_context(clip.source.container())
                    self._tracks.append(carried(source, self._target, self._origin * tick))
        return stream

    def _encode(self, frame: av.VideoFrame | None) -> None:
        assert self._stream
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts)
            self._target.mux(packet)

    def finish(self) -> None:
        self._encode(None)
        for track in self._tracks:
            track.finish()

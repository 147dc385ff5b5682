"""Carry a clip's text subtitles into an MP4 or a MOV, in step with the picture."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.subtitles.stream import SubtitleStream

from aia_core.media.audio import copy_labels

_TICK = Fraction(1, 1000)


def is_text(codec: str) -> bool:
    return av.Codec(codec).text_sub


class Subtitles:
    """Every text track of `source`, shifted so that its time `origin` becomes 0 in `target`."""

    def __init__(self, source: InputContainer, target: OutputContainer, origin: Fraction) -> None:
        self._target, self._origin = target, origin
        known = (track for track in source.streams.subtitles if track.codec_context is not None)
        tracks = [track for track in known if is_text(track.codec_context.name)]
        self._tracks = {track.index: self._add(track) for track in tracks}
        self._packets: Iterator[av.Packet[Any]] = source.demux(*tracks) if tracks else iter(())
        self._next = next(self._packets, None)
        self._held: dict[int, av.Packet[Any]] = {}
        self._end = 0

    def _add(self, track: SubtitleStream) -> SubtitleStream:
        track.codec_context.open()
        added = self._target.add_stream("mov_text")
        added.codec_context.subtitle_header = track.codec_context.subtitle_header
        added.time_base = added.codec_context.time_base = _TICK
        copy_labels(track, added)
        return added

    def write_until(self, time: Fraction) -> None:
        """Take the lines that begin before `time`, on the target's clock."""
        self._end = round(time / _TICK)
        while (packet := self._next) is not None:
            if packet.pts is not None:
                begins = round((packet.pts * packet.time_base - self._origin) / _TICK)
                if begins >= self._end:
                    return
                self._take(packet, max(begins, 0), begins + round((packet.duration or 0) * packet.time_base / _TICK))
            self._next = next(self._packets, None)

    def _take(self, packet: "av.Packet[Any]", begins: int, ends: int) -> None:
        """A line is held back until the next, because these containers show one at a time."""
        assert packet.stream
        index, line = packet.stream.index, packet.stream.codec_context.decode2(packet)
        if not line or ends <= begins:
            return
        if earlier := self._held.pop(index, None):
            begins = max(begins, (earlier.pts or 0) + 1)
            self._write(earlier, begins)
        encoded = self._held[index] = self._tracks[index].codec_context.encode_subtitle(line)
        encoded.stream, encoded.time_base = self._tracks[index], _TICK
        encoded.pts = encoded.dts = begins
        encoded.duration = ends - begins

    def _write(self, packet: "av.Packet[Any]", until: int) -> None:
        packet.duration = max(1, min(packet.duration or 0, until - (packet.pts or 0)))
        self._target.mux(packet)

    def finish(self) -> None:
        for packet in self._held.values():
            self._write(packet, self._end)

"""Carry a clip's sound into an MP4, in step with the picture."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer, OutputContainer

_COPIED = {"aac", "mp3", "mp3float", "opus", "flac"}
"""Browsers play these from an MP4. Anything else is encoded as AAC."""

_LEAD_IN = Fraction(1, 10)  # A decoder needs the packets just before a cut; the MP4's edit list hides them.


class Soundtrack:
    """Every audio track of `source`, shifted so that its time `origin` becomes 0 in `target`."""

    def __init__(self, source: InputContainer, target: OutputContainer, origin: Fraction) -> None:
        self._target, self._origin = target, origin
        tracks = [track for track in source.streams.audio if track.codec_context is not None]
        self._tracks = {track.index: self._add(track) for track in tracks}
        self._packets: Iterator[av.Packet[Any]] = source.demux(*tracks) if tracks else iter(())
        self._next = next(self._packets, None)

    def _add(self, track: av.AudioStream) -> av.AudioStream:
        if track.codec_context.name in _COPIED:
            return self._target.add_stream_from_template(track)
        rate = track.rate if track.rate in (av.Codec("aac", "w").audio_rates or ()) else 48000
        layout = {1: "mono", 2: "stereo", 6: "5.1"}.get(track.layout.nb_channels, "stereo")
        added = self._target.add_stream("aac", rate=rate, layout=layout)
        added.bit_rate = 128_000 * added.layout.nb_channels
        return added

    def write_until(self, time: Fraction) -> None:
        """Write the packets that begin before `time`, on the target's clock."""
        while (packet := self._next) is not None:
            if packet.pts is not None:
                begins = packet.pts * packet.time_base - self._origin
                if begins >= time:
                    return
                if begins >= -_LEAD_IN:
                    self._write(packet)
            self._next = next(self._packets, None)

    def _write(self, packet: "av.Packet[Any]") -> None:
        assert packet.stream and packet.pts is not None
        track = self._tracks[packet.stream.index]
        packet.pts = packet.dts = packet.pts - round(self._origin / packet.time_base)
        if packet.stream.codec_context.name in _COPIED:
            packet.stream = track
            self._target.mux(packet)
            return
        for sound in packet.decode():
            assert isinstance(sound, av.AudioFrame)
            self._target.mux(track.encode(sound))

    def restore(self) -> None:
        for track in self._tracks.values():
            if track.codec_context.is_open:
                self._target.mux(track.encode(None))

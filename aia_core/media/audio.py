"""Carry a clip's sound into an MP4 or a MOV, in step with the picture."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer, OutputContainer

_COPIED = {"aac", "mp3", "mp3float", "opus", "flac"}
"""Browsers play these from an MP4. Anything else is encoded as AAC."""

_COPIED_TO_MOV = {"aac", "alac", "pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_s32le", "pcm_f32le"}
"""Editors read these from a MOV. Anything else is decoded to 24-bit PCM."""

_LEAD_IN = Fraction(1, 10)  # A decoder needs the packets just before a cut; the MP4's edit list hides them.


def is_kept(codec: str, container: str = "mp4") -> bool:
    return codec in (_COPIED if container == "mp4" else _COPIED_TO_MOV)


def copy_labels(track: av.stream.Stream, added: av.stream.Stream) -> None:
    """A track's language, name and role. Other tags are dropped: they can tell where it was recorded."""
    tags = {key.lower(): value for key, value in track.metadata.items()}
    added.metadata.update({key: tags[key] for key in ("language", "title", "handler_name") if key in tags})
    added.disposition = track.disposition


class Soundtrack:
    """Every audio track of `source`, shifted so that its time `origin` becomes 0 in `target`."""

    def __init__(self, source: InputContainer, target: OutputContainer, origin: Fraction) -> None:
        self._target, self._origin = target, origin
        tracks = [track for track in source.streams.audio if track.codec_context is not None]
        self._tracks = {track.index: self._add(track) for track in tracks}
        for track in tracks:
            copy_labels(track, self._tracks[track.index])
        self._packets: Iterator[av.Packet[Any]] = source.demux(*tracks) if tracks else iter(())
        self._next = next(self._packets, None)

    def _add(self, track: av.AudioStream) -> av.AudioStream:
        if is_kept(track.codec_context.name, self._target.format.name):
            return self._target.add_stream_from_template(track)
        if self._target.format.name == "mov":
            return self._target.add_stream("pcm_s24le", rate=track.rate, layout=track.layout.name)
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
        if is_kept(packet.stream.codec_context.name, self._target.format.name):
            packet.stream = track
            self._target.mux(packet)
            return
        for sound in packet.decode():
            assert isinstance(sound, av.AudioFrame)
            self._target.mux(track.encode(sound))

    def finish(self) -> None:
        for track in self._tracks.values():
            if track.codec_context.is_open:
                self._target.mux(track.encode(None))

"""Decode a video from any frame on, by seeking where that gives the very same pictures."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple, cast

import av
from av.container import InputContainer

_INDEXED = ("mov", "matroska")
_ONE_FRAME_A_PACKET = ("h264", "hevc", "av1", "vp9", "prores", "dnxhd")
_LIBVPX = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_UNSPECIFIED = {"colorspace": 2, "color_primaries": 2, "color_trc": 2, "color_range": 0}
_REORDERED = 64  # A frame is stored at most this far from where it is shown.


class Landing(NamedTuple):
    """Times, in the stream's own unit: of a keyframe to decode from, and of the wanted frame."""

    keyframe: int
    frame: int


def decoded_from(opened: Callable[[], AbstractContextManager[InputContainer]], frame: int) -> Iterator[av.VideoFrame]:
    """The pictures from number `frame` on."""
    if frame:
        with opened() as container:
            if place := landing(container, frame):
                container.seek(place.keyframe, stream=container.streams.video[0])
                pictures = itertools.dropwhile(lambda picture: (picture.pts or 0) < place.frame, _decoded(container))
                first = next(pictures, None)
                if first and first.pts == place.frame:  # Not so where a "keyframe" only begins a gradual refresh.
                    yield from itertools.chain([first], pictures)
                    return
    with opened() as container:
        yield from itertools.islice(_decoded(container), frame, None)


def landing(container: InputContainer, frame: int) -> Landing | None:
    """None if the frame is near the start, or if only decoding can tell which one it is. It reads the container."""
    stream = container.streams.video[0]
    if not container.format.name.startswith(_INDEXED) or stream.codec.canonical_name not in _ONE_FRAME_A_PACKET:
        return None
    keyframes: list[int] = []
    times: list[int] = []
    for packet in filter(lambda packet: packet.size, container.demux(stream)):
        if packet.pts is not None and packet.is_keyframe:
            keyframes.append(packet.pts)
        if packet.pts is None or not keyframes or packet.pts < keyframes[0]:  # A decoder may drop such a frame.
            return None
        if not packet.is_discard:
            times.append(packet.pts)
        if len(times) > frame + _REORDERED:
            break
    if len(set(times)) < len(times) or frame >= len(times):
        return None
    wanted = sorted(times)[frame]
    keyframe = max(time for time in keyframes if time <= wanted)
    return Landing(keyframe, wanted) if keyframe > keyframes[0] else None


def has_side_alpha(stream: av.VideoStream) -> bool:
    """WebM stores alpha beside the picture, where only libvpx looks for it."""
    marked = any(key.lower() == "alpha_mode" and value == "1" for key, value in stream.metadata.items())
    return marked and stream.codec.canonical_name in _LIBVPX


def _decoded(container: InputContainer) -> Iterator[av.VideoFrame]:
    stream = container.streams.video[0]
    stream.thread_type, decoder = "AUTO", stream.codec_context
    stated = {tag: getattr(decoder, tag) for tag in _UNSPECIFIED}
    if has_side_alpha(stream):
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(_LIBVPX[stream.codec.canonical_name], "r"))
    for picture in (picture for packet in container.demux(stream) for picture in decoder.decode(packet)):
        for tag, unspecified in _UNSPECIFIED.items():  # ProRes often has them in the container alone.
            if getattr(picture, tag) == unspecified:
                setattr(picture, tag, stated[tag])
        # AVI stores no times, and B-frames shuffle the guessed ones. The slots, less the decoder's lag, are right.
        if container.format.name == "avi" and stream.guessed_rate and stream.time_base:
            lag = round(stream.codec_context.reorder_depth / stream.guessed_rate / stream.time_base)
            picture.pts = None if picture.dts is None else picture.dts - lag
        yield picture

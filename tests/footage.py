"""Small clips for the tests, made from the two samples."""

import functools
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np

from aia_core import gate, registry, steps
from aia_core.geometry.pose import pose_of
from aia_core.media.clip import open_clip
from aia_core.media.photo import read_photo
from aia_core.provenance.consent import Statement
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.types.patch import interleaved


@functools.cache
def sample_frames():
    return list(open_clip(fetch(assets.SAMPLE_CLIP), frames=24).frames())


@functools.cache
def sample_portrait():
    return read_photo(fetch(assets.SAMPLE_FACE))


def scaled(rgb, side):
    return cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)


def backdrop(width, height, seed=0):
    """Soft blotches of colour, with no face in them."""
    blotches = np.random.default_rng(seed).integers(30, 220, (6, 8, 3), np.uint8)
    return cv2.resize(blotches, (width, height), interpolation=cv2.INTER_CUBIC)


def pasted(canvas, picture, x, y):
    matrix = np.array([[1.0, 0, x], [0, 1, y]])
    return cv2.warpAffine(picture, matrix, canvas.shape[1::-1], canvas.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def drawn_glasses(mesh, shape):
    """(H, W): 1 on round rims that reach the brows, and on their bridge."""
    pose, turn, rims = pose_of(mesh), np.linspace(0, 2 * np.pi, 60), np.zeros(shape, np.uint8)
    rim = np.stack([0.2 + 0.15 * np.cos(turn), 0.04 + 0.135 * np.sin(turn), 0 * turn], axis=1)
    for curve in (rim, rim * (-1, 1, 1), np.array([[-0.055, 0, 0], [0.055, 0, 0]])):
        points = np.int32(16 * (pose.carry(curve) + mesh[168])[:, :2])
        cv2.polylines(rims, [points], False, 1, round(pose.scale / 90), shift=4)
    return rims


def write_video(path, frames, *, rate=16, times=None, pixels="rgb24", tags=None, rotation=0, sound=(), codec=None):
    """Lossless H.264 unless another codec is named. `times` is in ms; `sound` holds (codec, samples at 48 kHz)."""
    tags = tags or {}
    with av.open(str(path), "w", options={"movflags": "+faststart"} if path.suffix == ".mp4" else {}) as file:
        options = {} if codec else {"qp": "0", "preset": "ultrafast"}
        stream = file.add_stream(codec or ("libx264rgb" if pixels == "rgb24" else "libx264"), rate, options)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt, tick = pixels, Fraction(1, 1000) if times else 1 / Fraction(rate)
        stream.codec_context.time_base = tick
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        tracks = [(file.add_stream(name, 48000, layout="mono"), samples) for name, samples in sound]
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24" if rgb.itemsize == 1 else "rgb48le")
            matrix = {1: "itu709", 9: 9}.get(tags.get("colorspace"), "itu601")  # PyAV 17 has no name for BT.2020.
            if pixels.startswith("yuv"):
                frame = frame.reformat(format=pixels, dst_colorspace=matrix, dst_color_range=tags.get("color_range", 1))
            frame.pts, frame.time_base = times[index] if times else index, tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
        for track, samples in tracks:
            block = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
            block.sample_rate, block.pts = 48000, 0
            file.mux([*track.encode(block), *track.encode(None)])
    return path


def tracked_frames(folder, frames, subject="largest"):
    footage = gate.load_clip(write_video(folder / "clip.mp4", frames), Statement("synthetic"))
    return steps.track(footage, registry.tracker("dlib", "cpu"), subject)


def plate(track, frame):
    return interleaved(track.observations[frame].plate.read())


def changed_pixels(track, patch):
    """(H, W) over the whole frame."""
    changed, (in_frame, in_box) = np.zeros(track.size[::-1], bool), patch.box.shared(*track.size)
    changed[in_frame] = (patch.rgb != plate(track, patch.frame)).any(2)[in_box]
    return changed


def by_dlib(value):
    """A mint or a tracked clip, to be scored by dlib, whose cosines move least with small changes."""
    return replace(value, track=replace(value.track, encoder=registry.encoder("dlib", "cpu")))

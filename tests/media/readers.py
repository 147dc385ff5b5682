"""The system's FFmpeg, as a reader and a writer that shares no code with the pack's."""

import json
import shutil
import subprocess

import numpy as np
import pytest

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg and ffprobe; .ci/run installs them")

_LAYOUTS = {"rgb24": ("u1", 3), "rgba": ("u1", 4), "rgb48le": ("<u2", 3), "rgba64le": ("<u2", 4)}


def ffmpeg(*arguments, given=None):
    command = ["ffmpeg", "-v", "error", *map(str, arguments)]
    return subprocess.run(command, input=given or b"", stdout=subprocess.PIPE, check=True).stdout


def probe(path):
    command = ["ffprobe", "-v", "error", "-show_streams", "-show_format", "-of", "json", str(path)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def encoded(path, frames, *options, rate=24):
    """(T, H, W, 3 or 4) bytes or 16-bit codes as a movie, or as numbered files if the name has a pattern in it."""
    frames = np.asarray(frames)
    layout = next(
        name for name, kind in _LAYOUTS.items() if kind == (kind[0], frames.shape[3]) and frames.dtype == kind[0]
    )
    path.parent.mkdir(exist_ok=True)
    source = "-f", "rawvideo", "-pix_fmt", layout, "-s", f"{frames.shape[2]}x{frames.shape[1]}", "-r", rate, "-i", "-"
    ffmpeg(*source, *options, path, given=frames.tobytes())
    return path.parent if "%" in path.name else path


def pixels(path, layout="rgba64le", size=(64, 96)):
    """(T, H, W, C), from a movie or a folder. `gbrapf32le` gives RGBA floats."""
    first = min(path.iterdir()) if path.is_dir() else path
    source = ("-pattern_type", "glob", "-i", path / f"*{first.suffix}") if path.is_dir() else ("-i", path)
    raw = ffmpeg(*source, "-f", "rawvideo", "-pix_fmt", layout, "-")
    if layout in _LAYOUTS:
        return np.frombuffer(raw, _LAYOUTS[layout][0]).reshape(-1, *size, _LAYOUTS[layout][1])
    order = [2, 0, 1, 3] if layout == "gbrapf32le" else [2, 0, 1]
    return np.frombuffer(raw, "<f4").reshape(-1, len(order), *size)[:, order].transpose(0, 2, 3, 1)

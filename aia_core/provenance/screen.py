"""The content screen. Sexual content stops the whole job, and so does a screen that cannot run."""

import functools
import itertools
import math
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter
from PIL import Image

from aia_core.errors import MissingAssetError, RefusedError, cause_of
from aia_core.media.clip import Clip
from aia_core.media.cuts import with_cuts
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime import assets
from aia_core.runtime.executor import parallel_map
from aia_core.runtime.fetch import fetch
from aia_core.runtime.progress import Progress, counted, silent
from aia_core.tracking.orientation import is_upright_portrait, quarter_turns

THRESHOLD = 0.8
"""The score from which OpenNSFW's authors call a picture very likely unsafe."""

_SIDE, _CROP = 256, slice(16, 240)
_WIDEST = 4  # Frames keep their shape, for their faces to be found, and are shrunk further if it is longer than this.
_MEAN_BGR = np.array([104, 117, 123], np.float32)
_LONGEST_STRIDE = 60  # Frames. A clip of variable rate can claim thousands a second.
_one_at_a_time = threading.Lock()  # A network holds its input between two calls.


def check_picture(rgb: Bytes, about: str) -> None:
    """Raise RefusedError if (H, W, 3) RGB shows sexual content. `about` names the picture in the message."""
    found = _upright_score(rgb)
    if not found < THRESHOLD:  # So that a score that is not a number refuses too.
        raise RefusedError(
            f"{about} appears to show sexual content (score {found:.2f}, limit {THRESHOLD}); "
            "AIA does not swap faces onto or from such material"
        )


def _upright_score(rgb: Bytes) -> float:
    """The model misjudges a picture that lies on its side, either way, so such a one is scored upright as well.

    The higher score counts, since the person may be the one lying down. Only in a close portrait does the upright score
    stand alone, and whatever passes so would have passed in a file that was turned first.
    """
    stored, turns = score(rgb), quarter_turns(rgb)
    if not turns or math.isnan(stored):
        return stored
    turned = np.ascontiguousarray(np.rot90(rgb, turns))
    upright = score(turned)
    return stored if stored > upright and not is_upright_portrait(turned) else upright


def check_frames(frames: Iterable[Bytes], rate: float, about: str, start: int = 0) -> None:
    """Check the first frame of every shot, one a second within it, and the last. `start` numbers the first."""
    samples = _samples(frames, min(max(round(rate), 1), _LONGEST_STRIDE), start)

    def check(sample: tuple[int, Bytes]) -> None:
        check_picture(sample[1], f"frame {sample[0]} of {about}")

    # The first may have to download the network, which can be interrupted only on the calling thread.
    list(itertools.chain(map(check, itertools.islice(samples, 1)), parallel_map(check, samples, "cpu")))


def _samples(frames: Iterable[Bytes], stride: int, start: int) -> Iterator[tuple[int, Bytes]]:
    due, unchecked = start, None
    for frame, (rgb, opens_shot) in enumerate(with_cuts(frames), start):
        unchecked = frame, rgb
        if opens_shot or frame >= due:
            yield unchecked
            due, unchecked = frame + stride, None
    if unchecked:
        yield unchecked


def check_clip(clip: Clip, progress: Progress = silent) -> None:
    """`check_frames` for the frames of a clip that will be used."""
    reformatter = VideoReformatter()

    def shrink(picture: VideoFrame) -> VideoFrame:
        scale = _SIDE / max(min(picture.width, picture.height), max(picture.width, picture.height) / _WIDEST)
        width, height = (max(1, round(scale * side)) for side in (picture.width, picture.height))
        return reformatter.reformat(picture, width, height, "rgb24")

    pictures = counted(clip.pictures(), "Screening", clip.length, progress)
    frames = (np.asarray(shrink(picture).to_ndarray(), np.uint8) for picture in pictures)
    check_frames(frames, float(clip.facts.rate), str(clip.path), clip.start)


def score(rgb: Bytes) -> float:
    """How likely (H, W, 3) RGB is to show sexual content, from 0 to 1."""
    with _one_at_a_time:
        try:
            network = _network()
            network.setInput(prepared(rgb))
            return float(network.forward()[0, 1])
        except (MissingAssetError, cv2.error) as error:
            cause = cause_of(error)
            raise MissingAssetError(f"the content screen cannot run, so the job does not either: {cause}") from None


def prepared(rgb: Bytes) -> Floats:
    """(1, 224, 224, 3), as the network was trained."""
    small = np.asarray(Image.fromarray(rgb).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))
    return small[None, _CROP, _CROP, ::-1] - _MEAN_BGR


@functools.cache
def _network() -> Any:
    # OpenCV runs it, because installing onnxruntime would overwrite a user's onnxruntime-gpu.
    # It is given bytes, because on Windows it cannot open a path outside ASCII.
    return cv2.dnn.readNetFromONNX(np.fromfile(fetch(assets.CONTENT_SCREEN), np.uint8))

"""A trial save: a mint's pixels as a reader will decode them, with nothing kept on disk."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from aia_core.media.formats import Encoding, format_for
from aia_core.media.writer import saved_path, writing
from aia_core.output.pair import as_saved, face_overlays
from aia_core.provenance.watermark import marked_rgbs
from aia_core.runtime.executor import read_ahead
from aia_core.runtime.progress import Progress, counted
from aia_core.settings import DEFAULTS
from aia_core.types.mint import Mint


def saved_versions(mint: Mint, frames: Sequence[int], progress: Progress) -> Iterator[Mint]:
    """The mint without scores: in the default format, then with `frames` only marked, as in a lossless format.

    Encoding is repeatable, so the first has the very pixels that saving with the defaults will certify.
    """
    clip = mint.track.clip
    format = format_for(clip, DEFAULTS.format)
    with tempfile.TemporaryDirectory(prefix="aia-") as name:
        path = saved_path(Path(name), "swap", format)
        with writing(path, Encoding(clip, format)) as write, closing(read_ahead(clip.plates())) as plates:
            for plate, faces in zip(
                counted(plates, "Trial save", clip.length, progress), face_overlays(mint), strict=True
            ):
                write(plate, faces)
        encoded = as_saved(mint, Path(name), format, progress)
    yield encoded
    batches = ([mint.patches[frame] for frame in batch] for batch in mint.track.batches(frames))
    marked = {p.frame: p.showing(rgb) for batch in batches for p, rgb in zip(batch, marked_rgbs(batch), strict=True)}
    yield replace(mint, patches={**mint.patches, **marked}, scores={})

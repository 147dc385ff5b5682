"""The swapped video, its matte and its layers: writing them, and reading back what a viewer will see."""

from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from aia_core.media.clip import Clip, open_clip
from aia_core.media.formats import Encoding
from aia_core.media.label import label_above
from aia_core.media.overlay import Overlay, matte_of
from aia_core.media.writer import saved_path, writing, writing_matte
from aia_core.ops.arrays import Bytes
from aia_core.output.layers import writing_layers
from aia_core.output.mattes import PARTS, part_mattes, swap_matte
from aia_core.output.people import apart
from aia_core.provenance.watermark import marked_rgbs
from aia_core.runtime.executor import flat_map, read_ahead
from aia_core.runtime.progress import Progress, counted
from aia_core.types.mint import Mint
from aia_core.types.patch import interleaved


def write_pair(
    mint: Mint, folder: Path, format: str, progress: Progress, *, label: bool = False, layers: bool = False
) -> None:
    """Marked, but not yet signed. Frames without a patch pass through, with an empty matte."""
    track = mint.track
    encoding = Encoding(track.clip, format)
    with (
        writing(saved_path(folder, "swap", format), encoding) as write_swap,
        writing_matte(saved_path(folder, "matte", format), encoding) as write_matte,
        writing_layers(folder, encoding) if layers else nullcontext() as write_layers,
        closing(read_ahead(track.clip.plates())) as decoded,
    ):
        plates = counted(decoded, "Saving", track.length, progress)
        for frame, (plate, faces) in enumerate(zip(plates, all_overlays(mint), strict=True)):
            overlays = [*faces, label_above(plate.picture, faces)] if label else faces
            write_swap(plate, overlays)
            write_matte(plate, matte_of(overlays, *track.size))
            if write_layers:
                write_layers(plate, overlays, _parts(mint, frame, matte_of(faces, *track.size)))


def saved_swap(folder: Path, format: str) -> Clip:
    return open_clip(saved_path(folder, "swap", format))


def as_saved(mint: Mint, folder: Path, format: str, progress: Progress) -> Mint:
    """The mint with its patches cut from the saved video instead, and no scores yet."""
    # Closed on a cancel too: Windows cannot remove a folder with an open file in it.
    with closing(saved_swap(folder, format).frames()) as decoded:
        patches = {
            frame: mint.patches[frame].showing(mint.patches[frame].box.cut(rgb))
            for frame, rgb in enumerate(counted(decoded, "Reading back", mint.track.length, progress))
            if frame in mint.patches
        }
    return replace(mint, patches=patches, scores={})


def all_overlays(mint: Mint) -> Iterator[list[Overlay]]:
    """For each frame, the overlays of everyone who is swapped in it."""
    people = mint.everyone
    frames = zip(*map(face_overlays, people), strict=True)
    return (apart(people, frame, overlays) for frame, overlays in enumerate(frames))


def face_overlays(mint: Mint, frames: Sequence[int] | None = None) -> Iterator[list[Overlay]]:
    """For each frame, or each of `frames`, its patch if it has one, as it may leave the pack: with the watermark."""
    track, wanted = mint.track, range(mint.track.length) if frames is None else frames

    def overlays(batch: list[int]) -> Iterator[Overlay]:
        patches = [mint.patches[frame] for frame in batch]
        for patch, after in zip(patches, marked_rgbs(patches), strict=True):
            before = interleaved(track.observations[patch.frame].plate.read())
            (rows, columns), in_box = patch.box.shared(*track.size)
            pictures = before, after, swap_matte(patch, before, after), patch.rgb
            yield Overlay(columns.start, rows.start, *(picture[in_box] for picture in pictures))

    made = flat_map(overlays, track.batches(frame for frame in wanted if frame in mint.patches), "cpu")
    return ([next(made)] if frame in mint.patches else [] for frame in wanted)


def _parts(mint: Mint, frame: int, matte: Bytes) -> dict[str, Bytes]:
    """Each part's matte over the whole frame, given the faces'."""
    parts = {name: np.zeros_like(matte) for name in PARTS}
    for one in (one for one in mint.everyone if frame in one.patches):
        patch = one.patches[frame]
        in_frame, in_box = patch.box.shared(*mint.track.size)
        for name, part in part_mattes(patch, one.track.observations[frame], patch.box.cut(matte)).items():
            parts[name][in_frame] = np.maximum(parts[name][in_frame], part[in_box])
    return parts

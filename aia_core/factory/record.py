"""What a pair needs beside its mint folder: the real half of the quadruplet, and what the track knew of its pose."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from aia_core.factory.jobs import Job
from aia_core.factory.store import replacing, write_json
from aia_core.ops.arrays import Bytes
from aia_core.tracking.view import covered, most_frontal, turn
from aia_core.types.mint import Mint


def write_record(job: Job, pair: str, mint: Mint) -> None:
    """Every picture written here is real. The swapped ones leave through `output.save`."""
    row, store, track, portrait = job.rows[pair], job.store, mint.track, mint.identity.portraits[0]
    clip = track.clip
    sources = {
        "real_video": clip.sha256[:20] + ("" if clip.path.is_dir() else clip.path.suffix.lower()),
        "real_image": f"{job.take}.png",
        "generated_image": f"{portrait.sha256[:20]}.png",
    }
    _copy(clip.path, store.source(sources["real_video"]))
    _keep(most_frontal(track), store.source(sources["real_image"]))
    _keep(portrait.rgb, store.source(sources["generated_image"]))
    record = {
        "clip": row.take.clip,
        "face": "|".join(row.faces),
        "max_yaw": round(max(turn(seen) for seen in track.observations.values()), 1),
        "max_covered": round(max(covered(seen) for seen in track.observations.values()), 3),
        **{name: f"sources/{file}" for name, file in sources.items()},
    }
    write_json(store.record(pair), record)


def _keep(rgb: Bytes, path: Path) -> None:
    if not path.exists():
        with replacing(path) as draft:
            Image.fromarray(np.ascontiguousarray(rgb)).save(draft)


def _copy(source: Path, path: Path) -> None:
    try:
        if not path.exists():
            with replacing(path) as draft:
                (shutil.copytree if source.is_dir() else shutil.copyfile)(source, draft)
    except OSError:
        if not path.exists():  # Otherwise another worker, with another part of this clip, was quicker.
            raise

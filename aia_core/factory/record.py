"""What a pair needs beside its mint folder: the real half of the quadruplet, and what the track knew of its pose."""

import shutil
from pathlib import Path

from aia_core.factory.jobs import Job
from aia_core.factory.reference import keep_generated, keep_real
from aia_core.factory.statements import names_of
from aia_core.factory.store import replacing, write_json
from aia_core.tracking.view import covered, turn
from aia_core.types.mint import Mint


def write_record(job: Job, pair: str, mint: Mint) -> None:
    """Every picture written here is real. The swapped ones leave through `output.save`."""
    row, store, track = job.rows[pair], job.store, mint.track
    clip = track.clip
    video = clip.sha256[:20] + ("" if clip.path.is_dir() else clip.path.suffix.lower())
    _copy(clip.path, store.source(video))
    real_image, frame = keep_real(store, job.take, track)
    record = {
        "clip": row.take.clip,
        "face": "|".join(row.faces),
        "names": names_of(row),
        "max_yaw": round(max(turn(seen) for seen in track.observations.values()), 1),
        "max_covered": round(max(covered(seen) for seen in track.observations.values()), 3),
        "real_video": f"sources/{video}",
        "real_image": real_image,
        "real_image_frame": frame,
        "generated_image": keep_generated(store, mint.identity.portraits[0]),
    }
    write_json(store.record(pair), record)


def _copy(source: Path, path: Path) -> None:
    try:
        if not path.exists():
            with replacing(path) as draft:
                (shutil.copytree if source.is_dir() else shutil.copyfile)(source, draft)
    except OSError:
        if not path.exists():  # Otherwise another worker, with another part of this clip, was quicker.
            raise

"""Write the pairs that are in service as WebDataset shards, with a data card. They hold no embedding and no path."""

import io
import json
import shutil
import tarfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import astuple
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import pyarrow.compute as pc
from av.container import OutputContainer
from av.video.frame import PictureType
from PIL import Image

from aia_core.errors import InputError
from aia_core.factory import entries, index
from aia_core.factory.card import card_text
from aia_core.factory.keys import key
from aia_core.factory.loading.crops import fitted
from aia_core.factory.loading.pair import Pair
from aia_core.factory.loading.service import in_service
from aia_core.factory.people.splits import SPLITS, UNUSED
from aia_core.factory.people.uses import note_use
from aia_core.factory.reference import renew_real
from aia_core.factory.store import Say, Store, read_json
from aia_core.media.clip import Clip, open_clip
from aia_core.media.writer import write_as_seen
from aia_core.output.folder import check_free, publish, staging
from aia_core.output.seal import CERTIFICATE
from aia_core.provenance import credentials
from aia_core.provenance.keys import signing_key
from aia_core.runtime.fetch import sha256_of
from aia_core.runtime.progress import Progress, counted, silent

_COLUMNS = (
    *(
        "pair",
        "split",
        "verdict",
        "reasons",
        "difficulty",
        "pose",
        "identity_min",
        "identity_mean",
        "source_max",
        "tau",
    ),
    *("frames", "width", "height", "person_a", "person_b"),
)
_ABOUT = """\
Made with AIA, as WebDataset shards. **Every `swap.mp4` is AI-generated**, watermarked and signed. The other pictures
show the faces of people whose consent is recorded with each sample. Stop using a sample after its `expires`.

| In a sample | Content |
| --- | --- |
| `real.mp4`, `swap.mp4`, `matte.mp4` | The real frames of person A; the same with B's face; and where they differ. |
| `a.png`, `b.png` | A reference picture of each. `a_frame_is_outside` says that A's is not a frame of `real.mp4`. |
| `json` | Scores, `consent`, and for each frame `valid` and a steady square in `crops`: its centre x, y and its side. |
| `certificate.txt` | The mint's certificate, as JSON. Where its consent differs, that in `json` is the later. |"""


def export(
    folder: Path, output: Path, shard_mb: float, progress: Progress = silent, say: Say = print
) -> dict[str, int]:
    """Returns how many pairs each split has. `output` appears whole or not at all."""
    store = Store(folder.resolve())
    store.encoder()
    if not shard_mb > 0:
        raise InputError(f"the size of a shard is {shard_mb} MB; it must be above 0")
    check_free(output)
    with store.locked(say), staging(output) as scratch:
        (work := scratch / "work").mkdir()
        renew_real(store, say)
        table = index.update(store, say)
        table = table.filter(pc.field("split") != UNUSED)
        if not (rows := in_service(table).to_pylist()):  # In the order of their hashes, which shuffles them.
            raise InputError(f"{folder} has no pair in service to export; its README.md says why")
        with ExitStack() as stack:
            shards = {split: stack.enter_context(_Shards(scratch / split, shard_mb * 1e6)) for split in SPLITS}
            for row in counted(rows, "Exporting", len(rows), progress):
                shards[row["split"]].add(row["pair"], _sample(Pair(store, row), work))
        counts = {split: own.samples for split, own in shards.items() if own.samples}
        (scratch / "README.md").write_text(_header(counts) + card_text(store, table, _ABOUT), encoding="utf-8")
        shutil.rmtree(work)
        note_use(store, "export", output, (row["pair"] for row in rows))
        publish(scratch, output)
    return counts


class _Shards(ExitStack):
    """Numbered tar files in one folder. A new one begins once the last has reached `limit` bytes."""

    def __init__(self, folder: Path, limit: float) -> None:
        super().__init__()
        self._folder, self._limit, self._count, self.samples = folder, limit, 0, 0
        self._tar: tarfile.TarFile | None = None

    def add(self, key: str, members: Mapping[str, Path | bytes]) -> None:
        if self._tar is None or self._tar.offset >= self._limit:
            self.close()
            self._folder.mkdir(exist_ok=True)
            self._tar = self.enter_context(tarfile.open(self._folder / f"{self._count:06}.tar", "w"))  # noqa: SIM115
            self._count += 1
        for suffix, content in members.items():
            with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
                member = tarfile.TarInfo(f"{key}.{suffix}")  # With no owner and no time.
                member.size = file.seek(0, io.SEEK_END)
                file.seek(0)
                self._tar.addfile(member, file)
        self.samples += 1


def _header(counts: Mapping[str, int]) -> str:
    """What the Hugging Face libraries read of a card."""
    files = "".join(f"  - split: {split}\n    path: {split}/*.tar\n" for split in counts)
    return f"---\ntags:\n- synthetic\n- webdataset\nconfigs:\n- config_name: default\n  data_files:\n{files}---\n\n"


def _sample(pair: Pair, work: Path) -> dict[str, Path | bytes]:
    row, root = pair.row, pair.store.root
    real = work / f"{key(row['real_video'], row['start'], row['frames'])}.mp4"
    if not real.exists():
        _write_real(open_clip(root / row["real_video"], row["start"], row["frames"], whole=False), real)
    return {
        "real.mp4": real,
        "swap.mp4": _as_mp4(pair, "generated_video", work),
        "matte.mp4": _as_mp4(pair, "matte", work),
        "a.png": _png(pair, "real_image"),
        "b.png": _png(pair, "generated_image"),
        "json": json.dumps(_described(pair)).encode(),
        "certificate.txt": _certificate(pair),
    }


def _described(pair: Pair) -> dict[str, Any]:
    """With no null anywhere, since `datasets` takes each field's type from the first few samples."""
    row, records = pair.row, entries.consent_records(pair.certificate, read_json(pair.store.record(pair.row["pair"])))
    squares = (fitted(square, row["width"], row["height"]) for square in pair.squares)
    return {
        **{name: row[name] for name in _COLUMNS},
        "review": row["review"] or "",
        "expires": str(row["expires"] or ""),
        "consent": [
            {name: record[name] or "" for name in ("basis", "reference", "expires", "sha256")} for record in records
        ],
        "a_frame_is_outside": row["real_image_frame"] >= 0
        and not 0 <= row["real_image_frame"] - row["start"] < row["frames"],
        "valid": pair.valid.tolist(),
        "crops": [[round(float(number), 2) for number in astuple(square)[:3]] for square in squares],
    }


def _certificate(pair: Pair) -> Path | bytes:
    """The signed file itself, but for format 1, which has to lose its embeddings."""
    if pair.certificate["format"] > 1:
        return pair.store.pair(pair.row["pair"]) / CERTIFICATE

    def bare(block: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in block.items() if not name.endswith("embedding")}

    return json.dumps(json.loads(json.dumps(pair.certificate), object_hook=bare)).encode()


def _png(pair: Pair, column: str) -> bytes:
    Image.fromarray(pair.reference(column)).save(file := io.BytesIO(), "png", compress_level=3)
    return file.getvalue()


def _as_mp4(pair: Pair, column: str, work: Path) -> Path:
    """An MP4 goes as it is. Any other format becomes a lossless one, which keeps the watermark and is signed."""
    path, copy = pair.store.root / pair.row[column], work / f"{column}.mp4"
    if path.suffix == ".mp4":
        return path
    write_as_seen(copy, open_clip(path))
    credentials.sign(copy, signing_key(), certificate_sha256=sha256_of(path.parent / CERTIFICATE))
    return copy


def _write_real(clip: Clip, path: Path) -> None:
    """The frames as the loader sees them. The clip's sound and metadata stay behind."""
    with av.open(str(path), "w") as file:
        stream: av.VideoStream | None = None
        for number, picture in enumerate(clip.pictures()):
            if picture.format.name != "yuv420p" or picture.width % 2 or picture.height % 2:
                picture = av.VideoFrame.from_ndarray(clip.seen(picture), format="rgb24")
            stream = stream or _lossless_stream(file, picture, clip.facts.rate)
            picture.pts, picture.time_base, picture.pict_type = number, 1 / clip.facts.rate, PictureType.NONE
            file.mux(stream.encode(picture))
        assert stream
        file.mux(stream.encode(None))


def _lossless_stream(file: OutputContainer, first: av.VideoFrame, rate: Fraction) -> av.VideoStream:
    stream = file.add_stream(
        "libx264rgb" if first.format.is_rgb else "libx264", rate, {"qp": "0", "preset": "veryfast"}
    )
    assert isinstance(stream, av.VideoStream)
    stream.width, stream.height, stream.pix_fmt = first.width, first.height, first.format.name
    for tag in () if first.format.is_rgb else ("colorspace", "color_range", "color_primaries", "color_trc"):
        setattr(stream.codec_context, tag, getattr(first, tag))
    return stream

"""The measures of the AHS paper's Table 1, for a folder of results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from aia_core.errors import InputError, MissingAssetError
from aia_core.geometry import landmarks
from aia_core.geometry.mesh import face_size
from aia_core.geometry.pose import pose_of
from aia_core.head.ahs import sources
from aia_core.head.canvas import references
from aia_core.head.crop import HeadCrop, crop_head
from aia_core.head.cutout import cut_out
from aia_core.head.parts import parts_of
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_bytes
from aia_core.ops.filters import resize
from aia_core.ops.frechet import frechet
from aia_core.runtime.fetch import model_folders
from aia_core.runtime.libraries import require
from aia_core.runtime.progress import Progress, counted, silent
from aia_core.tracking.portrait import read_portrait
from aia_core.training.pictures import files_in
from aia_core.types.encoder import Encoder, chip

INCEPTION = "inception-2015-12-05.pt"
_ROLES = ("head", "body", "result")

Embed = Callable[[HeadCrop], Floats]


def orientation_error(first: Floats, second: Floats) -> float:
    """Degrees: the length of the difference in yaw, pitch and roll between two meshes."""
    return float(np.linalg.norm((pose_of(first).angles - pose_of(second).angles + 180) % 360 - 180))


def expression_error(first: Floats, second: Floats) -> float:
    """How differently the eyes and the mouth are opened and curved: the RMS, in hundredths of the face's height."""
    return float(100 * np.sqrt(np.mean(np.square(_expression(first) - _expression(second)))))


def _expression(mesh: Floats) -> Floats:
    heights = pose_of(mesh).to_head(mesh)[:, 1] * pose_of(mesh).scale / face_size(mesh)
    return np.concatenate(
        [heights[[*upper, *lower]] - heights[[upper[0], upper[-1]]].mean() for upper, lower in landmarks.OPENINGS]
    )


def compared(head: HeadCrop, body: HeadCrop, result: HeadCrop, encoder: Encoder) -> dict[str, float]:
    wanted, old, got = encoder.embed([chip(encoder, one.photo, one.placed) for one in (head, body, result)])
    return {
        "identity": float(got @ wanted),
        "identity_to_body": float(got @ old),
        "orientation": orientation_error(result.placed, body.placed),
        "expression": expression_error(result.placed, body.placed),
    }


def measure(folder: Path, encoder: Encoder, device: str, progress: Progress = silent) -> dict[str, Any]:
    """`folder` holds head/, body/ and result/, with pictures of the same names. A measure without weights is None."""
    heads, bodies, results = ({file.stem: file for file in files_in(folder / role)} for role in _ROLES)
    if lone := results.keys() - (heads.keys() & bodies.keys()):
        raise InputError(f"the result {min(lone)} has no picture of that name in both head/ and body/")
    clip, inception = _clip(device), _inception(device)
    rows, faceless, features = {}, [], []
    for name, file in counted(results.items(), "Measuring", len(results), progress):
        head, body = (crop_head(read_portrait(files[name])) for files in (heads, bodies))
        try:
            result = crop_head(read_portrait(file))
        except InputError:  # A failed swap is a finding, and no fault of the input.
            faceless.append(name)
            continue
        rows[name] = compared(head, body, result, encoder)
        if clip:
            rows[name]["clip_i"] = float(clip(head) @ clip(result))
        if inception:
            features.append([inception(body), inception(result)])
    if not rows:
        raise InputError(f"{folder / 'result'} holds no picture with a clear face")
    means = {key: float(np.mean([row[key] for row in rows.values()])) for key in next(iter(rows.values()))}
    fid = frechet(*np.stack(features, axis=1)) if len(features) > 1 else None
    summary = {**means, "clip_i": means.get("clip_i"), "fid": fid}
    return {"encoder": encoder.name, "mean": summary, "no_face": faceless, "pairs": rows}


def _clip(device: str) -> Embed | None:
    """The head encoder's CLIP, on the head alone."""
    try:
        require("CLIP-I", "transformers")
        folder = sources.ADAPTER.folder(download=False) / sources.IMAGE_ENCODER
    except MissingAssetError:
        return None
    import transformers

    from aia_core.head.ahs.encoders import for_clip

    library: Any = transformers
    clip = library.CLIPVisionModelWithProjection.from_pretrained(folder).to(device)

    @torch.no_grad()
    def embed(head_crop: HeadCrop) -> Floats:
        head, _ = references(cut_out(head_crop, parts_of(head_crop)), clip.config.image_size)
        vector: Tensor = clip(for_clip(head, clip)).image_embeds[0].float()
        return np.asarray((vector / vector.norm()).cpu())

    return embed


def _inception(device: str) -> Embed | None:
    """The TorchScript port of the Inception network that FID is defined on."""
    file = next(filter(Path.is_file, (folder / INCEPTION for folder in model_folders())), None)
    if file is None:
        return None
    try:
        net = torch.jit.load(file, device).eval()
    except RuntimeError:
        raise MissingAssetError(f"{file} is damaged or is not TorchScript; get it again") from None

    @torch.no_grad()
    def embed(head_crop: HeadCrop) -> Floats:
        levels = 255 * resize(from_bytes([head_crop.photo.transpose(2, 0, 1)], device), 299, 299)
        return np.asarray(net(levels, return_features=True)[0].cpu())

    return embed

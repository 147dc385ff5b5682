"""A single swapped picture that leaves the pack: marked for a wire, and also signed for a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
from PIL import Image

from aia_core.errors import InputError, RefusedError
from aia_core.media import NOTICE
from aia_core.media.label import label_over
from aia_core.media.writer import write_png
from aia_core.ops.arrays import Bytes, Floats
from aia_core.output.folder import staging_beside
from aia_core.provenance import credentials
from aia_core.provenance.consent import Consent
from aia_core.provenance.keys import signing_key
from aia_core.provenance.watermark import marked_face

_JPEG = (".jpg", ".jpeg")


def marked_still(
    rgb: Bytes, matte: Bytes, mesh: Floats, consents: Sequence[Consent], *, label: bool = False
) -> tuple[Bytes, Bytes]:
    """The picture (H, W, 3) with the watermark on the face near `mesh`, and its matte (H, W), label included.

    `consents` are those of everyone in it, as the gate gave them. They must still hold today.
    """
    if not consents:
        raise RefusedError("consent is needed from everyone in the picture")
    for consent in consents:
        consent.statement.check("a person in the picture")
    rgb, matte = marked_face(rgb, matte, mesh), matte.copy()
    if label:
        plate = label_over(rgb)
        rgb[plate.region], matte[plate.region] = plate.after, 255
    return rgb, matte


def save_still(
    path: Path, rgb: Bytes, matte: Bytes, mesh: Floats, consents: Sequence[Consent], *, label: bool = False
) -> tuple[Bytes, Bytes]:
    """Save `marked_still`'s picture as a new, signed PNG or JPEG file, and return it with its matte."""
    check_still(path)
    picture, matte = marked_still(rgb, matte, mesh, consents, label=label)
    write_signed(path, picture, consent=[consent.statement.basis for consent in consents])
    return picture, matte


def check_still(path: Path) -> None:
    """Refuse, before any work is done, a name or a key that would fail at the end of it."""
    if path.suffix.lower() not in (".png", *_JPEG):
        raise InputError(f"{path} must end in .png or .jpg, the picture formats that AIA signs")
    if path.exists():
        raise InputError(f"{path} already exists; choose a new name")
    credentials.check_key(signing_key())


def check_matte(path: Path, picture: Path) -> None:
    """The same for the matte that is to go with a picture."""
    if path.suffix.lower() != ".png" or path.resolve() == picture.resolve():
        raise InputError(f"{path} cannot be the matte; give it a name of its own that ends in .png")
    check_still(path)


def save_matte(path: Path, matte: Bytes, picture: Path) -> None:
    """Save (H, W) beside a new picture, which is removed again if that fails."""
    try:
        write_signed(path, cv2.merge([matte] * 3))
    except BaseException:
        picture.unlink()
        raise


def write_signed(path: Path, rgb: Bytes, **statement: Any) -> None:
    """Write a picture whose swapped faces are marked already. It appears signed or not at all."""
    key = signing_key()
    with staging_beside(path) as scratch:
        if path.suffix.lower() in _JPEG:
            Image.fromarray(rgb).save(draft := scratch / "still.jpg", quality=95, subsampling=0, comment=NOTICE)
        else:
            write_png(draft := scratch / "still.png", rgb)
        credentials.sign(draft, key, **statement)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)

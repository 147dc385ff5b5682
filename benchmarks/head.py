"""The head swap's draft: likeness by dlib itself, pose and expression, and a sheet of the results to look at."""

import itertools
import tempfile
import time
from pathlib import Path

import dlib
import numpy as np
from common import CONSENT, Footage, row, run
from PIL import Image

from aia_core import gate, headswap, registry
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.settings import HeadSettings
from aia_core.tracking.portrait import read_portrait
from aia_core.training.head_measures import expression_error, orientation_error
from aia_core.types.encoder import chip

LONG = ("woman_red_long_hair", "woman_long_auburn_hair", "man_long_grey_hair_beard", "woman_grey_long_hair")
SHORT = ("man_brown_hair_stubble", "man_afro_smiling", "older_adult_short_grey_hair", "man_short_fair_hair_beard")
OTHERS = (
    "woman_elderly_lilac_bob",
    "man_elderly_glasses",
    "man_elderly_white_hair_smiling",
    "upper_body_man_red_hair",
    "upper_body_elderly_woman_teal_hair",
)
PAIRS = {
    "long onto short": [*zip(LONG, SHORT, strict=True), *zip(LONG, reversed(SHORT), strict=True)],
    "short onto long": [*zip(SHORT, LONG, strict=True), *zip(SHORT, reversed(LONG), strict=True)],
    "others": list(itertools.pairwise((SHORT[0], *OTHERS)))[1:],
}
TILE = 380


def draft(footage: Footage) -> None:
    """Each result is saved as a marked PNG, and read again as a stranger's would be."""
    network, aligner = dlib.face_recognition_model_v1(str(fetch(assets.DLIB_RESNET))), registry.encoder("dlib", "cpu")
    folder, sheet = Path(tempfile.mkdtemp(prefix="aia-head-")), Image.new("RGB", (5 * TILE, 4 * TILE))
    rows: dict[str, list[list[float]]] = {kind: [] for kind in PAIRS}
    for index, (kind, names) in enumerate((kind, names) for kind, pairs in PAIRS.items() for names in pairs):
        head, body = (gate.load_identity([footage.face(name)], CONSENT) for name in names)
        began = time.process_time()
        swapped = headswap.swap(head, body, HeadSettings(parser="off", device="cpu"))
        seconds = time.process_time() - began
        swapped.save(path := folder / f"{'_on_'.join(names)}.png")
        result, new, old = read_portrait(path), head.portraits[0], body.portraits[0]
        got, b, a = (
            np.array(network.compute_face_descriptor(chip(aligner, p.rgb, p.mesh))) for p in (result, new, old)
        )
        changed = int((result.photo.read() != old.photo.read())[swapped.matte == 0].sum())
        errors = [
            error(one.placed, old.placed) for error in (orientation_error, expression_error) for one in (result, new)
        ]
        rows[kind].append([np.linalg.norm(got - b), np.linalg.norm(got - a), *errors, changed, seconds])
        row(*names, *map(float, rows[kind][-1]), "too far" if swapped.notes[1:] else "")
        picture = Image.open(path)
        picture.thumbnail((TILE, TILE))
        sheet.paste(picture, (index % 5 * TILE, index // 5 * TILE))
    row("median (worst)", "to B", "to A", "orientation", "unposed", "expression", "unposed", "changed outside", "CPU s")
    for kind, values in (rows | {"all": list(itertools.chain(*rows.values()))}).items():
        worst = np.where(np.arange(8) == 1, np.min(values, 0), np.max(values, 0))
        row(
            f"{kind} ({len(values)})", *(f"{m:.2f} ({w:.2f})" for m, w in zip(np.median(values, 0), worst, strict=True))
        )
    sheet.save(folder / "sheet.jpg")
    print(f"The pictures are in {folder}")


if __name__ == "__main__":
    run(__doc__, {"draft": draft})

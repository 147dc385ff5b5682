"""Check what a certificate says against the saved video, and against itself. A signature shows only who said it."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from aia_core import registry
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.media.clip import Clip
from aia_core.media.writer import saved_path
from aia_core.ops.arrays import Floats
from aia_core.output.certificate import Certificate
from aia_core.output.embeddings import People, Person
from aia_core.output.people import worst_verdict
from aia_core.output.verdict import frame_list
from aia_core.referees.margins import ceiling_margin, identity_margin, middle_band_margin, spectral_margin
from aia_core.runtime.progress import Progress, counted
from aia_core.types.certificate import per_person, whose
from aia_core.types.encoder import chip_at

TOLERANCE = 0.01
"""How far a score may be from the certificate's. Machines convert YUV to RGB differently, by a level or two."""

_ROUNDING = 2e-5  # The certificate keeps five places.
_BATCH = 16
_HELD_OUT = "identity.held_out"


def video_of(folder: Path, certificate: Certificate) -> Path:
    return saved_path(folder, "swap", certificate["settings"]["format"])


def margins(certificate: Certificate) -> Floats:
    """Each frame's least margin on any channel: below 0 where it fails, and NaN where the subject is absent."""
    spectral, pulse = certificate["spectral"], certificate["pulse"]
    rows = [
        identity_margin(np.array(block["scores"], float), np.array(block["source_scores"], float), block["tau"])
        for key, block in _encoders(certificate).items()
        if key != _HELD_OUT
    ]
    if spectral["epsilon"]:
        rows.append(spectral_margin(np.array(spectral["scores"], float), spectral["epsilon"]))
    if spectral["epsilon"] and (middle := spectral.get("middle")):  # Format 1 has neither this nor `unmeasured`.
        rows.append(middle_band_margin(np.array(middle["scores"], float), middle["floor"]))
        rows[-1][spectral["unmeasured"]] = -1
    if expression := certificate.get("expression"):  # Release 0.1.0 had no such channel, and named no roles.
        rows.append(ceiling_margin(np.array(expression["scores"], float), expression["limit"]))
    if all(block.get("role") == "driver" for key, block in _encoders(certificate).items() if key != _HELD_OUT):
        rows.append(np.minimum(rows[0], -1))
    if resemblance := certificate["identity"].get("resemblance"):
        rows.append(np.minimum(rows[0], ceiling_margin(resemblance["score"], resemblance["limit"])))
    least, anchors = np.fmin.reduce(rows), certificate["anchors"]
    least[anchors] = np.fmin(least[anchors], ceiling_margin(np.array(pulse["scores"], float), pulse["limit"]))
    least[certificate["untracked"]] = -1
    least[[frame for flaw in certificate.get("flaws", ()) for frame in flaw["frames"]]] = -1  # Format 1 has none.
    return least


def contradictions(certificate: Certificate) -> Iterator[str]:
    """Where the summary figures or the verdict do not follow from the certificate's own scores."""
    people = per_person(certificate)
    for own in people:
        yield from (whose(own) + found for found in _contradictions(own))
    if certificate["verdict"] != (worst := worst_verdict([own["verdict"] for own in people])):
        yield f"the verdict is {certificate['verdict']!r}, but those of its people make it {worst!r}"


def _contradictions(certificate: Certificate) -> Iterator[str]:
    spectral = certificate["spectral"]
    summaries = {"spectral.max_abs": (spectral["max_abs"], np.nanmax(np.abs(np.array(spectral["scores"], float))))}
    for key, block in _encoders(certificate).items():
        to_b, to_a = np.array(block["scores"], float), np.array(block["source_scores"], float)
        summaries[f"{key}.min"] = block["min"], np.nanmin(to_b)
        summaries[f"{key}.source_max"] = block["source_max"], np.nanmax(to_a)
    for key, (stated, found) in summaries.items():
        if not abs(stated - found) <= _ROUNDING:
            yield f"{key} is {stated}, but the scores give {found}"
    least, verdict = np.nanmin(margins(certificate)), certificate["verdict"]
    fair = ["accepted"] * bool(least >= -_ROUNDING) + ["flagged"] * bool(least <= _ROUNDING)
    if verdict not in fair:
        yield f"the verdict is {verdict!r}, but the scores make it {fair[0]!r}"


def disagreements(clip: Clip, certificate: Certificate, people: People, progress: Progress) -> Iterator[str]:
    """Equation 1 again for every person, frame and encoder, from the stored embeddings and crops."""
    for own, (a, b) in zip(per_person(certificate), people.pairs, strict=True):
        yield from (whose(own) + found for found in _disagreements(clip, own, a, b, progress))


def _disagreements(clip: Clip, certificate: Certificate, a: Person, b: Person, progress: Progress) -> Iterator[str]:
    for key, block in _encoders(certificate).items():
        if {certificate["frames"], len(block["scores"]), len(block["crops"])} != {clip.length}:
            yield f"the video has {clip.length} frames, which is not what frames, {key}.scores and {key}.crops all say"
            return
        name = block["encoder"]
        seen = _embedded(clip, block, certificate, len(b.embeddings[name]), progress)
        for scores, person in (("scores", b), ("source_scores", a)):
            stated, found = np.array(block[scores], float), seen @ person.embeddings[name]
            if wrong := np.flatnonzero(~np.isclose(stated, found, 0, TOLERANCE, equal_nan=True)).tolist():
                yield (
                    f"{key}.{scores} disagree with the video at {frame_list(wrong)}"
                    f" (frame {wrong[0]} states {stated[wrong[0]]:.3f} and scores {found[wrong[0]]:.3f})"
                )


def _encoders(certificate: Certificate) -> dict[str, dict[str, Any]]:
    """Each encoder's part of the certificate, by its key."""
    identity = certificate["identity"]
    further = {f"identity.further[{index}]": block for index, block in enumerate(identity["further"])}
    return {"identity": identity, **further, **({_HELD_OUT: identity["held_out"]} if identity["held_out"] else {})}


def _embedded(clip: Clip, block: dict[str, Any], certificate: Certificate, size: int, progress: Progress) -> Floats:
    """(frames, size), and not a number where the subject is absent."""
    models = [model["name"] for model in certificate["models"]]
    encoder, crops = registry.certified_encoder(block["encoder"], models), block["crops"]
    chips = (
        (frame, chip_at(encoder, rgb, RotatedBox(*crops[frame])))
        for frame, rgb in enumerate(counted(clip.frames(), "Scoring identity", clip.length, progress))
        if crops[frame] is not None
    )
    seen = np.full((clip.length, size), np.nan, np.float32)
    while batch := dict(itertools.islice(chips, _BATCH)):
        seen[list(batch)] = encoder.embed(list(batch.values()))
    return seen

"""Save a mint with its marks, and certify what was saved."""

import json
import time
from dataclasses import replace
from pathlib import Path

from aia_core import gate, steps
from aia_core.errors import InputError
from aia_core.media.formats import Encoding, format_for
from aia_core.media.writer import write_png
from aia_core.output.certificate import Certificate, certify
from aia_core.output.delivery import Delivery
from aia_core.output.earlier import earlier_embeddings, for_the_video
from aia_core.output.embeddings import embeddings_of, write_embeddings
from aia_core.output.folder import publish, staging
from aia_core.output.pair import as_saved, saved_swap, write_pair
from aia_core.output.people import combined
from aia_core.output.report import draw_report
from aia_core.output.review import write_review
from aia_core.output.seal import CERTIFICATE, REPORT, seal
from aia_core.provenance.credentials import check_key
from aia_core.provenance.keys import signing_key
from aia_core.provenance.lineage import file_of
from aia_core.referees.expression import ExpressionReferee
from aia_core.referees.pulse import PulseReferee
from aia_core.runtime.progress import Progress, silent
from aia_core.settings import DEFAULTS, check
from aia_core.types.mint import ONLY_ANCHORS, Mint


def save(
    mint: Mint,
    folder: Path,
    format: str = DEFAULTS.format,
    progress: Progress = silent,
    *,
    label: bool = False,
    layers: bool = False,
    review: bool = False,
) -> Certificate:
    """Write the mint folder and return its certificate. A rejected mint writes nothing.

    The watermark and the encoder change the pixels, so every score is taken again from what a reader will decode.
    """
    check(format=format)
    gate.check_consent(mint)
    if any(one.patches.keys() != one.track.observations.keys() or not one.recipe.synthesizer for one in mint.everyone):
        raise InputError(ONLY_ANCHORS)
    key = signing_key()
    check_key(key)
    clip = mint.track.clip
    format = format_for(clip, format)
    delivery = Delivery(Encoding(clip, format), label, layers, review)
    with staging(folder) as scratch:
        began = time.perf_counter()
        write_pair(mint, scratch, format, progress, label=label, layers=layers)
        mint = replace(mint, cost=mint.cost.plus("save", began))
        people = [_scored_as_saved(one, scratch, format, progress) for one in mint.everyone]
        own, *others = map(embeddings_of, people)
        private = write_embeddings(scratch, *own, earlier_embeddings(mint), others)
        certificate = combined(people, [certify(one, delivery, private) for one in people])
        if certificate["verdict"] != "rejected":
            if review:
                write_review(scratch, clip, saved_swap(scratch, format), certificate, progress)
            write_png(scratch / REPORT, draw_report(people, certificate))
            (scratch / CERTIFICATE).write_text(_as_json(certificate), encoding="utf-8", newline="\n")
            seal(scratch, key, progress, file_of(clip), **for_the_video(people[-1], certificate))
            publish(scratch, folder)
    return certificate


def _scored_as_saved(mint: Mint, folder: Path, format: str, progress: Progress) -> Mint:
    began = time.perf_counter()
    saved = _with_every_referee(as_saved(mint, folder, format, progress))
    saved = replace(saved, cost=saved.cost.plus("save", began))
    return saved.with_scores(sorted(saved.patches), saved.recipe.referees.values(), progress)


def _with_every_referee(mint: Mint) -> Mint:
    """Nothing is certified without identity, expression and pulse. With no spectral gate, h is only recorded."""
    identity = mint.recipe.referees.get("identity") or steps.identity_referee(mint)
    standing = (identity, steps.spectral_referee(mint, None), PulseReferee(), ExpressionReferee())
    referees = {**{referee.channel: referee for referee in standing}, **mint.recipe.referees}
    return replace(mint, recipe=replace(mint.recipe, referees=referees))


def _as_json(certificate: Certificate) -> str:
    """One top-level key to a line, so that the verdict is not buried under thousands of scores."""
    lines = (
        f' "{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}' for key, value in certificate.items()
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"

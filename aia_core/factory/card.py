"""The data card. It holds counts and AIA's own words, and no text from a manifest."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from aia_core.factory.splits import SPLITS, UNUSED
from aia_core.factory.store import FORMAT, Store, replacing
from aia_core.tracking.view import POSES

_CARD = """\
# Face-swapped video pairs

Made with AIA, in data set format {format}. **Every video under `pairs/` is AI-generated**, watermarked and signed.
The certificates and the index hold face embeddings, which are biometric data, and `sources/` holds real faces.

{pairs} pairs, of {people} people as the `{encoder}` encoder tells them apart. {rejected} more were rejected.

## Yield by pose

A pair counts under the largest yaw in its clip. A flagged pair failed a check and is kept as a hard example.

{poses}

## Splits

No person is in two splits. A pair whose two people are in different splits is `{unused}`.

{splits}

## Consent

These are the operator's statements. The first to expire: {expires}.

{consent}

## Models and licences

A model's licence may limit what its output is used for. The clips and photos keep their own.

{models}
"""


def write_card(store: Store, index: pa.Table) -> None:
    def counts(*columns: str) -> Counter[tuple[str, ...]]:
        return Counter(zip(*(index[column].to_pylist() for column in columns), strict=True))

    def yields(column: str, names: Iterable[str]) -> str:
        found = counts(column, "verdict")
        rows = ((name, found[name, "accepted"], found[name, "flagged"]) for name in names)
        shown = [(name, good, bad, f"{good / (good + bad):.0%}" if good + bad else "") for name, good, bad in rows]
        return markdown((column.capitalize(), "Accepted", "Flagged", "Yield"), shown)

    models = pc.list_flatten(index["models"])
    used = pa.table({part: pc.struct_field(models, part) for part in ("name", "licence")})
    used = used.group_by(["name", "licence"]).aggregate([([], "count_all")]).sort_by("name")
    bases = sorted((*basis, count) for basis, count in counts("clip_consent", "face_consent").items())
    text = _CARD.format(
        format=FORMAT,
        pairs=len(index),
        people=len({*index["person_a"].to_pylist(), *index["person_b"].to_pylist()}),
        encoder=store.encoder(),
        rejected=len(store.names("rejected")),
        poses=yields("pose", POSES),
        unused=UNUSED,
        splits=yields("split", (*SPLITS, UNUSED)),
        expires=pc.min(index["expires"]).as_py() or "none",
        consent=markdown(("Person in the clip", "Person in the photo", "Pairs"), bases),
        models=markdown(("Model", "Licence", "Pairs"), (row.values() for row in used.to_pylist())),
    )
    with replacing(store.card) as draft:
        draft.write_text(text, encoding="utf-8")


def markdown(heads: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (heads, ["---"] * len(heads), *rows))

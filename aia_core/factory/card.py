"""The data card. It holds counts and AIA's own words, and no text from a manifest."""

import datetime
from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from aia_core.factory.loading.service import in_service, standings
from aia_core.factory.people.splits import SPLITS, UNUSED
from aia_core.factory.store import FORMAT, Store, replacing
from aia_core.tracking.view import POSES

_CARD = """\
# Face-swapped video pairs

{about}

{pairs} pairs, of {people} people, scored by the `{encoder}` encoder. Everything below counts these pairs alone.
{rejected} more were rejected when they were minted.

| Review and consent, on {today} | Pairs |
| --- | --- |
| Accepted in review, and counted as accepted | {reviewed} |
| Left out: rejected in review | {standings[rejected]} |
| Left out: consent has expired | {standings[expired]} |
| Left out: may show a person who was forgotten | {standings[held]} |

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
_ABOUT = f"""\
Made with AIA, in data set format {FORMAT}. **Every video under `pairs/` is AI-generated**, watermarked and signed.
This folder holds real faces, face embeddings and the names of files. To share the pairs, use `aia export`."""


def write_card(store: Store, index: pa.Table) -> None:
    with replacing(store.card) as draft:
        draft.write_text(card_text(store, index, _ABOUT), encoding="utf-8")


def card_text(store: Store, every_pair: pa.Table, about: str) -> str:
    index = in_service(every_pair)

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
    return _CARD.format(
        about=about,
        today=datetime.date.today(),
        reviewed=index["review"].to_pylist().count("accepted"),
        standings=Counter(standings(every_pair)),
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


def markdown(heads: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (heads, ["---"] * len(heads), *rows))

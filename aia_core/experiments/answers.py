"""Score the answers that raters return from E6's page."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from aia_core.errors import InputError
from aia_core.experiments.cases import MODES
from aia_core.experiments.statistics import Row, by_clip, interval, paired, verdict, where
from aia_core.experiments.study import CONTROL, FORMAT, KEY, SIDES
from aia_core.factory.card import markdown
from aia_core.factory.store import read_json

_NEAR = 0.1  # How far above the controls' rate still counts as at it.


def score(folder: Path, files: Sequence[Path]) -> str:
    """Markdown: how often each condition's crop was picked as the filtered one, and the verdict."""
    key = read_json(folder / KEY)
    if key.get("format") != FORMAT:
        raise InputError(f"{folder / KEY} has format {key.get('format')}, and this AIA reads {FORMAT}")
    rows, table, verdicts = list(_rows(key, files)), [], []
    for mode in MODES:
        own = where(rows, mode=mode)
        rates = {name: by_clip(own, "picked", condition=name) for name in sorted({row["condition"] for row in own})}
        table += [(mode, name, len(where(own, condition=name)), f"{interval(rates[name]):.0%}") for name in rates]
        fall = paired(rates.get("none", {}), rates.get("both", {}), operator.sub)
        above = paired(rates.get("both", {}), rates.get(CONTROL, {}), operator.sub)
        verdicts.append(
            f"- {mode}: that restoration hides the filtered look is {verdict([fall])} (picked {fall:.0%} less often);"
            f" that it reaches the controls' rate is {verdict([replace(above, mean=_NEAR - above.mean)])}"
            f" ({above:.0%} above it)."
        )
    heads = ("Mode", "Condition", "Answers", "Picked as filtered")
    return "\n".join(
        [f"Raters: {len(files)}. Intervals are 95%, over clips.", "", markdown(heads, table), "", *verdicts]
    )


def _rows(key: dict[str, Any], files: Sequence[Path]) -> Iterator[Row]:
    raters: dict[str, Path] = {}
    for file in files:
        sheet = read_json(file)
        answers, rater = sheet.get("answers"), str(sheet.get("rater"))
        if sheet.get("study") != key["study"] or not isinstance(answers, dict):
            raise InputError(f"{file} does not hold answers to this study")
        if rater in raters:
            raise InputError(f"{file} and {raters[rater]} are from one sitting; give one of them")
        raters[rater] = file
        for number, trial in key["trials"].items():
            if answers.get(number) not in SIDES:
                raise InputError(f"{file} has neither left nor right for pair {number}")
            yield {**trial, "picked": answers[number] == trial["side"]}

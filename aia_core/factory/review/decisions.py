"""A reviewer's decision on a pair. It lies beside the certificate, which is signed and never changes."""

import datetime
from pathlib import Path

from aia_core.errors import InputError
from aia_core.factory.store import read_json, write_json
from aia_core.output.seal import REVIEW

DECISIONS = ("accepted", "rejected")


def read_decision(folder: Path) -> str | None:
    """A file that cannot be read may have been a rejection, and counts as one."""
    if not (folder / REVIEW).exists():
        return None
    try:
        return "accepted" if read_json(folder / REVIEW).get("decision") == "accepted" else "rejected"
    except InputError:
        return "rejected"


def decide(folder: Path, decision: str | None) -> None:
    """None takes an earlier decision back."""
    if decision is None:
        (folder / REVIEW).unlink(missing_ok=True)
    elif decision in DECISIONS:
        now = datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds")
        write_json(folder / REVIEW, {"decision": decision, "time": now})
    else:
        raise InputError(f"the decision is {decision!r}; use {' or '.join(DECISIONS)}")

"""Consent as widgets. A workflow holds the basis with the SHA-256 of the file it was given for, and no name."""

import datetime
from typing import TYPE_CHECKING

from comfy_api.latest import io

from aia_core.errors import InputError, RefusedError
from aia_core.settings import CONSENT_BASES

from . import host

if TYPE_CHECKING:
    from aia_core.provenance.consent import Statement

NOT_GIVEN = "not given"


def inputs(person: str) -> list[io.Input]:
    return [
        io.Combo.Input(
            "consent",
            [NOT_GIVEN, *CONSENT_BASES],
            default=NOT_GIVEN,
            tooltip=f"Your statement about {person}: it is you (self), they signed a release (written), or they are "
            "generated (synthetic). It holds for this file only.",
        ),
        _text("consent_sha256", "The file that the consent covers. The editor fills it in when you choose the basis."),
        _text("consent_reference", "The release's number. It is saved in the workflow, so do not write a name."),
        _text("consent_expires", "The last day on which the consent holds, as YYYY-MM-DD. Empty: no end."),
    ]


def _text(name: str, tooltip: str) -> io.Input:
    return io.String.Input(name, default="", tooltip=tooltip, advanced=True)


def stated(
    about: str, sha256: str, consent: str, consent_sha256: str, consent_reference: str, consent_expires: str
) -> "Statement":
    """The statement in a loader's widgets, if it was given for the file with this hash."""
    from aia_core.provenance.consent import Consent, Statement

    try:
        expires = datetime.date.fromisoformat(consent_expires.strip()) if consent_expires.strip() else None
    except ValueError:
        raise InputError(f"consent_expires is {consent_expires!r}; write a date as YYYY-MM-DD") from None
    statement = Statement(consent, consent_reference.strip() or None, expires)
    try:
        Consent(statement, consent_sha256.strip().lower()).check(about, sha256)
    except RefusedError as refusal:
        # What arrives on a wire has no hash until now, so this is how the editor learns it.
        host.tell_editor("aia.consent", sha256=sha256)
        raise RefusedError(f"{refusal} (its SHA-256 is {sha256})") from None
    return statement

"""Consent records. A record is the operator's statement about one file, not a proof."""

import datetime
from dataclasses import dataclass

from aia_core.errors import RefusedError
from aia_core.settings import CONSENT_BASES


@dataclass(frozen=True)
class Statement:
    """What the operator states: the basis, a reference to the release, and the last day on which it holds."""

    basis: str
    reference: str | None = None
    expires: datetime.date | None = None

    def check(self, about: str) -> None:
        if self.basis not in CONSENT_BASES:
            raise RefusedError(f"consent is needed for {about}: state its basis as {' or '.join(CONSENT_BASES)}")
        if self.expires and self.expires < datetime.date.today():
            raise RefusedError(f"the consent for {about} expired on {self.expires}; get it renewed")


@dataclass(frozen=True)
class Consent:
    """A statement, bound to the SHA-256 of the file it covers."""

    statement: Statement
    sha256: str

    def check(self, about: str, sha256: str) -> None:
        self.statement.check(about)
        if sha256 != self.sha256:
            raise RefusedError(f"the consent for {about} was given for another file; give it again for this one")

    def record(self) -> dict[str, str | None]:
        """As the certificate holds it."""
        stated = self.statement
        expires = stated.expires.isoformat() if stated.expires else None
        return {"basis": stated.basis, "reference": stated.reference, "expires": expires, "sha256": self.sha256}

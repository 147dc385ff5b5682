"""The certificate as plain data. `output.certificate` writes it, and docs/certificate.md describes every key."""

from collections.abc import Mapping
from typing import Any


def per_person(certificate: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each person who was swapped, the certificate as it would be with that person alone."""
    common = {key: value for key, value in certificate.items() if key != "people"}
    return [common | own for own in certificate.get("people", [{}])]


def whose(own: Mapping[str, Any]) -> str:
    """What to put before a statement about one of `per_person`: nothing, if there is only one."""
    return f"person {own['person']}: " if "person" in own else ""

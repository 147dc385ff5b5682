"""Consent, the content screen and the marks."""

"""Errors whose message is written for the user."""


def cause_of(error: BaseException) -> str:
    """Another library's message, made short enough to quote in one of ours."""
    return " ".join(str(error).split())[:200]


class AIAError(Exception):
    """Something the user can fix. The message is one line: what was wrong, where, and what to do."""


class InputError(AIAError):
    """A file or a setting that cannot be used."""


class MissingAssetError(AIAError):
    """A model or sample that no source could supply."""


class RefusedError(AIAError):
    """A job that must not run: consent is missing, or the content screen stopped it."""

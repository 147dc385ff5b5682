"""Models that come as a folder from huggingface.co."""

from collections.abc import Sequence
from pathlib import Path

from aia_core.errors import MissingAssetError, cause_of
from aia_core.runtime.fetch import allowed_sources


def snapshot(name: str, patterns: Sequence[str], fix: str, *, download: bool = True) -> Path:
    """The folder that holds a repository's matching files. `fix` tells the user what to do if it cannot be had."""
    from huggingface_hub import snapshot_download

    offline = allowed_sources() != "all" or not download
    try:
        return Path(snapshot_download(name, allow_patterns=list(patterns), local_files_only=offline))
    except Exception as error:  # The hub's client and its network library each have errors of their own.
        why = "AIA_SOURCES allows no download of it" if offline else cause_of(error)
        raise MissingAssetError(f"{name} could not be had from huggingface.co ({why}); {fix}") from error

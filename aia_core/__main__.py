"""`python -m aia_core`, for a clone that is not installed."""

from aia_core.cli.main import run

run()

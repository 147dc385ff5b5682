"""The `aia` command: parse, run one subcommand, and turn errors into one line and an exit status.

Nothing heavy is imported until a subcommand runs, so that `--help` and a mistyped option answer at once.
"""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from aia_core import __version__
from aia_core.cli import (
    batch,
    demo,
    doctor,
    experiment,
    export,
    forget,
    headswap,
    measure,
    mint,
    models,
    review,
    train,
    verify,
)
from aia_core.errors import AIAError, InputError
from aia_core.runtime.host import claim_process

BAD_INPUT, INTERRUPTED = 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="aia", description="Mint certified face-swapped video pairs, with consent.")
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    for command in (
        demo,
        mint,
        headswap,
        verify,
        batch,
        review,
        export,
        forget,
        experiment,
        measure,
        train,
        models,
        doctor,
    ):
        command.register(commands.add_parser)
    return top


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        options = parser().parse_args(arguments)
        return int(options.run(options))
    except (AIAError, OSError) as error:
        print("aia:", *str(error).splitlines(), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("aia: interrupted", file=sys.stderr)
        return INTERRUPTED


def run() -> NoReturn:
    """The console script."""
    claim_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that being stopped also clears half-written files.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # τ and ε, on a Windows pipe.
    # Importing torch makes half a million objects that live to the end. Sweeping them, again and again, is wasted.
    gc.set_threshold(50_000)
    # Frames are already spread over the cores, and these libraries' own threads would spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    status: list[int] = []
    atexit.register(_leave, status)  # First in, so that it comes after every library's own clearing up.
    status.append(main())
    sys.exit(*status)


def _leave(status: list[int]) -> None:
    """End a finished command at once. Taking torch apart, object by object, would add a quarter of a second."""
    if status:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(*status)

"""`aia doctor`."""

import argparse

from aia_core.cli.console import AddParser
from aia_core.runtime.checkup import PROBLEM, findings


def register(add: AddParser) -> None:
    add("doctor", help="report the devices, providers and models in use, and how to fix them").set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    status = 0
    for finding in findings():
        print(f"{finding.state:8}{finding.subject}: {finding.detail}")
        if finding.fix:
            print(f"{'':10}{'fix' if finding.state == PROBLEM else 'to get it'}: {finding.fix}")
        status |= finding.state == PROBLEM
    return status

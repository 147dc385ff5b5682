"""Install the last commit in each of three ways, in a new environment each, and mint the samples twice with it.

    python -m tools.check_install [wheel] [git] [clone] [--python EXECUTABLE]

The first mint starts from an empty model cache. The second must make no request. Run this from the environment of
`make test`. Each way installs torch afresh, which takes up to 7 GB until it has finished.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.nodes.host import PACK, running, workflow

Job = Callable[[Path, dict[str, str]], Path]
"""Mints the samples somewhere in an empty folder, with these environment variables, and returns the mint folder."""


def pip(python: Path, *arguments: str | Path) -> None:
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True)


def cloned(target: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", PACK, target], check=True)
    return target


def command_line(python: Path) -> Job:
    def job(folder: Path, variables: dict[str, str]) -> Path:
        for arguments in (["demo", "-o", "mint"], ["verify", "mint"]):
            subprocess.run([python.with_name("aia"), *arguments], cwd=folder, env=os.environ | variables, check=True)
        return folder / "mint"

    return job


def wheel(python: Path, scratch: Path) -> Job:
    pip(python, "wheel", "--no-deps", "--wheel-dir", scratch, cloned(scratch / "source"))
    pip(python, "install", "--no-compile", *scratch.glob("*.whl"))
    return command_line(python)


def git(python: Path, scratch: Path) -> Job:
    pip(python, "install", "--no-compile", f"git+{PACK.as_uri()}")
    return command_line(python)


def clone(python: Path, scratch: Path) -> Job:
    """As a ComfyUI user has it: the host's libraries first, and the pack itself never installed."""
    for requirements in (PACK / "tests" / "nodes", cloned(scratch / "source")):
        pip(python, "install", "--no-compile", "--requirement", requirements / "requirements.txt")

    def job(folder: Path, variables: dict[str, str]) -> Path:
        cloned(folder / "custom_nodes" / "aia")
        with running(folder, python=python, **variables) as host:
            return host.folder(host.run(workflow("quick_draft")))

    return job


@contextmanager
def offline() -> Iterator[dict[str, str]]:
    """Variables that send every request to a proxy that never answers. It is an error if one arrives."""
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        proxies = {"http_proxy": address, "https_proxy": address, "no_proxy": ""}
        yield proxies | {name.upper(): value for name, value in proxies.items()}
        proxy.setblocking(False)
        with suppress(BlockingIOError):
            sys.exit(f"the second run used the network: {proxy.accept()[0].recv(100)!r}")


def check(install: Callable[[Path, Path], Job], interpreter: str) -> list[str]:
    """The verdicts of the two mints."""
    with tempfile.TemporaryDirectory(prefix="aia é ") as name:
        scratch = Path(name)
        subprocess.run([interpreter, "-m", "venv", scratch / "venv"], check=True)
        python = scratch / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        job = install(python, scratch)
        fresh = {"AIA_CACHE": str(scratch / "cache"), "AIA_CONFIG": str(scratch / "config"), "AIA_MODELS": ""}
        mints = [job(Path(tempfile.mkdtemp(dir=scratch)), fresh)]
        with offline() as variables:
            mints.append(job(Path(tempfile.mkdtemp(dir=scratch)), fresh | variables))
        return [json.loads((mint / "certificate.json").read_bytes())["verdict"] for mint in mints]


def main() -> int:
    ways = {way.__name__: way for way in (wheel, git, clone)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ways", nargs="*", default=ways, metavar="|".join(ways), help="default: all three")
    parser.add_argument("--python", default=sys.executable, help="the interpreter to make the environments from")
    options, status = parser.parse_args(), 0
    for install in [ways[name] for name in options.ways]:
        first, second = check(install, options.python)
        print(f"{install.__name__}: {first}, and {second} without a network", flush=True)
        status |= {first, second} != {"accepted"}
    return status


if __name__ == "__main__":
    sys.exit(main())

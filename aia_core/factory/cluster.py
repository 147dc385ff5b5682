"""Run jobs as Ray tasks. Ray places them, assigns the GPUs, and runs a task again when its worker dies."""

import importlib.util
import logging
import os
import secrets
import socket
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import torch

from aia_core.errors import AIAError, InputError, MissingAssetError, cause_of
from aia_core.factory.jobs import Job, Outcome, outcome_of
from aia_core.factory.worker import work

LOOPBACK = "127.0.0.1"

_RETRIES = 2
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DISABLE_IMPORT_WARNING": "1"}
# Despite its name, this is what keeps Ray on loopback on any system, and stops it probing a public address for its own.
_ALONE = {**_QUIET, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def check(address: str | None) -> None:
    """Raise, before any work is done, unless Ray is installed and the cluster answers. Ray would wait for minutes."""
    if importlib.util.find_spec("ray") is None:
        raise MissingAssetError("more than one worker needs Ray, which is not installed: pip install ray")
    if address is None:
        return
    try:
        place = urlsplit(f"//{address}")
        if not place.hostname or not place.port:
            raise ValueError("it needs a host and a port")
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(f"no Ray cluster answers at {address} ({error}); give its head node as HOST:PORT") from None


@contextmanager
def confined() -> Iterator[None]:
    """While this is open, a Ray that is started or joined talks to this machine alone."""
    with mock.patch.dict(os.environ, _ALONE):
        from ray._private import node, ray_constants

        # Even with no dashboard and no statistics, the API server asks the clouds' metadata addresses where it runs.
        # Ray has no switch for that, and tasks do not need the server.
        with (
            mock.patch.object(node.Node, "start_api_server"),
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", 0),
        ):
            yield


@contextmanager
def _connected(workers: int | None, address: str | None) -> Iterator[None]:
    here = address is None or urlsplit(f"//{address}").hostname in (LOOPBACK, "localhost")
    options: dict[str, Any] = {"address": address}
    environment = dict(_QUIET)
    if address is None:
        options = {"address": "local", "num_cpus": workers, "num_gpus": torch.cuda.device_count()}
        options |= {"resources": {"TPU": 0}, "object_store_memory": 2**27, "include_dashboard": False}
        options |= {"_node_ip_address": LOOPBACK}
        # Other users of the machine can reach loopback too.
        environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with mock.patch.dict(os.environ, environment), confined() if here else mock.patch.dict(os.environ):
        import ray

        try:
            ray.init(**options, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:  # Ray has a type for each: another version, a missing token, a head that is gone.
            raise InputError(f"Ray could not start or connect: {cause_of(error)}") from error
        try:
            yield
        finally:
            ray.shutdown()


def work_on_ray(
    jobs: Iterable[Job], workers: int | None, address: str | None, device: str
) -> Generator[Outcome, None, None]:
    """Outcomes as they come. On a cluster, `workers` is the most jobs that run at once."""
    with _connected(workers, address):
        import ray

        gpus = int(device != "cpu" and ray.cluster_resources().get("GPU", 0) > 0)
        if device.startswith("cuda") and (not gpus or device != "cuda"):
            raise InputError("Ray gives each worker a GPU of its own, if it has any; use the device cuda, auto or cpu")
        # max_calls=0 keeps a GPU's worker, and so its models, from one job to the next.
        task = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=_RETRIES, max_calls=0)(work)
        waiting = list(jobs)[::-1]
        running: dict[Any, Job] = {}
        while waiting or running:
            # Ray's own pattern for bounding its queue. Twice the cluster's size lets an autoscaler see the demand.
            limit = workers or 2 * max(1, ray.cluster_resources().get("GPU" if gpus else "CPU", 1))
            while waiting and len(running) < limit:
                job = waiting.pop()
                running[task.remote(job)] = replace(job, rows=dict(job.rows))
            for stream in ray.wait(list(running), timeout=1)[0]:
                yield from _received(stream, running, waiting)


def _received(stream: Any, running: dict[Any, Job], waiting: list[Job]) -> Iterator[Outcome]:
    """What a task has to say. A job in `running` holds the rows that it has yet to report."""
    import ray

    job = running[stream]
    try:
        outcome = ray.get(next(stream))
    except StopIteration:
        del running[stream]
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), AIAError):
            raise cause from None
        del running[stream]
        if job.rows:  # The row that kills every worker fails alone.
            pair = next(iter(job.rows))
            reason = f"its worker failed: {str(cause or error).strip().splitlines()[0]}"
            yield outcome_of(job.rows.pop(pair), "failed", pair, reason)
            waiting += [job] if job.rows else []
    else:
        del job.rows[outcome.pair]
        yield outcome

"""What the core must not do to the program that it runs in, or on a device other than the CPU."""

import gc
import os
import subprocess
import sys
import threading
import weakref

import pytest

from aia_core import gate
from aia_core.runtime import assets, executor, litert
from aia_core.swappers.mesh import MeshSwapper


@pytest.mark.parametrize("device", ["cuda", "cuda:1", "mps", "privateuseone:0"])
def test_work_on_any_other_device_stays_on_the_calling_thread(device):
    def where(_=None):
        return threading.current_thread()

    threads = {*executor.parallel_map(where, range(9), device), executor.on_one_core(where, device)}
    threads |= {*executor.flat_map(lambda _: [where()], range(9), device)}
    threads |= {*executor.read_ahead(map(where, range(9)), 3, device)}
    assert threads == {where()} and executor.threads_for(device) == 1


def test_loading_a_model_leaves_standard_error_alone(monkeypatch):
    redirected = []
    with monkeypatch.context() as patch:
        patch.setattr(os, "dup2", lambda *descriptors: redirected.append(descriptors))
        litert.Model(assets.NEAR_DETECTOR)
    assert not redirected


def test_a_dropped_identity_is_not_kept_by_a_cache(tracked, sample_face, consent):
    identity = gate.load_identity([sample_face], consent)
    MeshSwapper().swap(tracked.track, identity, 0)
    portrait = weakref.ref(identity.portraits[0])
    del identity
    gc.collect()
    assert portrait() is None


def test_a_fresh_process_keeps_its_thread_count_and_frees_device_tensors_with_their_last_owner():
    script = """
import threading, weakref, torch
from concurrent.futures import ThreadPoolExecutor
from aia_core.ops.raster import pixel_centres
from aia_core.runtime import cache, executor
torch.set_num_threads(3)
with ThreadPoolExecutor(6) as callers:
    assert list(callers.map(executor.threads_for, ["cpu"] * 6)) == [3] * 6
with ThreadPoolExecutor(1) as later:
    assert later.submit(torch.get_num_threads).result() == 3
owners = [threading.Event(), threading.Event()]
list(map(cache.keep_caches_for, owners))
kept = weakref.ref(pixel_centres(4, 4, torch.device("meta")))
owners.pop()
assert kept() is not None
owners.pop()
assert kept() is None
"""
    subprocess.run([sys.executable, "-c", script], check=True)

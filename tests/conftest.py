import os

import pytest
from hypothesis import settings

from aia_core import gate, pipeline, registry, steps
from aia_core.provenance.consent import Statement
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch

os.environ.setdefault("AIA_SOURCES", "index")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_signing_key(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIA_CONFIG", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture(autouse=True)
def no_progress_lines(monkeypatch):
    """Or what a command prints would depend on how busy the machine is."""
    monkeypatch.setattr("aia_core.cli.console.LOG_EVERY", float("inf"))


@pytest.fixture(scope="session")
def sample_clip():
    return fetch(assets.SAMPLE_CLIP)


@pytest.fixture(scope="session")
def sample_face():
    return fetch(assets.SAMPLE_FACE)


@pytest.fixture(scope="session")
def consent():
    return Statement("synthetic")


@pytest.fixture(scope="session")
def identity(consent):
    return gate.load_identity([fetch(assets.DEMO_FACE)], consent)


@pytest.fixture(scope="session")
def tracked(sample_clip, consent):
    """The first 16 frames of the sample."""
    return steps.track(gate.load_clip(sample_clip, consent, frames=16), registry.tracker("sface", "cpu"))


@pytest.fixture(scope="session")
def minted(tracked, identity):
    """Those frames, minted with the defaults and not yet saved."""
    return pipeline.make(tracked, identity)

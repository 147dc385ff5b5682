import itertools

import pytest

from tests.runtime.studio import graphs


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    return graphs.write_all(tmp_path_factory.mktemp("comfyui") / "models")


@pytest.fixture
def models(generated, monkeypatch):
    monkeypatch.setenv("AIA_MODELS", str(generated))
    return generated


@pytest.fixture(scope="session")
def frame(tracked):
    """The sample's first frame, and its observation."""
    (rgb,) = itertools.islice(tracked.track.clip.frames(), 1)
    return rgb, tracked.track.observations[0]

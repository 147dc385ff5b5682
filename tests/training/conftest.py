import pytest
from footage import sample_frames, scaled, write_video

from tests.synthesizers.wan import tiny
from tests.training.small import write_backbone


@pytest.fixture(scope="session")
def wan(tmp_path_factory):
    """With Wan's own VAE and a text encoder."""
    return tiny.write_pipeline(tmp_path_factory.mktemp("wan"), vace=False)


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    write_video(folder / "turn.mp4", [scaled(frame, 128) for frame in sample_frames()[:18:2]])
    return folder

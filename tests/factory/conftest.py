import shutil

import pytest
from batches import QUICK, third_person
from footage import sample_frames, sample_portrait, scaled, write_video
from PIL import Image

from aia_core.factory import batch

# Three people: from the sample clip, from the sample portrait, who looks like the first, and from the demo's photo.
MANIFEST = """\
clip,face,consent,start,tau,on_failure,clip_reference,face_expires
first.mp4,=second é.png,synthetic,1,0.5,,release 1,2999-01-31
first.mp4,third.png,synthetic,1,0.5,,release 2,
first.mp4,=second é.png,synthetic,1,1,,,
second.mp4,third.png,synthetic,,0.5,,,
second.mp4,third.png,synthetic,,1,reject,,
"""


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    folder, portrait = tmp_path_factory.mktemp("inputs"), sample_portrait()
    write_video(folder / "first.mp4", [scaled(frame, 224) for frame in sample_frames()[:4]])
    write_video(folder / "second.mp4", [scaled(portrait, 224)])
    Image.fromarray(scaled(third_person(), 320)).save(folder / "third.png")
    Image.fromarray(scaled(portrait, 320)).save(folder / "=second é.png")
    (folder / "manifest.csv").write_text(MANIFEST, encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def reference(inputs, tmp_path_factory):
    """The manifest, minted by one worker and without interruption."""
    folder = tmp_path_factory.mktemp("reference")
    batch.run(inputs / "manifest.csv", folder, QUICK)
    return folder


@pytest.fixture
def data_set(reference, tmp_path):
    """A copy to change."""
    return shutil.copytree(reference, tmp_path / "set")

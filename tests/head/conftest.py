import numpy as np
import pytest
from PIL import Image

from aia_core import gate
from aia_core.head.crop import crop_head
from aia_core.media.clip import open_clip
from aia_core.media.photo import read_photo


@pytest.fixture(scope="session")
def photos(tmp_path_factory, sample_clip, sample_face):
    """Small pictures of the two samples, and one of nobody."""
    folder = tmp_path_factory.mktemp("photos")
    frames = list(open_clip(sample_clip, frames=12).frames())
    pictures = {"head": read_photo(sample_face), "body": frames[0], "later": frames[-1]}
    for name, rgb in (pictures | {"nobody": np.full((200, 200, 3), 90, np.uint8)}).items():
        Image.fromarray(rgb).resize((160, 160) if name == "head" else (224, 224)).save(folder / f"{name}.png")
    return {file.stem: file for file in folder.iterdir()}


@pytest.fixture(scope="session")
def people(photos, consent):
    return tuple(gate.load_identity([photos[name]], consent) for name in ("head", "body"))


@pytest.fixture(scope="session")
def head_crops(people):
    return tuple(crop_head(person.portraits[0]) for person in people)


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    import tiny_sdxl

    tiny_sdxl.write_all(folder := tmp_path_factory.mktemp("models"))
    return folder


@pytest.fixture
def tiny_weights(tiny_folder, monkeypatch):
    monkeypatch.setenv("AIA_MODELS", str(tiny_folder))
    return tiny_folder

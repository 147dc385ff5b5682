import pytest

from aia_core.output.save import save


@pytest.fixture(scope="session")
def mint_folder(minted, tmp_path_factory):
    """The minted frames, saved with the defaults. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("provenance") / "mint"
    save(minted, folder)
    return folder

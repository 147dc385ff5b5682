from pathlib import Path

import pytest
from editor import NoBrowserError, editing
from host import running


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    """The one server, and the modules that it had loaded before any job."""
    with running(tmp_path_factory.mktemp("comfyui"), Path(__file__).with_name("probe.py")) as host:
        host.nodes()
        yield host, set(host.get("/probe/modules").json())


@pytest.fixture(scope="session")
def host(booted):
    return booted[0]


@pytest.fixture(scope="module")
def browser(host):
    try:
        with editing(host) as editor:
            yield editor
    except NoBrowserError as reason:
        pytest.skip(f"browser tests: {reason}")


@pytest.fixture
def editor(browser):
    """The page. Whatever it logs during a test is ours to answer for, but for the host's look-ups of user files."""
    browser.errors.clear()
    yield browser
    assert not [error for error in browser.errors if "/api/userdata" not in error]

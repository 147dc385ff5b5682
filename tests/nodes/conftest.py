import pytest
from editor import NoBrowserError, editing
from host import PROBE, running

# The front end logs these without the pack too: absent user files and templates, and a blocked look-up of models.
_HOSTS_OWN = (
    "/templates/",
    "Error loading fuse",
    "Error loading core workflow templates",
    "/api/userdata",
    "/user.css",
    "missingModelDownload",
    "graph accessed before initialization",
)


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    """The one server, and the modules that it had loaded before any job."""
    with running(tmp_path_factory.mktemp("comfyui"), PROBE, PROBE.with_name("wan_probe.py")) as host:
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
    """The page. Any error that it has logged by the end of a test is ours, unless it is one of the host's own."""
    yield browser
    ours = [error for error in browser.errors if not any(known in error for known in _HOSTS_OWN)]
    browser.errors.clear()
    assert not ours

import contextlib
import http.client
import json
import shutil
import threading

import pytest
from batches import pairs_of, served
from footage import sample_portrait
from PIL import Image

from aia_core.factory.dataset import Quadruplets
from aia_core.factory.people.forget import forget
from aia_core.factory.review.server import reviewing
from aia_core.factory.store import Store
from aia_core.output.verify import verify

MARKUP = '<img src=x onerror="document.title=1">'


@contextlib.contextmanager
def serving(folder):
    with reviewing(folder) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def get(server, path, **headers):
    with contextlib.closing(http.client.HTTPConnection(server.host)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-gpu"]
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=flags) as one:
        yield one


@contextlib.contextmanager
def opened(browser, folder):
    with serving(folder) as server, browser.new_page() as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.set_default_timeout(120_000)
        page.goto(server.url)
        yield page
        assert not errors


def shows(page, pair):
    page.wait_for_selector(f"#pair[data-shown='{pair}']")


def test_the_link_works_once_and_nothing_is_served_without_it(data_set):
    with serving(data_set) as server:
        assert server.server_address[0] == "127.0.0.1"
        assert get(server, "/").status == get(server, "/?token=wrong").status == 403
        first = get(server, server.opening)
        home, cookie = first.getheader("Location"), first.getheader("Set-Cookie").split(";")[0]
        assert get(server, server.opening).status == get(server, f"{home}pairs").status == 403
        assert get(server, "/other/pairs", Cookie=cookie).status == 403
        assert get(server, f"{home}pairs", Cookie=cookie, **{"Sec-Fetch-Site": "same-site"}).status == 403
        assert get(server, f"{home}pairs", Cookie=cookie).status == 200
        assert get(server, f"{home}pairs/../references", Cookie=cookie).status == 404


def test_keys_decide_and_the_loader_and_the_card_honour_it(browser, reference, data_set):
    names = pairs_of(reference)[:4]
    record = Store(data_set).record(names[2])
    record.write_text(json.dumps(json.loads(record.read_bytes()) | {"face": MARKUP}))
    with opened(browser, data_set) as page:
        page.fill("[name=text]", "onerror")
        page.keyboard.press("Enter")
        shows(page, names[2])
        assert page.inner_text("#title").startswith(MARKUP) and page.locator("img[src=x]").count() == 0
        for frame in (1, 2, 0):
            page.wait_for_selector(f"#frame:has-text('Frame {frame} of 3')")
        page.keyboard.press("r")
        page.wait_for_selector("#state:has-text('rejected in review')")
        assert served(data_set) == set(names) - {names[2]}
        page.keyboard.press("u")
        page.wait_for_selector("#state:has-text('flagged')")
        shows(page, names[2])
        page.keyboard.press("a")
        page.wait_for_selector("#state:has-text('accepted in review')")
        page.fill("[name=text]", "")
        orders = []
        for descending in (False, True):
            page.set_checked("[name=descending]", descending)
            orders.append([float(row.split(" · ")[1]) for row in page.locator(".row").all_inner_texts()])
        assert orders[0] == sorted(orders[0]) == orders[1][::-1] and len(orders[0]) == 4
    assert names[2] in {sample["pair"] for sample in Quadruplets(data_set, frames=1, verdict="accepted")}
    assert "counted as accepted | 1 |" in (data_set / "README.md").read_text("utf-8")
    assert verify(data_set / "pairs" / names[2]).passed


@pytest.mark.parametrize(("key", "stays"), [("d", True), ("s", False)])
def test_a_doubtful_match_is_settled(browser, reference, data_set, tmp_path, key, stays):
    Image.fromarray(sample_portrait()).save(tmp_path / "photo.png")
    held = pairs_of(reference)[1]
    forget(tmp_path / "photo.png", data_set, bool)
    with opened(browser, data_set) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        shows(page, held)
        assert page.inner_text("#question").startswith("Is A the person") and not served(data_set)
        page.keyboard.press(key)
        page.wait_for_selector(f"#count:has-text('0 of {int(stays)} pairs')")
    assert (served(data_set), (data_set / "pairs" / held).exists()) == ({held} if stays else set(), stays)

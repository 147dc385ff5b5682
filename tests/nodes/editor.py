"""ComfyUI's real front end in Chromium, driven by Playwright."""

import json
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.nodes.host import FRAMES, PACK, call, wait_for

_READY = "window.app?.extensionManager?.workflow?.activeWorkflow && LiteGraph.registered_node_types.AIALoop"
_RUN = """() => new Promise((resolve) => {
    for (const name of ["execution_success", "execution_error", "execution_interrupted"]) {
        app.api.addEventListener(name, ({ detail }) => resolve(detail.prompt_id), { once: true });
    }
    app.queuePrompt(0, 1).then(() => Object.keys(app.lastNodeErrors ?? {}).length && resolve(app.lastNodeErrors));
})"""
_LISTEN = """() => { window.finished = new Promise((resolve) => {
    for (const name of ["execution_success", "execution_error"]) app.api.addEventListener(name, () => resolve());
}); }"""
_PHOTOS = """(names) => app.graph.findNodesByType("LoadIdentity").forEach((node, index) => {
    for (const [name, value] of [["file", names[index]], ["consent", "synthetic"]]) {
        node.widgets.find((widget) => widget.name === name).setValue(value, { node, canvas: app.canvas });
    }
})"""
_FIT = """async (types) => {
    const nodes = app.graph.nodes.filter((node) => types.includes(node.type));
    const items = nodes.length ? nodes : app.graph.groups;
    const boxes = items.map(({ pos: [x, y], size: [w, h] }) => [x, y - 30, x + w, y + h]);
    const [left, top] = [0, 1].map((side) => Math.min(...boxes.map((box) => box[side])));
    const [right, bottom] = [2, 3].map((side) => Math.max(...boxes.map((box) => box[side])));
    const scale = Math.min((innerWidth - 120) / (right - left), (innerHeight - 180) / (bottom - top));
    app.canvas.ds.scale = scale;
    app.canvas.ds.offset = [90 / scale - left, 110 / scale - top];
    app.canvas.draw(true, true);
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))); // Previews follow.
    return { x: 80, y: 100, width: (right - left) * scale + 20, height: (bottom - top) * scale + 20 };
}"""


def _is_error(message):
    """The host turns what its listeners throw into warnings."""
    return message.type == "error" or "Uncaught error in" in message.text


class NoBrowserError(Exception):
    pass


class Editor:
    """One page. `errors` collects what the console and uncaught exceptions say, with where it came from."""

    def __init__(self, page, host):
        self.page, self.host, self.errors = page, host, []
        page.on("pageerror", lambda error: self.errors.append(f"uncaught: {error.stack}"))
        page.on("console", lambda m: _is_error(m) and self.errors.append(f"{m.text} at {m.location['url']}"))
        self.reload()

    def reload(self):
        self.page.goto(self.host.url)
        self.page.wait_for_function(f"() => Boolean({_READY})")

    def load(self, graph, name=None):
        """In a new tab."""
        graph = json.loads(graph.read_text(encoding="utf-8")) if isinstance(graph, Path) else graph
        self.page.evaluate(
            "async ([graph, name]) => { await app.loadGraphData(graph, true, true, name); }", [graph, name]
        )

    def open(self, template, name=None, frames=FRAMES):
        """A shipped workflow that will run quickly: on the first frames, with the mesh swapper."""
        self.load(PACK / "workflows" / f"{template}.json", name)
        self.set("LoadClip", "frames", frames)
        self.set("MintPair" if template == "first_swap" else "IFSAnchor", "swapper", "mesh")

    def open_template(self, name):
        """With the mouse, from the list of templates."""
        self.page.evaluate("app.extensionManager.command.execute('Comfy.BrowseTemplates')")
        self.page.get_by_role("dialog").get_by_text("aia", exact=True).first.click()
        self.page.get_by_test_id(f"template-workflow-{name}").click()
        self.page.get_by_role("dialog").wait_for(state="hidden")
        self.wait_for_tab(name)

    def setting(self, name, value):
        self.page.evaluate("([name, value]) => app.extensionManager.setting.set(name, value)", [name, value])

    def choose_file(self, kind, name):
        """A file of the input folder, with consent for it."""
        self.set(kind, "file", name)
        wait_for(lambda: self.value(kind, "consent") == "not given")
        self.set(kind, "consent", "synthetic")
        wait_for(lambda: self.value(kind, "consent_sha256"))

    def choose_photos(self, *names):
        """One for each LoadIdentity that has no consent yet, with consent."""
        self.page.evaluate(_PHOTOS, names)

    @contextmanager
    def held_queue(self):
        """Jobs that are queued inside start only at the end, and have finished after it."""
        self.host.queue({"1": call("Wait")})
        yield
        self.page.evaluate(_LISTEN)
        self.host.post("/interrupt")
        self.page.evaluate("window.finished")

    def switch_to(self, name):
        self.page.locator(".workflow-tabs").get_by_text(name, exact=True).click()
        self.wait_for_tab(name)

    def wait_for_tab(self, name):
        active = "app.extensionManager.workflow.activeWorkflow"
        self.page.wait_for_function(f"(name) => {active}.filename.startsWith(name)", arg=name)

    def on_timeline(self, kind, frame):
        """Where a frame is drawn on the page."""
        frames = int(self.preview(kind).locator("input[type=range]").get_attribute("max")) + 1
        box = self.preview(kind).locator(".aia-plot .ground").bounding_box()
        return box["x"] + box["width"] * (frame + 0.5) / frames, box["y"] + box["height"] / 2

    def click_frame(self, kind, frame, veto=False):
        if veto:
            self.page.keyboard.down("Shift")
        self.page.mouse.click(*self.on_timeline(kind, frame))
        self.page.keyboard.up("Shift")

    def shows(self, kind, words, part=None):
        """Wait until a node's preview, or that part of it, has these words."""
        from playwright.sync_api import expect

        preview = self.preview(kind)
        expect(preview.locator(part) if part else preview).to_contain_text(words, timeout=30_000)

    def refused(self):
        """Press Run on a graph that the server will not queue, which the host logs as an error."""
        assert not isinstance(self.page.evaluate(_RUN), str)
        self.errors[:] = [
            error for error in self.errors if "/api/prompt" not in error and "Prompt execution" not in error
        ]

    def export(self):
        """The graph as Export saves it, and as Export (API) does."""
        both = self.page.evaluate("async () => JSON.parse(JSON.stringify(await app.graphToPrompt()))")
        return both["workflow"], both["output"]

    def on_node(self, kind, script, value=None):
        """Evaluate an expression of `node`, the last of its type, and `value`."""
        find = "const node = app.graph.nodes.findLast((node) => node.type === kind)"
        return self.page.evaluate(f"([kind, value]) => {{ {find}; return {script}; }}", [kind, value])

    def value(self, kind, name):
        return self.on_node(kind, "node.widgets.find((w) => w.name === value).value", name)

    def set(self, kind, name, value):
        """As the user would, callbacks and all."""
        context = "{ node, canvas: app.canvas, e: {} }"
        self.on_node(
            kind, f"node.widgets.find((w) => w.name === value[0]).setValue(value[1], {context})", [name, value]
        )

    def preview(self, kind):
        self.on_node(kind, "node.widgets.find((w) => w.name === 'preview').element.dataset.node = value", kind)
        return self.page.locator(f"[data-node={kind}]")

    def run(self):
        job = self.page.evaluate(_RUN)
        assert isinstance(job, str), job
        return self.host.result(job)

    def fit(self, *kinds):
        """Fill the window with these nodes, or with the whole graph, and return where they are on the page."""
        return self.page.evaluate(_FIT, kinds)

    def settle(self):
        """Wait until every frame preview has its picture."""
        self.page.wait_for_function("() => !document.querySelector('.aia-picture:not([data-frame])')")


@contextmanager
def editing(host, width=1920, height=1200):
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError as error:
        raise NoBrowserError("Playwright is not installed") from error
    with ExitStack() as stack:
        chromium = stack.enter_context(sync_playwright()).chromium
        program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        try:
            # Nothing but the test's own server can be reached.
            flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-gpu"]
            browser = stack.enter_context(chromium.launch(executable_path=program, args=flags))
        except Error as error:
            raise NoBrowserError(f"Chromium is missing or does not start ({str(error).splitlines()[0]})") from error
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(60_000)
        yield Editor(page, host)

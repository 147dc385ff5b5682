"""ComfyUI's real front end in Chromium, driven by Playwright."""

import json
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

_READY = "window.app?.extensionManager?.workflow?.activeWorkflow && LiteGraph.registered_node_types.AIALoop"
_RUN = """() => new Promise((resolve) => {
    for (const name of ["execution_success", "execution_error", "execution_interrupted"]) {
        app.api.addEventListener(name, ({ detail }) => resolve(detail.prompt_id), { once: true });
    }
    app.queuePrompt(0, 1).then(() => Object.keys(app.lastNodeErrors ?? {}).length && resolve(app.lastNodeErrors));
})"""
_FIT = """(types) => {
    const nodes = app.graph.nodes.filter((node) => types.includes(node.type));
    const items = nodes.length ? nodes : app.graph.groups;
    const boxes = items.map(({ pos: [x, y], size: [w, h] }) => [x, y - 30, x + w, y + h]);
    const [left, top] = [0, 1].map((side) => Math.min(...boxes.map((box) => box[side])));
    const [right, bottom] = [2, 3].map((side) => Math.max(...boxes.map((box) => box[side])));
    const scale = Math.min((innerWidth - 120) / (right - left), (innerHeight - 180) / (bottom - top));
    app.canvas.ds.scale = scale;
    app.canvas.ds.offset = [90 / scale - left, 110 / scale - top];
    app.canvas.draw(true, true);
    return { x: 80, y: 100, width: (right - left) * scale + 20, height: (bottom - top) * scale + 20 };
}"""


class NoBrowserError(Exception):
    pass


class Editor:
    """One page. `errors` collects what the console and uncaught exceptions say, with where it came from."""

    def __init__(self, page, host):
        self.page, self.host, self.errors = page, host, []
        page.on("pageerror", lambda error: self.errors.append(f"uncaught: {error.stack}"))
        page.on("console", lambda m: m.type == "error" and self.errors.append(f"{m.text} at {m.location['url']}"))
        self.reload()

    def reload(self):
        self.page.goto(self.host.url)
        self.page.wait_for_function(f"() => Boolean({_READY})")

    def load(self, graph):
        graph = json.loads(graph.read_text(encoding="utf-8")) if isinstance(graph, Path) else graph
        self.page.evaluate("async (graph) => { await app.loadGraphData(graph); }", graph)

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
        page.set_default_timeout(120_000)
        yield Editor(page, host)

// The review page. Text from the data set reaches the page only as text nodes, never as markup.

import { drawChart, frameAt } from "./charts.js";

const ROW_HEIGHT = 44;
const STRIPS_KEPT = 10;
const $ = (id) => document.getElementById(id);
const filters = $("filters").elements;

let everyPair = [], listed = [], current = null, details = null;
let frame = 0, playing = true, view = "face", shownAt = 0, drawn = false;
const strips = new Map(), history = [];
let changes = Promise.resolve();

async function request(path, body) {
    const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const response = await fetch(path, body ? post : {}).catch(() => {
        throw new Error("aia review has stopped. Run it again, and open its new link.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response;
}

const json = async (path, body) => (await request(path, body)).json();
const report = (error) => { $("message").textContent = error.message; };

function element(tag, text, className = "") {
    return Object.assign(document.createElement(tag), { textContent: text, className });
}

const titleOf = (pair) => `${pair.face_path} on ${pair.clip_path}`;
const fileName = (path = "") => path.split(/[\\/]/).pop();
const shortTitle = (pair) => `${fileName(pair.face_path)} on ${fileName(pair.clip_path)}`;
const stateOf = (pair) => (pair.standing === "in service" ? pair.review ?? "undecided" : pair.standing);

function describe(pair) {
    const words = { undecided: pair.verdict, held: "held after forget", expired: "consent expired" }[stateOf(pair)];
    return [words ?? `${pair.review} in review`, stateOf(pair) === "undecided" ? pair.verdict : stateOf(pair)];
}

async function load() {
    const place = listed.indexOf(current), name = current?.pair;
    everyPair = await json("pairs");
    for (const pair of everyPair) pair.text = [titleOf(pair), pair.reasons, pair.pair].join(" ").toLowerCase();
    if (!name && everyPair.some((pair) => pair.standing === "held")) filters.state.value = "held";
    filter();
    select(listed.find((pair) => pair.pair === name) ?? listed[Math.min(Math.max(place, 0), listed.length - 1)]);
}

function filter() {
    const text = filters.text.value.toLowerCase(), by = filters.order.value, sign = filters.descending.checked ? -1 : 1;
    const [state, ...wanted] = ["state", "verdict", "split", "pose"].map((name) => [name, filters[name].value]);
    listed = everyPair.filter((pair) => (
        pair.text.includes(text) && ["", stateOf(pair)].includes(state[1])
        && wanted.every(([name, value]) => !value || pair[name] === value)
    ));
    listed.sort((one, other) => sign * ((one[by] > other[by]) - (one[by] < other[by])));
    $("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
}

// Only the rows in view exist, so the page is as quick with ten thousand pairs as with ten.
function drawList() {
    const first = Math.floor($("list").scrollTop / ROW_HEIGHT), count = Math.ceil($("list").clientHeight / ROW_HEIGHT) + 1;
    $("rows").replaceChildren(...listed.slice(first, first + count).map((pair, number) => {
        const row = element("div", "", "row"), [words, colour] = describe(pair);
        row.append(
            element("div", shortTitle(pair)),
            element("div", [words, pair.identity_min.toFixed(2), pair.pose, pair.split].join(" · "), colour),
        );
        Object.assign(row, { role: "option", ariaSelected: pair === current, onclick: () => select(pair) });
        row.style.top = `${(first + number) * ROW_HEIGHT}px`;
        return row;
    }));
    const reviewed = everyPair.filter((pair) => pair.review).length;
    $("count").textContent = `${listed.length} of ${everyPair.length} pairs, ${reviewed} reviewed`;
    if (current) [$("state").textContent, $("state").className] = describe(current);
}

async function select(pair) {
    [current, details, frame, drawn] = [pair ?? null, null, 0, false];
    [$("pair").hidden, $("pair").dataset.shown] = [!pair, ""];
    const top = listed.indexOf(pair) * ROW_HEIGHT, list = $("list");
    list.scrollTop = Math.max(Math.min(list.scrollTop, top), top + ROW_HEIGHT - list.clientHeight);
    drawList();
    if (!pair) return;
    $("title").textContent = `${shortTitle(pair)} (${pair.pair})`;
    $("title").title = titleOf(pair);
    $("frames").getContext("2d").reset();
    $("doubt").hidden = true;
    await new Promise((resolve) => setTimeout(resolve, 40)); // A key that is held down passes pairs without loading them.
    if (pair !== current) return;
    $("references").src = `pairs/${pair.pair}/references`;
    const found = await json(`pairs/${pair.pair}`).catch(report);
    if (pair !== current || !found) return;
    details = found;
    $("reasons").replaceChildren(...details.reasons.map((reason) => element("li", reason)));
    $("charts").replaceChildren(...details.charts.map(() => element("canvas", "")));
    const [doubt] = details.doubts;
    $("doubt").hidden = !doubt;
    $("question").textContent = doubt && `Is ${doubt.role} the person who was forgotten on ${doubt.day}?`
        + ` Their similarity is ${doubt.similarity}. The answer holds for every pair made from the same file.`;
}

// A few frames of a pair, or undefined until they have come.
function strip(pair, number) {
    const path = `pairs/${pair.pair}/${view}/${number}`, entry = strips.get(path) ?? {};
    if (!strips.delete(path)) {
        request(path).then((response) => response.blob()).then(createImageBitmap)
            .then((picture) => { entry.picture = picture; }, report);
    }
    strips.set(path, entry);
    for (const old of [...strips.keys()].slice(0, -STRIPS_KEPT)) {
        strips.get(old).picture?.close();
        strips.delete(old);
    }
    return entry.picture;
}

function animate(now) {
    requestAnimationFrame(animate);
    if (!details) return;
    const period = 1000 / details.rate, due = playing && drawn && now - shownAt >= period;
    const wanted = due ? (frame + 1) % current.frames : frame, number = Math.floor(wanted / details.strip);
    const picture = strip(current, number);
    if (!picture || (drawn && !due)) return;
    const next = listed[listed.indexOf(current) + 1];
    if ((number + 1) * details.strip < current.frames) strip(current, number + 1);
    if (next) strip(next, 0);
    [frame, drawn, shownAt] = [wanted, true, now - shownAt < 2 * period && due ? shownAt + period : now];
    const height = picture.height / Math.min(details.strip, current.frames - number * details.strip);
    Object.assign($("frames"), { width: picture.width, height });
    $("frames").getContext("2d").drawImage(picture, 0, -(frame % details.strip) * height);
    $("pair").dataset.shown = current.pair;
    $("frame").textContent = `Frame ${frame} of ${current.frames}`;
    details.charts.forEach((chart, place) => drawChart($("charts").children[place], chart, details, frame));
}

function seek(to) {
    [frame, playing, drawn] = [(to + current.frames) % current.frames, false, false];
}

function move(by) {
    const next = listed[listed.indexOf(current) + by];
    if (next) select(next);
}

// Sent one after another, so that quick keys are stored in the order in which they were pressed.
function send(pair, decision) {
    changes = changes.then(async () => {
        Object.assign(pair, await json(`pairs/${pair.pair}/decision`, { decision }));
        drawList();
    }).catch(report);
}

function decide(decision) {
    if (decision === "accepted" && !$("pair").dataset.shown) return; // No one has seen this pair yet.
    history.push([current, current.review]);
    send(current, decision);
    if (decision) move(1);
}

function undo() {
    const [pair, decision] = history.pop() ?? [];
    if (!pair) return;
    send(pair, decision);
    select(pair);
}

function settle(same) {
    const [doubt] = details?.doubts ?? [], path = `pairs/${current.pair}/match`;
    if (!doubt || (same && !confirm("Remove every pair made from this file, for good?"))) return;
    [details.doubts, history.length] = [[], 0];
    changes = changes.then(async () => {
        $("message").textContent = (await json(path, { ...doubt, same })).join("\n");
        await load();
    }).catch(report);
}

const MOVES = {
    arrowdown: () => move(1),
    arrowup: () => move(-1),
    arrowright: () => seek(frame + 1),
    arrowleft: () => seek(frame - 1),
};
const ACTIONS = {
    ...MOVES,
    a: () => decide("accepted"),
    r: () => decide("rejected"),
    c: () => decide(null),
    u: undo,
    s: () => settle(true),
    d: () => settle(false),
    f: () => { [view, drawn] = [view === "face" ? "whole" : "face", false]; },
    " ": () => { playing = !playing; },
};

addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (!current || !Object.hasOwn(ACTIONS, key) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input, select")) return;
    event.preventDefault();
    if (!event.repeat || key in MOVES) ACTIONS[key]();
});
for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => ACTIONS[button.dataset.key]();
$("filters").onsubmit = (event) => event.preventDefault();
filters.text.onkeydown = (event) => { if (event.key === "Enter") event.target.blur(); };
$("filters").oninput = (event) => {
    if (event.target !== filters.text) event.target.blur(); // So that the next key decides, and picks no option.
    filter();
    select(listed[0]);
};
$("list").onscroll = onresize = drawList;
$("charts").onpointerdown = $("charts").onpointermove = (event) => {
    if (event.buttons && details) seek(frameAt(event.target, event.offsetX, current.frames));
};
$("photo").onchange = ({ target }) => {
    if (target.files.length) Object.assign($("compared"), { src: URL.createObjectURL(target.files[0]), hidden: false });
    target.blur();
};

load().catch(report);
requestAnimationFrame(animate);

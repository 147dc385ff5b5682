// A pair's scores, frame by frame.

const COLOURS = ["#58a6ff", "#a5adb7"];
const LEFT = 48, TOP = 20, BOTTOM = 6;

export function frameAt(canvas, x, frames) {
    return Math.max(0, Math.min(frames - 1, Math.floor(((x - LEFT) / (canvas.clientWidth - LEFT)) * frames)));
}

export function drawChart(canvas, { title, curves, limits }, { valid, anchors, cuts }, frame) {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const values = Object.values(curves).flat().concat(limits).filter((value) => value !== null);
    const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((one, other) => pick(one, other)));
    const step = (width - LEFT) / valid.length;
    const x = (number) => LEFT + (number + 0.5) * step;
    const y = (value) => height - BOTTOM - ((value - low) / (high - low || 1)) * (height - BOTTOM - TOP - 4);
    const fill = (colour, ...box) => { pen.fillStyle = colour; pen.fillRect(...box); };
    const write = (colour, ...text) => { pen.fillStyle = colour; pen.fillText(...text); };

    fill("#24282e", LEFT, TOP, width, height);
    valid.forEach((passed, number) => passed || fill("#4d2626", x(number - 0.5), TOP, step + 0.5, height));
    for (const anchor of anchors) fill("#3f8a55", x(anchor) - 1, TOP, 2, height);
    for (const cut of cuts) fill("#000", x(cut - 0.5) - 1, TOP, 2, height);
    for (const limit of limits) for (let at = LEFT; at < width; at += 8) fill("#ff8b84", at, y(limit), 4, 1);
    fill("#fff", x(frame), TOP, 1, height);
    pen.font = "12px system-ui, sans-serif";
    for (const value of [low, high]) write("#a5adb7", value.toFixed(2), 8, y(value) + 4);
    write("#e6e8eb", title, LEFT, 15);
    Object.entries(curves).forEach(([name, scores], number) => {
        write(COLOURS[number], `${name}: ${scores[frame]?.toFixed(3) ?? "none"}`, LEFT + 150 + 100 * number, 15);
        pen.beginPath();
        scores.forEach((score, at) => {
            if (score === null) return;
            if ((scores[at - 1] ?? null) === null) pen.moveTo(x(at) - 2, y(score));
            pen.lineTo(x(at), y(score));
        });
        [pen.strokeStyle, pen.lineWidth] = [COLOURS[number], 2];
        pen.stroke();
    });
}

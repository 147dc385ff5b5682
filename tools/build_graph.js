// Builds one of `templates.py` in the editor, as a user would: add nodes, set widgets, draw wires, group.
(groups) => {
  const [GAP, TITLE, COLOURS] = [24, LiteGraph.NODE_TITLE_HEIGHT, ["#3f789e", "#8a6d3b", "#5c7a4a", "#7a5c8e"]];
  const made = {};
  const wires = [];
  let x = 0;
  app.graph.clear();
  app.graph.id = crypto.randomUUID(); // The editor keeps widget values by graph and node id, even after a clear.
  groups.forEach(({ title, columns }, index) => {
    const left = x;
    let bottom = 0;
    for (const column of columns) {
      let [y, width] = [40, 0];
      for (const { type, name, title, size, models, inputs } of column) {
        const node = (made[name] = app.graph.add(LiteGraph.createNode(type)));
        if (title) node.title = title;
        for (const [input, value] of Object.entries(inputs)) {
          if (String(value).startsWith("@")) wires.push([node, input, ...value.slice(1).split(".")]);
          else node.widgets.find((widget) => widget.name === input).value = value;
        }
        if (models) node.properties.models = models;
        if (type === "Note") node.properties.aia_note = true;
        if (size) node.setSize(size);
        node.pos = [x + GAP, y + GAP + TITLE];
        y += GAP + TITLE + node.size[1];
        width = Math.max(width, node.size[0]);
      }
      x += GAP + width;
      bottom = Math.max(bottom, y);
    }
    const group = new LiteGraph.LGraphGroup(title);
    Object.assign(group, { pos: [left, 0], size: [x + GAP - left, bottom + GAP], color: COLOURS[index % COLOURS.length] });
    app.graph.add(group);
    x += 2 * GAP;
  });
  for (const [node, input, source, output] of wires) {
    if (!made[source].connect(output ?? 0, node, input)) throw new Error(`${source} does not fit ${node.type}.${input}`);
  }
};

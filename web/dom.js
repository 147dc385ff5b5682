// Elements are only ever built here, from properties and text nodes, so nothing in a workflow can become markup.

export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Run `extra` after an object's own callback, if it has one. */
export function after(object, name, extra) {
  const own = object[name];
  object[name] = function (...values) {
    const result = own?.apply(this, values);
    extra(...values);
    return result;
  };
}

export const widgetOf = (node, name) => node.widgets?.find((widget) => widget.name === name);

/** Set a widget as the user would, so that the change is drawn, saved and can be undone. */
export function setWidget(node, name, value) {
  const widget = widgetOf(node, name);
  widget.value = value;
  widget.callback?.(value);
  node.setDirtyCanvas(true);
  window.app.extensionManager.workflow.activeWorkflow?.changeTracker?.captureCanvasState();
}

/** Replace a method. `wrapper` gets a function that makes the original call, and then the arguments. */
export function around(object, name, wrapper) {
  const own = object[name];
  object[name] = function (...values) {
    return wrapper(() => own.apply(this, values), ...values);
  };
}

/** As `replaceChildren`, less what is absent. It leaves the same children alone, so that a drag or a video goes on. */
export function fill(element, ...children) {
  const wanted = children.filter(Boolean);
  const same = wanted.length === element.childNodes.length && wanted.every((child, i) => child === element.childNodes[i]);
  if (!same) element.replaceChildren(...wanted);
}

/** False once the node is deleted or its tab is left. Its widgets then write to whichever node has its id. */
export const isLive = (node) => node.graph?.getNodeById(node.id) === node;

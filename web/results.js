// What the server has said of each node, kept for each workflow tab. Two tabs can have nodes with the same ids, so
// every event goes to the tab that queued its job, whichever is open by then.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { around } from "./dom.js";
import { activeWorkflow, ourNodes, signature } from "./graph.js";

const SAVED_JOB = "aia.job.";

const keepView = (result, view, signature) => Object.assign(result, { view, signature, old: false, stage: null });
const paintsOnReal = (node) => node?.getOutputNodes(node.findOutputSlot("real"))?.some((to) => to.type === "Painter");

/**
 * A result has the node's `view` and the `signature` of the graph that made it. It is `old` from the start of a run
 * until that run confirms or replaces it. It may also have a running `stage`, the `error` that stopped a run and the
 * `refusal` of one (each with its own signature), and the hash that `arrived` at a loader that then `refused` it.
 * `stalePick` is set when a person was picked in another file.
 */
export class Results {
  #tabs = new WeakMap();
  #jobs = new Map();
  #queued = Promise.resolve();

  /** `changed` is called when the open tab has news: with a node's id, or with nothing for all of them. */
  constructor(changed) {
    this.changed = changed;
  }

  /** With the signature that the place has `now`. */
  of(place) {
    const { id, node } = place;
    const known = this.#result(activeWorkflow(), id).type;
    if (known && known !== node.type) this.#tab(activeWorkflow() ?? this).delete(id); // A deleted node's id is reused.
    return Object.assign(this.#result(activeWorkflow(), id), { type: node.type, now: signature(place) });
  }

  /** The host has put back a workflow's outputs, as when a job is opened from the history. */
  restore(outputs) {
    for (const [id, output] of Object.entries(outputs)) {
      if (output?.aia && activeWorkflow()) this.#result(activeWorkflow(), id).view ??= output.aia[0];
    }
    if (Object.keys(outputs).length) this.changed();
  }

  listen(onRefused) {
    around(api, "queuePrompt", (queue) => {
      const sent = this.#queue(queue, onRefused);
      this.#queued = Promise.allSettled([this.#queued, sent]).then(() => {});
      return sent;
    });
    this.#onNode("aia.view", (result, job, { node, view }) => keepView(result, view, job.signatures[node]));
    this.#onNode("aia.stage", (result, job, { stage }) => (result.stage = stage));
    this.#onNode("aia.pick", (result, job, { node }) => (result.stalePick = job.signatures[node]));
    this.#onNode("aia.consent", (result, job, { node, sha256 }) =>
      Object.assign(result, { arrived: sha256, refused: job.signatures[node] }),
    );
    around(api, "dispatchCustomEvent", (dispatch, event, detail) =>
      event === "executed" && detail.output?.aia ? this.#deliver(detail, dispatch) : dispatch(),
    );

    this.#onJob("execution_start", (result) => Object.assign(result, { old: true, error: null }));
    this.#onJob("execution_cached", (result, job, id, { nodes }) => {
      if (nodes.includes(id) && result.signature === job.signatures[id]) result.old = false;
    });
    this.#onJob("execution_success", (result) => Object.assign(result, { old: false, stage: null }));
    for (const event of ["execution_error", "execution_interrupted"]) {
      this.#onJob(event, (result, job, id, { node_id, exception_message = "Stopped before the end." }) => {
        result.stage = null;
        if (id === node_id) result.error = { words: exception_message.trim(), signature: job.signatures[id] };
      });
    }
  }

  #tab(workflow) {
    if (!this.#tabs.has(workflow)) this.#tabs.set(workflow, new Map());
    return this.#tabs.get(workflow);
  }

  #result(workflow, id) {
    const tab = this.#tab(workflow ?? this);
    if (!tab.has(id)) tab.set(id, {});
    return tab.get(id);
  }

  async #queue(queue, onRefused) {
    const signatures = Object.fromEntries(ourNodes().map((place) => [place.id, signature(place)]));
    const job = { workflow: activeWorkflow(), signatures };
    const refused = (errors) => {
      for (const id of Object.keys(signatures)) {
        const said = errors?.[id]?.errors.map(({ type, message, details }) =>
          type === "custom_validation_failed" ? details.replace(/^\w+ - /, "") : `${message}: ${details}`,
        );
        this.#result(job.workflow, id).refusal = said && { words: said.join("\n"), signature: signatures[id] };
      }
      this.changed();
    };
    try {
      const answer = await queue();
      if (!Object.keys(signatures).length) return answer;
      this.#jobs.set(answer.prompt_id, job);
      sessionStorage.setItem(SAVED_JOB + answer.prompt_id, job.workflow.path);
      refused(answer.node_errors);
      return answer;
    } catch (error) {
      refused(error.response?.node_errors);
      if (error.response?.node_errors) onRefused();
      throw error;
    }
  }

  /** A job that was queued before the page was reloaded is known only by its tab's name. */
  #job(id) {
    const path = sessionStorage.getItem(SAVED_JOB + id);
    const workflow = app.extensionManager.workflow.openWorkflows.find((open) => open.path === path);
    return this.#jobs.get(id) ?? (workflow && { workflow, signatures: {} });
  }

  /** A job's first events can arrive before the answer that gives its id. `handle` gives the id that it changed. */
  #receive(detail, handle) {
    this.#queued.then(() => {
      const job = this.#job(detail.prompt_id);
      const id = job && handle(job);
      if (job && job.workflow === activeWorkflow()) this.changed(id);
    });
  }

  #onNode(event, update) {
    api.addEventListener(event, ({ detail }) => this.#update(detail, update));
  }

  #update(detail, update) {
    this.#receive(detail, (job) => {
      update(this.#result(job.workflow, detail.node), job, detail);
      return detail.node;
    });
  }

  #onJob(event, update) {
    api.addEventListener(event, ({ detail }) =>
      this.#receive(detail, (job) => {
        const ids = new Set([...Object.keys(job.signatures), ...this.#tab(job.workflow).keys(), detail.node_id]);
        for (const id of ids) if (id) update(this.#result(job.workflow, id), job, id, detail);
      }),
    );
  }

  /** The host would give the output to the open tab's node of that id. Painter reads the first of its images. */
  #deliver(detail, dispatch) {
    const { node: id, output } = detail;
    this.#update(detail, (result, job) => keepView(result, output.aia[0], job.signatures[id]));
    const workflow = this.#job(detail.prompt_id)?.workflow ?? activeWorkflow();
    if (workflow !== activeWorkflow()) {
      if (workflow.changeTracker) (workflow.changeTracker.nodeOutputs ??= {})[id] = output;
      return true;
    }
    if (output.images?.[1] && paintsOnReal(ourNodes().find((place) => place.id === id)?.node)) output.images.reverse();
    return dispatch();
  }
}

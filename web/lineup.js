// The numbered faces of a clip. A pick is tied to the file and the face, so that it cannot pass to someone else.
import { after, el, setWidget, widgetOf } from "./dom.js";
import { clipHash } from "./graph.js";

export class Lineup {
  #people = [];

  constructor(node, warn) {
    Object.assign(this, { node, warn, person: widgetOf(node, "person"), pick: widgetOf(node, "person_pick") });
    this.element = el("div", { className: "aia-lineup" });
    after(this.person, "callback", () => this.#bind());
  }

  /** `result` is as `Results` keeps it. The faces are those of the clip that the last run saw. */
  update(result, place) {
    const { view, signature, now, stalePick } = result;
    this.place = place;
    if (view?.people && view !== this.view) this.#draw((this.view = view).people);
    delete result.stalePick;
    if (stalePick === now) this.#withdraw();
    else if (signature === now && this.person.value && !this.pick.value) this.#bind();
  }

  #draw(people) {
    this.#people = people;
    const faces = people.map(({ picture, chosen }, index) => {
      const onclick = () => {
        setWidget(this.node, "person", index + 1);
        this.pick.value = people[index].pick; // Even if the clip has changed since: the server then refuses it.
        faces.forEach((face, other) => (face.ariaPressed = other === index));
      };
      return el("button", { ariaPressed: chosen, onclick }, el("img", { src: picture }), el("span", {}, index + 1));
    });
    this.element.replaceChildren(...faces);
  }

  #withdraw() {
    this.#draw([]);
    setWidget(this.node, "person", 0);
    this.warn("That person was picked in another clip. Run again, and choose among the people in this one.");
  }

  /** A typed number stands for a face that is shown of this file, or else for the file alone. */
  #bind() {
    const file = clipHash(this.place);
    const shown = this.#people[this.person.value - 1]?.pick;
    this.pick.value = this.person.value ? (shown?.startsWith(file) ? shown : file) : "";
  }
}

// Long work with a progress bar and a Cancel button. A place runs one task at a time.

import { Refusal } from "./api.js";
import { el, percent } from "./dom.js";
import { refusalCard } from "./refusals.js";

export class Tasks {
  #controller = null;

  /** `form` rests while a task runs, and `place` shows how it goes. */
  constructor(form, place) {
    Object.assign(this, { form, place });
  }

  clear() {
    this.#controller?.abort();
    this.form.inert = false;
    this.place.replaceChildren();
  }

  /** Runs `work`, which may return an element to show. `remedies` are those of `refusalCard`. */
  async run(title, work, remedies) {
    this.clear();
    const { signal } = (this.#controller = new AbortController());
    const [text, bar] = [el("strong", { role: "status" }), el("progress", { ariaLabel: "Progress" })];
    const figure = el("span", { className: "muted" });
    const cancel = el("button", { type: "button", onclick: () => this.clear() }, "Cancel");
    const show = (stage, share) => {
      if (text.textContent !== stage) text.textContent = stage;
      figure.textContent = share ? percent(Math.floor(share * 100) / 100) : "";
      share ? (bar.value = share) : bar.removeAttribute("value");
    };
    show(title);
    this.form.inert = true;
    this.#show(el("div", { className: "card progress", tabIndex: -1 }, el("p", {}, text, " ", figure), bar, cancel));
    let outcome;
    try {
      const onUpload = (share) => (share < 1 ? show("Uploading", share) : show(title));
      outcome = await work({ signal, show, onUpload });
    } catch (error) {
      if (error instanceof Refusal) outcome = refusalCard(error.problem, remedies);
      else if (!signal.aborted) throw error;
    } finally {
      if (!signal.aborted) this.clear();
      else outcome = null;
    }
    if (outcome) this.#show(outcome);
  }

  #show(element) {
    this.place.replaceChildren(element);
    element.focus();
  }
}

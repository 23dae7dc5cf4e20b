// A drop zone, the reading options of its file, and the columns that the service finds in it.

import { ask } from "./api.js";
import { byId, counted, noticeItems } from "./dom.js";

const NO_HEADER = "Some column names are numbers. If the file has no header row, name its columns below.";

export class Upload {
  file = null;

  /** `onTable` gets the answer of POST /columns, or null while there is none. `header` gives a name to look for. */
  constructor(place, tasks, { onTable, header = () => null }) {
    place.append(byId("upload").content.cloneNode(true));
    Object.assign(this, { place, tasks, onTable, header });
    this.zone = place.querySelector(".drop");
    this.inputs = [...place.querySelectorAll("[data-option]")];
    const picker = this.zone.querySelector("input");
    picker.addEventListener("change", () => {
      if (picker.files.length) this.choose(picker.files[0]);
      picker.value = ""; // so that choosing the same file again reads it again
    });
    place.querySelector(".reading button").addEventListener("click", () => this.read());
    place.querySelector(".reading").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !event.target.matches("input")) return;
      event.preventDefault();
      this.read();
    });
    this.#acceptDrops();
    this.#describe(null);
  }

  /** A file dropped anywhere on the page counts, where the browser would leave the page to open it. */
  #acceptDrops() {
    for (const type of ["dragover", "dragleave", "drop"]) {
      addEventListener(type, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        this.zone.classList.toggle("over", type === "dragover");
        const [file] = event.dataTransfer.files;
        if (type === "drop" && file && this.zone.offsetParent && !this.tasks.form.inert) this.choose(file);
      });
    }
  }

  /** The reading options. */
  get options() {
    const { target: _, ...options } = this.#typed();
    return options;
  }

  #typed() {
    const value = (input) => ("list" in input.dataset ? input.value.split(",").map((item) => item.trim()) : input.value);
    return Object.fromEntries(this.inputs.map((input) => [input.dataset.option, value(input)]));
  }

  /** Takes those of the answers that are reading options, and says whether they change what the columns are. */
  settle(answers) {
    for (const [option, value] of answers) {
      const input = this.inputs.find(({ dataset }) => dataset.option === option);
      if (input) input.value = value;
    }
    return answers.some(([option]) => option === "sheet" || option === "column_names");
  }

  choose(file) {
    this.file = file;
    for (const input of this.inputs) input.value = "";
    this.read();
  }

  async read() {
    this.#describe(null);
    if (!this.file) return this.tasks.clear();
    const options = { ...this.options, target: this.#typed().target || this.header() };
    const work = async (watch) => this.#describe(await ask({ path: "columns", file: this.file, options }, watch));
    const onAnswers = (answers) => {
      this.settle(answers);
      this.read();
    };
    await this.tasks.run("Reading the file", work, { onAnswers });
    this.tasks.form.querySelector(".reading[open] input, .card:not([hidden]) :is(#target, .primary)")?.focus();
  }

  #describe(table) {
    const size = table ? `${counted(table.row_count, "row")}, ${counted(table.columns.length, "column")}. ` : "";
    this.zone.classList.toggle("filled", Boolean(this.file));
    this.zone.querySelector("strong").textContent = this.file?.name ?? "Drop a file here, or choose one";
    this.zone.querySelector(".muted").textContent = this.file ? `${size}Drop or choose another to replace it.` : "CSV, TSV, Excel, OpenDocument, Parquet or JSON Lines";
    const headless = Boolean(table) && !this.options.column_names[0] && table.columns.some(({ name }) => /^-?[\d.,]+$/.test(name));
    const notices = [...(table?.notices ?? []), ...(headless ? [{ message: NO_HEADER }] : [])];
    this.place.querySelector(".notices").replaceChildren(...noticeItems(notices));
    Object.assign(this.place.querySelector(".reading"), { hidden: !this.file, open: headless });
    this.onTable(table);
  }
}

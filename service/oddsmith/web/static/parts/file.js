// A form that starts from a file: the drop zone, how the file is read, and then the form's own choices.

import { counted, quoted } from "../rules/format.js";
import { isWorkbook, seemsHeadless } from "../rules/reading.js";
import { askWhichSheet, chooseFile, readFile } from "../state/files.js";
import { bound, isBusy } from "../state/forms.js";
import { state } from "../state/store.js";
import { MenuField, TextField } from "./controls.js";
import { Icon, Notices } from "./display.js";
import { html, submitting } from "./html.js";

const NO_HEADER = { message: "Some column names are numbers. If the file has no header row, name its columns below." };
const FROM_FILE = ["", "Tell from the file"];

/** `header` and `keeping` are as for `chooseFile`. The children are shown once the columns are known. */
export function FileForm({ form, prompt, header, keeping, onSubmit, children }) {
  const { file, table } = form;
  const onChange = ({ target }) => {
    const [chosen] = target.files;
    target.value = ""; // so that choosing the same file again reads it again
    if (chosen) chooseFile(form, chosen, { header, choices: keeping });
  };
  const size = table ? `${counted(table.row_count, "row")}, ${counted(table.columns.length, "column")}. ` : "";
  const running = isBusy(form) && form.task.kind !== "reading";
  return html`<div class="stack" hidden=${running && !file}>
    <label class="drop ${file ? "filled" : ""} ${state.dragging ? "over" : ""}">
      <input type="file" class="hidden" disabled=${running} onChange=${onChange} />
      <${Icon} name=${file ? "file" : "upload"} />
      <span>
        <strong>${file?.name ?? prompt ?? "Drop a file here, or choose one"}</strong>
        <span class="muted">${file ? `${size}Drop or choose another to start again.` : "CSV, Excel, OpenDocument, Parquet or JSON Lines"}</span>
      </span>
    </label>
    <${Notices} notices=${[...(table?.notices ?? []), ...(seemsHeadless(form) ? [NO_HEADER] : [])]} />
    ${file && html`<${Reading} form=${form} />`}
    ${table && html`<form id="setup" tabindex="-1" onSubmit=${submitting(onSubmit)}><fieldset class="stack" disabled=${isBusy(form)}>${children}</fieldset></form>`}
  </div>`;
}

function Reading({ form }) {
  const option = (name) => bound(form, name, "", "reading");
  const sheet = form.reading.sheet ? `Worksheet ${quoted(form.reading.sheet)}. ` : "";
  return html`<fieldset class="reading" disabled=${isBusy(form)}>
    ${isWorkbook(form) && html`<p>${sheet}<button type="button" class="link" onClick=${() => askWhichSheet(form)}>Choose another worksheet</button></p>`}
    <details open=${seemsHeadless(form)}>
      <summary>Was the file read wrongly?</summary>
      <form class="card" onSubmit=${submitting(() => readFile(form))}>
        <${TextField} label="Column names, if the file has no header row" placeholder="age, region, late" ...${option("column_names")} />
        <div class="fields">
          <${TextField} label="A name in the header row" ...${option("header")} />
          <${TextField} label="Worksheet" ...${option("sheet")} />
          <${MenuField} label="Between cells" ...${option("delimiter")} options=${[FROM_FILE, [",", "Comma"], [";", "Semicolon"], ["\t", "Tab"], ["|", "Vertical bar"]]} />
          <${MenuField} label="Numbers" ...${option("decimal")} options=${[FROM_FILE, [".", "Decimal point: 1,234.5"], [",", "Decimal comma: 1.234,5"]]} />
          <${MenuField} label="Dates" ...${option("day_first")} options=${[FROM_FILE, ["true", "Day first: 31/12/2026"], ["false", "Month first: 12/31/2026"]]} />
          <${TextField} label="Time zone" placeholder="Europe/Berlin" ...${option("timezone")} />
          <${TextField} label="Texts that mean no value" placeholder="unknown, -999" ...${option("missing")} />
        </div>
        <button>Read it again</button>
      </form>
    </details>
  </fieldset>`;
}

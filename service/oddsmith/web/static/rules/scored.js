// Counts what is in a scored file, so that the page describes the very file that it hands over.

const REMARKS = {
  unseen_level: "a new or rare value",
  unseen_pair: "two values that training seldom or never saw together",
  out_of_range: "a number far outside the range seen in training",
  missing_value: "a blank where training had none",
  missing_time: "a date without its time",
  unreadable_value: "text that counted as a blank",
  placeholder: "a placeholder that counted as a blank",
  unit_assumed: "a number that may be in another unit",
  zone_ignored: "a time zone that was not used",
  reading_chosen: "a day and month that were swapped back",
  lines_skipped: "a line before it that was passed over",
  invalid_value: "a cell that could not be read",
};

/** Calls `onRow` with the cells of each row of the service's CSV. */
async function eachRow(blob, onRow) {
  const reader = blob.stream().pipeThrough(new TextDecoderStream()).getReader();
  let [cells, cell, inQuotes, last] = [[], "", false, ""];
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    for (const piece of chunk.value.match(/[^",\n]+|[",\n]/g)) {
      if (piece === '"') {
        inQuotes = !inQuotes;
        if (inQuotes && last === '"') cell += piece;
      } else if (inQuotes || (piece !== "," && piece !== "\n")) {
        cell += piece;
      } else {
        cells.push(cell);
        cell = "";
        if (piece === "\n") onRow(cells.splice(0));
      }
      last = piece;
    }
  }
}

/** {scored, flagged, skipped, unusual, remarks}. A remark is {column, what, rows}. */
export async function tally(blob, positive) {
  const counts = { scored: 0, flagged: 0, skipped: 0, unusual: 0 };
  const remarks = new Map();
  const flags = [`${positive}`, `'${positive}`]; // a label like a formula is written with a quote before it
  let at = null;
  await eachRow(blob, (cells) => {
    if (at == null) return void (at = cells.lastIndexOf("probability"));
    const [scored, notices] = [cells[at] !== "", cells.at(-1)];
    counts[scored ? "scored" : "skipped"] += 1;
    counts.flagged += scored && flags.includes(cells[at + 1]);
    counts.unusual += scored && notices !== "";
    for (const remark of notices ? notices.split(/; (?=[a-z]+_[a-z]+(?::|$))/) : []) remarks.set(remark, (remarks.get(remark) ?? 0) + 1);
  });
  const described = [...remarks].map(([remark, rows]) => {
    const [, code, column] = remark.match(/^(\w*)(?:: (.*))?/s);
    return { column, rows, what: REMARKS[code] ?? "something unusual" };
  });
  return { ...counts, remarks: described.sort((a, b) => b.rows - a.rows) };
}

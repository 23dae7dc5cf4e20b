// How a file is read, and what is done with each of its columns.

export const READING = ["column_names", "sheet", "delimiter", "decimal", "day_first", "timezone", "missing"];
const LISTS = ["column_names", "missing"];

/** By the option that lists the column. words.json uses the same names. */
export const USES = {
  "": "Use if suitable",
  exclude: "Leave out",
  allow: "Always use",
  text: "Read as words",
  categorical: "Read as categories",
  numeric: "Read as numbers",
};

export function readingOptions({ reading }) {
  const value = (name) => (LISTS.includes(name) ? reading[name]?.split(",").map((item) => item.trim()) : reading[name]);
  return Object.fromEntries(READING.map((name) => [name, value(name)]));
}

export const isWorkbook = ({ reading, table }) => Boolean(reading.sheet || table?.notices.some(({ code }) => code === "sheet_chosen"));
export const seemsHeadless = ({ reading, table }) => Boolean(table) && !reading.column_names && table.columns.some(({ name }) => /^-?[\d.,]+$/.test(name));

/** Choices about columns that this reading of the file lacks are kept, and not sent. Nor are those about `taken` ones. */
export function useOptions({ table, choices }, taken = []) {
  const exists = (name) => name.startsWith("days from ") || table.columns.some((column) => column.name === name);
  const chosen = [...(choices.uses ?? [])].filter(([name]) => exists(name) && !taken.includes(name));
  const options = Object.keys(USES).filter(Boolean);
  return Object.fromEntries(options.map((option) => [option, chosen.filter(([, use]) => use === option).map(([name]) => name)]));
}

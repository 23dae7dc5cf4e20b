// Whether a file is the one that a model learned from, on which its results would flatter it.

/** By name and size. `rows` may count the rows that training left out, or not. */
export function wasTrainedOn(model, file, rows) {
  const dropped = model.notices.reduce((sum, { code, count }) => sum + (code === "rows_dropped" ? count : 0), 0);
  return model.file_name === file.name && rows >= model.row_count && rows <= model.row_count + dropped;
}

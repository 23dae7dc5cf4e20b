// Every call that the page makes. Paths are relative, so the service may sit under a prefix.
// `every` is how often, in seconds, a reply that can change is fetched again while it is on screen.

const model = (name, rest = "") => `models/${encodeURIComponent(name)}${rest}`;
const alias = (name, rest = "") => `aliases/${encodeURIComponent(name)}${rest}`;
const upload = (path, file, options) => ({ path, method: "POST", file, options });
const WATCHED = { every: 5, deadline: 15 };

export const getHealth = () => ({ path: "health", ...WATCHED, every: 30 });
export const listColumns = (file, options) => upload("columns", file, options);
export const train = (file, options) => upload("train", file, options);
export const getJob = (id) => ({ path: `jobs/${id}`, deadline: 10 });
export const cancelJob = (id) => ({ ...getJob(id), method: "DELETE" });

export const listModels = (limit, cursor) => ({ path: "models", options: { limit, cursor }, every: 30 });
export const getModel = (id) => ({ path: model(id) });
export const getExport = (id) => ({ path: model(id, "/export") });
/** `version` is whatever makes it a different report under the same name. */
export const getReport = (name, version) => ({ path: model(name, "/report"), asText: true, version });
export const predictRow = (name, json) => ({ path: model(name, "/predict"), method: "POST", json });
export const predictFile = (name, file, options) => ({ ...upload(model(name, "/predict"), file, options), headers: { Accept: "text/csv" } });
export const compare = (file, options) => upload("compare", file, options);

export const listAliases = () => ({ path: "aliases", ...WATCHED, every: 15 });
export const getAlias = (name) => ({ path: alias(name), ...WATCHED });
export const putAlias = (name, json) => ({ path: alias(name), method: "PUT", json });
export const getHistory = (name, limit, cursor) => ({ path: alias(name, "/history"), options: { limit, cursor }, ...WATCHED });
export const getPerformance = (name) => ({ path: alias(name, "/performance"), every: 60 });
export const lookUp = (name, id) => ({ path: alias(name, "/predictions"), options: { row_id: id, explain: 4, limit: 10 }, every: 60 });
export const sendOutcomes = (name, file, options) => upload(alias(name, "/outcomes"), file, options);

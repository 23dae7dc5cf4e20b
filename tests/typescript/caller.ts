// An app's use of the generated client. Arguments: the service's URL and a CSV file. It prints what it got, as JSON.
import { readFile } from "node:fs/promises";
import createClient from "openapi-fetch";
import type { components, paths } from "./oddsmith.js";

type Schemas = components["schemas"];

const [baseUrl, file] = process.argv.slice(2);
if (!baseUrl || !file) throw new Error("Give a URL and a file");
const client = createClient<paths>({ baseUrl });

const rows = [1, 2, 3, 4, 5, 6].map((days) => ({ days, late: days === 3 || days > 4 }));
const trained = await client.POST("/train", { body: { rows, target: "late", method: "mle" } });
if (trained.error) throw new Error(trained.error.detail);
if (!("coefficients" in trained.data)) throw new Error("A job was not asked for");
const model: Schemas["Model"] = trained.data;
const params = { path: { id: model.id } };

const predicted = await client.POST("/models/{id}/predict", { params, body: { rows, threshold: 0.3, explain: 1 } });
if (predicted.error) throw new Error(predicted.error.detail);
if (typeof predicted.data === "string") throw new Error("CSV was not asked for");
const probabilities: (number | null)[] = predicted.data.probabilities;

const evaluated = await client.POST("/models/{id}/evaluate", { params, body: { rows } });
if (evaluated.error) throw new Error(evaluated.error.detail);
const auc: number | null = evaluated.data.metrics.roc_auc;

const refused = await client.POST("/models/{id}/predict", { params, body: { rows: [{ dayz: 1 }] } });
const code: string | undefined = refused.error?.code;

const fromFile = await client.POST("/train", {
  params: { query: { target: "late", exclude: ["region", "items"], folds: 0 } },
  headers: { "Content-Type": "text/csv" },
  body: await readFile(file, "utf8"),
  bodySerializer: (text) => text,
});
if (fromFile.error) throw new Error(fromFile.error.detail);

export function mistakes() {
  // @ts-expect-error: there is no such method of fitting
  client.POST("/train", { body: { rows, target: "late", method: "guess" } });
  // @ts-expect-error: there is no such metric
  return evaluated.data?.metrics.auroc;
}

console.log(JSON.stringify({ id: model.id, probabilities, auc, code, fileModel: fromFile.data.id }));

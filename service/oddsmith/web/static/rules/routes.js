// Addresses: #/ to train, #/models, #/compare, #/models/ID/TAB and #/aliases/NAME/TAB.

const ID = /^[0-9A-HJKMNP-TV-Z]{26}$/;
const SUBJECT = /^#\/(?:models|aliases)\/([\w.-]+)(?:\/(report|try|score))?\/?$/;

export const isModelId = (name) => ID.test(name);

export function parseRoute(hash) {
  const [, name, tab] = hash.match(SUBJECT) ?? [];
  if (name) return { view: "subject", name, tab: tab ?? (isModelId(name) ? "report" : "home") };
  return { view: { "": "train", "#/": "train", "#/models": "list", "#/compare": "compare" }[hash] ?? "unknown" };
}

export function linkTo(name, tab = "home") {
  return `#/${isModelId(name) ? "models" : "aliases"}/${name}${tab === "home" ? "" : `/${tab}`}`;
}

/** The slot of the form that takes a file at this address, if there is one. */
export function ownSlot({ view, name, tab }) {
  if (view === "compare") return "compare";
  return tab === "home" || tab === "score" ? `${tab}:${name}` : null;
}

// The service's messages without the names of options and routes. The report applies the same rules, in plain_words.py.

const rules = await (await fetch(new URL("../words.json", import.meta.url))).json();
const REWORDINGS = rules.rewordings.map(([pattern, replacement]) => [new RegExp(pattern, "g"), replacement]);
const JARGON = new RegExp(rules.jargon);
const HELD = "\ue000";

/** What is in quotes is a user's text, and stays as it is. */
export function plain(message) {
  const held = [];
  let text = message.replaceAll(HELD, "").replace(/"([^"]*)"/g, (_, inside) => `${HELD}${held.push(inside) - 1}${HELD}`);
  text = text.replace(/\brow (\d+)\b/g, (_, row) => `row ${Number(row) + 1}`); // people count from 1
  for (const [pattern, replacement] of REWORDINGS) text = text.replace(pattern, replacement);
  const [first, ...rest] = text.trim().split(/(?<=[.?]) +/);
  text = [first, ...rest.filter((sentence) => !JARGON.test(sentence))].join(" ");
  return text.replace(new RegExp(`${HELD}(\\d+)${HELD}`, "g"), (_, place) => `“${held[place]}”`);
}

// Building elements and showing figures. Text only ever becomes text nodes, so no name can become markup.

export const byId = (id) => document.getElementById(id);

/** An element with these properties and children. Children that are null or false are left out. */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

export const radio = (group, value, text, checked = false) =>
  el("label", { className: "choice" }, el("input", { type: "radio", name: group, value, checked, required: true }), text);

export const noticeItems = (notices) => notices.map((notice) => el("li", {}, notice.message));

export function save(blob, filename) {
  const link = el("a", { href: URL.createObjectURL(blob), download: filename });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export const quoted = (value) => `“${value}”`;
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share >= 0.9995) return ">99.9%";
  return share.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 });
}

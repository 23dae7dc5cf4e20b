// What people type for a number, a date or a name. Each reader gives {value}, null for a blank, or {error}: it never guesses.
// The browser's own number and date inputs drop what they cannot read, and so turn 2,5 into 25.
// The report carries this file too, so it imports nothing.

const SPELLINGS = {
  ".": /^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[1-9]\d{0,2}((,\d{3})+|(\s\d{3})+)(\.\d+)?)$/i,
  ",": /^[-+]?((\d+,?\d*|,\d+)(e[-+]?\d+)?|[1-9]\d{0,2}((\.\d{3})+|(\s\d{3})+)(,\d+)?)$/i,
};
const CURRENCY = /^(\p{Sc}|[A-Z]{3})\s*|\s*(\p{Sc}|[A-Z]{3})$/u;
/** These currencies are written with a comma between thousands. */
const COMMA_GROUPED = /^[$£¥₹]\s*[1-9]\d{0,2},\d{3}$/;

function readWith(mark, text) {
  if (!SPELLINGS[mark].test(text)) return NaN;
  return Number(text.replace(mark === "." ? /[,\s]/g : /[.\s]/g, "").replace(",", "."));
}

const readingsOf = (text) => [...new Set([".", ","].map((mark) => readWith(mark, text)).filter(Number.isFinite))];

/** A number as it can be typed, with one reading: 4431 has no separator, and 4.431 gets a fourth decimal. */
export function written(value, mark = ".") {
  const text = String(value).replace(".", mark);
  return readingsOf(text).length > 1 ? `${text}0` : text;
}

/** Either decimal mark is taken, and `mark` is the one to answer in. Only a reading that `fits` counts. */
export function readNumber(typed, mark = ".", fits = () => true, unfit = "") {
  const text = typed.trim().replace("−", "-");
  if (!text) return { value: null };
  const readings = readingsOf(text);
  const [value, other] = readings.filter(fits).sort((a, b) => Math.abs(b) - Math.abs(a));
  if (other != null) return { error: `This could be ${written(value, mark)} or ${written(other, mark)}. Write one of those.` };
  return value != null ? { value } : { error: readings.length ? unfit : `Enter a plain number, such as 12${mark}5.` };
}

/** Money, with or without its currency. */
export function readAmount(typed) {
  const text = typed.trim();
  const bare = (COMMA_GROUPED.test(text) ? text.replace(",", "") : text).replace(CURRENCY, "");
  return readNumber(bare || text, ".", (value) => value > 0, "Enter a number above 0.");
}

export const readCount = (typed) => readNumber(typed, ".", (value) => value >= 1 && Number.isInteger(value), "Enter a whole number of 1 or more.");

const tidy = (value) => Number(value.toPrecision(12));

/** A percentage, as a share. One under 1 needs its sign, since it may have been meant as a share. */
export function readShare(typed) {
  const bare = typed.replace(/%\s*$/, "");
  const found = readNumber(bare, ".", (value) => value >= 0 && value <= 100, "Enter a number from 0 to 100.");
  const { value } = found;
  if (value > 0 && value < 1 && bare === typed) return { error: `Do you mean ${tidy(100 * value)}% or ${value}%? Write one of those, with its % sign.` };
  return value == null ? found : { value: tidy(value / 100) };
}

export const asPercentage = (share) => `${tidy(100 * share)}${share > 0 && share < 0.01 ? "%" : ""}`;

export function readAlias(typed) {
  const name = typed.trim();
  if (/^([A-Za-z0-9][\w.-]{0,63})?$/.test(name)) return { value: name || null };
  const near = name.normalize("NFD").replace(/\p{M}/gu, "").replace(/[^\w.-]+/g, "-").replace(/^[_.-]+|-+$/g, "").slice(0, 64);
  return { error: `Use up to 64 letters (a to z), digits, dots and dashes, with no spaces. Try ${near || "late-shipments"}.` };
}

export function readDate(typed) {
  const text = typed.trim();
  if (!text) return { value: null };
  const [, date] = text.match(/^(\d{4}-\d\d-\d\d)([ T]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?)?$/) ?? [];
  const real = date && new Date(date).toJSON()?.startsWith(date);
  return real ? { value: text } : { error: "Enter a date as 2026-07-31, or 2026-07-31 16:30." };
}

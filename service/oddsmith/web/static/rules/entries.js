// What people type for a number or a date. Each reader gives {value}, null for a blank, or {error}: it never guesses.
// The browser's own number and date inputs drop what they cannot read, and so turn 2,5 into 25.

const SPELLINGS = {
  ".": /^[-+]?(\d+\.?\d*|\.\d+|[1-9]\d{0,2}(,\d{3})+(\.\d+)?)(e[-+]?\d+)?$/i,
  ",": /^[-+]?(\d+,?\d*|,\d+|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)(e[-+]?\d+)?$/i,
};

function readWith(mark, text) {
  if (!SPELLINGS[mark].test(text)) return NaN;
  return Number(text.replaceAll(mark === "." ? "," : ".", "").replace(",", "."));
}

/** `mark` is the usual decimal mark. The other one is taken too, where it cannot be separating thousands. */
export function readNumber(typed, mark = ".") {
  const text = typed.trim().replace("−", "-");
  if (!text) return { value: null };
  const [usual, other] = [mark, mark === "." ? "," : "."].map((each) => readWith(each, text));
  if (usual !== other && Number.isFinite(usual) && Number.isFinite(other) && !text.includes(mark)) {
    return { error: `This could be ${usual} or ${String(other).replace(".", mark)}. Write one of those.` };
  }
  const value = [usual, other].find(Number.isFinite);
  return value == null ? { error: `Enter a plain number, such as 12${mark}5.` } : { value };
}

function within(found, test, error) {
  return found.value == null || test(found.value) ? found : { error };
}

export const readAmount = (typed) => within(readNumber(typed), (value) => value > 0, "Enter a number above 0.");
export const readCount = (typed) => within(readNumber(typed), (value) => value >= 1 && Number.isInteger(value), "Enter a whole number of 1 or more.");

/** A percentage, as a share. */
export function readShare(typed) {
  const found = within(readNumber(typed.replace(/%\s*$/, "")), (value) => value >= 0 && value <= 100, "Enter a number from 0 to 100.");
  return found.value == null ? found : { value: Number((found.value / 100).toPrecision(12)) };
}

export const asPercentage = (share) => String(Number((100 * share).toPrecision(12)));

export function readDate(typed) {
  const text = typed.trim();
  if (!text) return { value: null };
  const [, date] = text.match(/^(\d{4}-\d\d-\d\d)([ T]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?)?$/) ?? [];
  const real = date && new Date(date).toJSON()?.startsWith(date);
  return real ? { value: text } : { error: "Enter a date as 2026-07-31, or 2026-07-31 16:30." };
}

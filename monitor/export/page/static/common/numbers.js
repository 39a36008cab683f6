// Numbers as text, rounded as `report/rounding.py` rounds them for the terminal. What is undefined is a dash.

const DASH = "–";
const MOST_DIGITS = 8;
const orDash =
  (spell) =>
  (value, ...more) =>
    Number.isFinite(value) ? spell(value, ...more) : DASH;

const fixed = orDash((value, digits = 3) => value.toFixed(digits).replace(/^-(?=[0.]*$)/, ""));
const times = orDash((value) => `${fixed(value, 2)}×`);
const signed = orDash((value) => (+fixed(value) > 0 ? "+" : "") + fixed(value).replace("-", "−"));
const rounded = (value) => Number(fixed(value, 0)).toLocaleString("en");
/** Rows, or a sum of weights. */
const amount = orDash((value) => (Math.abs(value) >= 1000 ? rounded(value) : String(Number(value.toPrecision(4)))));
const significant = orDash((value) => (!value || Math.abs(value) >= 999.5 ? rounded(value) : value.toPrecision(3)));

/** The fewest decimals, from `least` on, that are enough. */
function fewestDigits(least, areEnough) {
  let digits = least;
  while (digits < least + MOST_DIGITS && !areEnough(digits)) digits++;
  return digits;
}

/** A rate is never rounded onto or across one of `limits`, nor onto 100%. */
const percent = orDash((share, limits = []) => {
  const side = (value, limit) => Math.sign(Number((value - 100 * limit).toFixed(12)));
  const keepsSides = (digits) =>
    [1, ...limits].every((limit) => side(+fixed(100 * share, digits), limit) === side(100 * share, limit));
  const least = share > 0 && share < 0.01 ? -1 - Math.floor(Math.log10(share)) : 1;
  return `${fixed(100 * share, fewestDigits(Math.min(least, 20), keepsSides))}%`;
});

/** With as many digits as tell its ends apart. */
function interval({ auc_low: low, auc_high: high }) {
  if (low == null) return DASH;
  const digits = fewestDigits(3, (count) => fixed(low, count) !== fixed(high, count));
  return `${fixed(low, digits)} to ${fixed(high, digits)}`;
}

const difference = (value, reference) => (value == null || reference == null ? null : value - reference);
const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Rounding a threshold would change what it flags, so the far digits are only played down. */
function exactScore(score) {
  if (score == null) return DASH;
  const [, head, tail, exponent] = String(score).match(/^(-?(?:0\.0*\d{1,4}|\d+\.?\d{0,3}))(\d*)(.*)$/);
  return h("span", { class: "score" }, head, h("small", null, tail), exponent);
}

const FORMATS = { count: amount, amount, fixed, significant, percent, times, score: exactScore };

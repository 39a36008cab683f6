// Numbers as text. A figure that is undefined is a dash, never a zero.

const DASH = "–";
const orDash = (spell) => (value) => (Number.isFinite(value) ? spell(value) : DASH);
const localized = (options) => new Intl.NumberFormat("en", options).format;

const fixed = orDash((value) => value.toFixed(3));
const times = orDash((value) => `${value.toFixed(2)}×`);
const withSign = localized({ signDisplay: "exceptZero", minimumFractionDigits: 3 });
const signed = orDash((value) => withSign(value).replace("-", "−"));
const significant = orDash((value) => String(Number(value.toPrecision(3))));
const percent = orDash(
  (share) => `${share && share < 0.01 ? Number((100 * share).toPrecision(2)) : (100 * share).toFixed(1)}%`,
);
/** Rows, or a sum of weights. */
const amount = orDash(
  localized({ maximumSignificantDigits: 4, maximumFractionDigits: 0, roundingPriority: "morePrecision" }),
);

const difference = (value, reference) => (value == null || reference == null ? null : value - reference);
const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
const interval = (figures) =>
  figures.auc_low == null ? DASH : `${fixed(figures.auc_low)} to ${fixed(figures.auc_high)}`;

/** Rounding a threshold would change what it flags, so the far digits are only played down. */
function exactScore(score) {
  if (score == null) return DASH;
  const [, head, tail, exponent] = String(score).match(/^(-?(?:0\.0*\d{1,4}|\d+\.?\d{0,3}))(\d*)(.*)$/);
  return h("span", { class: "score" }, head, h("small", null, tail), exponent);
}

const FORMATS = { count: amount, amount, fixed, significant, percent, times, score: exactScore };

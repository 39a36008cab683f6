// Numbers and times as text. A figure that is undefined is a dash, never a zero.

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
const windowText = (name) => ({ all: "all time", baseline: "the baseline" })[name] ?? name;
/** In a multiclass model's totals, each labeled row is the positive of one class. */
const isMeanOfClasses = (figures) => figures.positives > 0 && figures.positive_ratio == null;
const interval = (figures) =>
  figures.auc_low == null ? DASH : `${fixed(figures.auc_low)} to ${fixed(figures.auc_high)}`;

/** Rounding a threshold would change what it flags, so the far digits are only played down. */
function exactScore(score) {
  if (score == null) return DASH;
  const [, head, tail, exponent] = String(score).match(/^(-?(?:0\.0*\d{1,4}|\d+\.?\d{0,3}))(\d*)(.*)$/);
  return h("span", { class: "score" }, head, h("small", null, tail), exponent);
}

const FORMATS = { count: amount, amount, fixed, significant, percent, times, score: exactScore };

/** The figures that the model lists for a place. One that has labels comes once for each value that the rows have. */
function figuresOn(place, model, rows) {
  const at = (row, path) => path.reduce((value, step) => value?.[step], row);
  const paths = (path, depth) =>
    depth
      ? [...new Set(rows.flatMap((row) => Object.keys(at(row, path) ?? {})))].flatMap((step) =>
          paths([...path, step], depth - 1),
        )
      : [path];
  return model.figures
    .filter(({ shown }) => shown.includes(place))
    .flatMap((figure) =>
      paths([figure.key], figure.labels.length).map((path) => ({
        ...figure,
        title: [figure.title, ...path.slice(1)].join(" "),
        short: [figure.short, ...path.slice(1)].join(" "),
        isIn: (row) => at(row, path) != null,
        text: (row) => FORMATS[figure.format](at(row, path)),
      })),
    )
    .filter((figure) => !figure.optional || rows.some(figure.isIn));
}

const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];

const DATE = { month: "short", day: "numeric" };
const TIME = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const dated = (options) => {
  const { format } = new Intl.DateTimeFormat("en", options);
  return (moment) => (moment == null ? DASH : format(new Date(moment)));
};
/** Only a recent date can do without its year. */
const withYearIfOld = (options) => {
  const [recent, old] = [dated(options), dated({ ...options, year: "numeric" })];
  return (moment) => (Date.now() - new Date(moment) < 180 * DAY ? recent : old)(moment);
};
const day = withYearIfOld(DATE);
const month = dated({ month: "short", year: "numeric" });
const clock = dated(TIME);
const clockWithSeconds = dated({ ...TIME, second: "2-digit" });
const dayAndTime = withYearIfOld({ ...DATE, ...TIME });
const fullTime = dated({ ...DATE, year: "numeric", ...TIME, second: "2-digit", timeZoneName: "short" });

function duration(from, to) {
  const length = Math.max(0, new Date(to) - new Date(from));
  const [unit, name] = [
    [DAY, "day"],
    [HOUR, "hour"],
    [MINUTE, "minute"],
  ].find(([size]) => length >= 2 * size || length === size) ?? [SECOND, "second"];
  return counted(Math.round(length / unit), name);
}

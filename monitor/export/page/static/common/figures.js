// Reading the daemon's documents.

const windowText = (name) => ({ all: "all time", baseline: "the baseline", total: "the period" })[name] ?? name;
/** A hash is known by its ends. */
const versionName = (name) => name.replace(/([\da-f]{7})[\da-f]{9,}([\da-f]{4})/gi, "$1…$2") || "(none)";

const flagSign = (model) => (model.higher_score_means === "positive" ? "≥" : "≤");

/** In a multiclass model's totals, each labeled row is the positive of one class. */
const isMeanOfClasses = (figures) => figures.positives > 0 && figures.positive_ratio == null;

const sentence = (words) => words.replace(/^./, (first) => first.toUpperCase());
const fewLabels = (figures) => figures.auc != null && !figures.enough_labels && badge("not_ready", "Few labels");

const groupedBy = (items, keyOf) => [...Map.groupBy(items, keyOf)];

/** The figures that the model lists for a place. One that has labels comes once for each value that the rows have. */
function figuresOn(place, model, rows, figures = model.figures) {
  const limits = { false_positive_rate: model.max_fpr };
  const at = (row, path) => path.reduce((value, step) => value?.[step], row);
  const paths = (path, depth) =>
    depth
      ? [...new Set(rows.flatMap((row) => Object.keys(at(row, path) ?? {})))].flatMap((step) =>
          paths([...path, step], depth - 1),
        )
      : [path];
  return figures
    .filter(({ shown }) => shown.includes(place))
    .flatMap((figure) =>
      paths([figure.key], figure.labels.length).map((path) => ({
        ...figure,
        title: [figure.title, ...path.slice(1)].join(" "),
        short: [figure.short, ...path.slice(1)].join(" "),
        isIn: (row) => at(row, path) != null,
        text: (row) => FORMATS[figure.format](at(row, path), limits[figure.key]),
      })),
    )
    .filter((figure) => !figure.optional || rows.some(figure.isIn));
}

const figureColumns = (...chosen) =>
  Object.fromEntries(figuresOn(...chosen).map(({ short, text }) => [short, text]));

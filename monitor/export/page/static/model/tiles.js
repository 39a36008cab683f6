// The chosen window's main figures.

/** With a maturity, the figures that need labels are of an earlier span than the others. */
const hasTwoSpans = (model, figures) => Boolean(model.maturity) && figures.label_free != null;

function datesLine(model, version, figures) {
  const dates = hasTwoSpans(model, figures)
    ? `Predictions and PSI: ${spanText(figures.label_free)}. Figures that need labels: ${spanText(figures)}.`
    : `Predictions ${figures.from ? "from " : ""}${spanText(figures)}.`;
  return h(
    "p",
    { class: "muted dates" },
    `${dates} ${baselineText(model)}`,
    version.served === false && " This version is no longer served, so it has no alerts.",
  );
}

function baselineText({ baseline }) {
  if (!baseline) return "";
  return `The baseline is ${baseline.from ? `${spanText(baseline)}: ` : ""}${baseline.reason.replaceAll("`", "")}.`;
}

function tiles(model, figures, baseline) {
  const labels = [
    figures.label_coverage != null && `${percent(figures.label_coverage)} labeled`,
    figures.positive_ratio != null && `${percent(figures.positive_ratio)} positive`,
  ];
  const isSplit = hasTwoSpans(model, figures) || figures.immature > 0;
  const notes = {
    auc: [
      figures.auc_low != null && `95%: ${interval(figures)}`,
      figures.auc != null && !figures.enough_labels && "few labels",
    ],
    psi: [figures.estimated_auc != null && `suggests AUC ${fixed(figures.estimated_auc)}`],
    predictions: isSplit ? ["mature or not"] : labels,
  };
  const tile = (title, help, text, lines) =>
    h(
      "div",
      { key: title, title: help },
      h("dt", null, title),
      h(
        "dd",
        null,
        h("b", null, text),
        lines.map((note) => note && h("span", null, note)),
      ),
    );
  const ofFigure = ({ key, title, help, format, isIn, text }) =>
    tile(key === "auc" && model.classes.length > 0 ? "Mean AUC" : title, help, text(figures), [
      format !== "count" && isIn(baseline) && `baseline ${text(baseline)}`,
      ...(notes[key] ?? []),
    ]);
  return h(
    "dl",
    { class: "tiles" },
    figuresOn("tile", model, [figures]).map(ofFigure),
    isSplit && tile("Mature rows", "The rows behind the figures that need labels.", amount(figures.mature), labels),
  );
}

// The threshold slider, its confusion matrix and advice. It stops only where the counts are known exactly.

const SLIDER_STEPS = 200;

/** The points that have a threshold, in rising order of score. */
const sliderStops = (list) =>
  list.filter(({ threshold }) => threshold != null).sort((a, b) => a.threshold - b.threshold);

function nearestStop(stops, threshold) {
  return stops.reduce((best, stop) =>
    Math.abs(stop.threshold - threshold) < Math.abs(best.threshold - threshold) ? stop : best,
  );
}

function confusionMatrix({ tp, fp, fn, tn }) {
  const cell = (name, label, count, total, tone) =>
    h(
      "td",
      { class: tone, "data-outcome": name, style: { "--share": count / total } },
      h("b", null, amount(count)),
      h("span", null, label),
    );
  const heading = (scope, text) => h("th", { scope }, text);
  return h(
    "table",
    { class: "matrix", "aria-label": "Confusion matrix" },
    h("tr", null, h("td"), heading("col", "Flagged"), heading("col", "Not flagged")),
    h(
      "tr",
      null,
      heading("row", "Positive"),
      cell("tp", "caught", tp, tp + fn, "good"),
      cell("fn", "missed", fn, tp + fn, "bad"),
    ),
    h(
      "tr",
      null,
      heading("row", "Negative"),
      cell("fp", "false alarms", fp, fp + tn, "bad"),
      cell("tn", "rightly passed", tn, fp + tn, "good"),
    ),
  );
}

function thresholdCard(model, scores, choose) {
  const { stops, chosen } = scores;
  const { tp, fp, fn, tn } = chosen;
  const steps = Math.min(SLIDER_STEPS, stops.length - 1);
  const stride = (stops.length - 1) / steps || 1;
  const slider = h("input", {
    type: "range",
    min: 0,
    max: steps,
    value: Math.round(stops.indexOf(chosen) / stride),
    "aria-label": "Threshold",
    "aria-valuetext": `${chosen.threshold}: recall ${percent(chosen.recall)}, precision ${percent(chosen.precision)}`,
    oninput: ({ target }) => choose(stops[Math.round(target.value * stride)].threshold),
  });
  const rates = {
    Recall: percent(chosen.recall),
    Precision: percent(chosen.precision),
    FPR: percent(chosen.fpr),
    F1: fixed((2 * tp) / (2 * tp + fp + fn)),
    Flagged: percent((tp + fp) / (tp + fp + fn + tn)),
  };
  return card(
    "Threshold",
    `What a threshold would have done to the labeled rows of ${windowText(scores.window)}${model.weighted ? ", in sums of weights" : ""}.`,
    h(
      "div",
      { class: "threshold" },
      h(
        "div",
        null,
        h(
          "p",
          { class: "rule" },
          `Flag when score ${flagSign(model)} `,
          h("output", { "aria-live": "off" }, exactScore(chosen.threshold)),
        ),
        slider,
        confusionMatrix(chosen),
      ),
      h(
        "div",
        null,
        h(
          "dl",
          { class: "rates" },
          Object.entries(rates).map(([name, text]) => h("div", null, h("dt", null, name), h("dd", null, text))),
        ),
        adviceTable(model, scores.advice, choose, chosen.threshold),
      ),
    ),
  );
}

/** `choose`, where given, makes each rule a button. */
function adviceTable(model, advice, choose, current) {
  const rule = (row) => row.rule.replace("<=", "≤").replace(/^./, (first) => first.toUpperCase());
  const columns = {
    Rule: (row) =>
      choose && row.threshold != null
        ? h("button", { class: "link", onclick: () => choose(row.threshold) }, rule(row))
        : rule(row),
    [`Score ${flagSign(model)}`]: (row) => exactScore(row.threshold),
    Recall: (row) => percent(row.recall),
    FPR: (row) => percent(row.false_positive_rate),
    Precision: (row) => percent(row.precision),
  };
  return advice.length > 0 && table("Threshold advice", columns, advice, (row) => row.threshold === current);
}

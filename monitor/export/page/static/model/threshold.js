// The threshold: a field, a slider that stops on every bin edge, the confusion matrix and the advice.

const parsedScore = (text) => (text?.trim() && Number.isFinite(Number(text)) ? Number(text) : null);

/** The points that have a threshold, in rising order of score. */
const sliderStops = (list) =>
  list.filter(({ threshold }) => threshold != null).sort((a, b) => a.threshold - b.threshold);

/**
 * What `wanted` flags, or else the first advice. Counts are known at bin edges, so between two of them the rows of one
 * bin are `inDoubt`, unless they all have one score.
 */
function chosenPoint(model, { advice }, list, wanted) {
  const stops = sliderStops(list);
  if (!stops.length || !list.at(-1).tp || !list.at(-1).fp) return null;
  const threshold =
    wanted ?? (advice.find((row) => row.threshold != null) ?? stops[Math.floor(stops.length / 2)]).threshold;
  const sign = model.higher_score_means === "positive" ? 1 : -1;
  const isFlagged = (point) => point.threshold != null && sign * point.threshold >= sign * threshold;
  const place = Math.max(0, list.findLastIndex(isFlagged));
  const [sure, next] = [list[place], list[place + 1]];
  const isExact = sure.threshold === threshold || !next || next.tied;
  const inDoubt = isExact ? 0 : next.tp + next.fp - sure.tp - sure.fp;
  return { ...sure, threshold, edge: sure.threshold, inDoubt };
}

const coverageText = (row) => `${percent(row.low_coverage)} of flagged rows have a label`;

/** While it has the focus, the field keeps what was typed, which may be half a number. */
function ThresholdField({ threshold, choose }) {
  const [draft, setDraft] = useState(null);
  const isMalformed = draft != null && parsedScore(draft) == null;
  return h("input", {
    type: "text",
    spellcheck: false,
    autocomplete: "off",
    value: isMalformed || parsedScore(draft) === threshold ? draft : String(threshold),
    "aria-invalid": isMalformed,
    onblur: () => setDraft(null),
    oninput: ({ target }) => {
      const typed = target.value;
      setDraft(typed);
      if (parsedScore(typed) != null) choose(parsedScore(typed));
    },
  });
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

function thresholdSlider(model, { points: list, chosen }, choose) {
  const stops = sliderStops(list);
  const distance = (stop) => Math.abs(stop.threshold - chosen.threshold);
  return h("input", {
    type: "range",
    min: 0,
    max: stops.length - 1,
    value: stops.indexOf(stops.reduce((best, stop) => (distance(stop) < distance(best) ? stop : best))),
    "aria-label": "Threshold",
    "aria-valuetext": `${chosen.threshold}: ${ratesText(model, chosen)}`,
    oninput: ({ target }) => choose(stops[target.value].threshold),
  });
}

function thresholdCard(model, scores, choose) {
  const { chosen } = scores;
  const rates = figuresOn("slider", model, [chosen], model.rates);
  const advice = adviceTable(model, scores.advice, choose, chosen.threshold);
  const isWide = figuresOn("advice", model, scores.advice, model.rates).some(({ optional }) => optional);
  const doubt = chosen.inDoubt > 0 && [
    `It may flag up to ${amount(chosen.inDoubt)} more, which share a bin with it.`,
    chosen.edge != null && [" The counts are exact at ", exactScore(chosen.edge), "."],
  ];
  return card(
    scores.titled("Threshold"),
    `What a threshold would have done to the labeled rows of ${windowText(scores.window)}${model.weighted ? ", in sums of weights" : ""}.`,
    h(
      "div",
      { class: "threshold" },
      h(
        "div",
        null,
        h(
          "label",
          { class: "rule" },
          `Flag when score ${flagSign(model)} `,
          h(ThresholdField, { threshold: chosen.threshold, choose }),
        ),
        thresholdSlider(model, scores, choose),
        confusionMatrix(chosen),
        h("p", { class: "subtitle doubt" }, doubt),
      ),
      h(
        "div",
        null,
        h(
          "dl",
          { class: "rates" },
          rates.map(({ short, text }) => h("div", null, h("dt", null, short), h("dd", null, text(chosen)))),
        ),
        chosen.low_coverage != null &&
          h("p", { class: "subtitle" }, `Only ${coverageText(chosen)}, and precision is of those alone.`),
        !isWide && advice,
      ),
    ),
    isWide && advice,
  );
}

/** `text` as a button that chooses the row's threshold, where that can be done. */
const choosing = (row, text, choose) =>
  choose && row.threshold != null ? h("button", { class: "link", onclick: () => choose(row.threshold) }, text) : text;

function adviceTable(model, advice, choose, current) {
  const rule = (row) => sentence(row.rule.replace("<=", "≤"));
  const columns = {
    Rule: (row) => choosing(row, rule(row), choose),
    ...figureColumns("advice", model, advice, model.rates),
    Precision: (row) => [
      percent(row.precision),
      row.low_coverage != null &&
        h("span", { class: "muted", title: coverageText(row) }, ` (${percent(row.low_coverage)} labeled)`),
    ],
    [`Score ${flagSign(model)}`]: (row) => exactScore(row.threshold),
  };
  return (
    advice.length > 0 && [
      table("Threshold advice", columns, advice, (row) => row.threshold === current),
      !advice.some((row) => row.rule === "KS point") &&
        h("p", { class: "subtitle" }, "The KS point is not advised: it does no better than chance."),
    ]
  );
}

// The ROC, precision-recall and KS curves.

const DRAWN_POINTS = 300;

/** A curve's thresholds, each with its confusion matrix and rates. */
function operatingPoints(model, curve) {
  const [positives, negatives] = [curve.tp.at(-1), curve.fp.at(-1)];
  const ratios = model.rates.filter(({ terms }) => terms);
  return curve.tp.map((tp, index) => {
    const fp = curve.fp[index];
    const point = { fn: positives - tp, tn: negatives - fp };
    const sum = (times) => times[0] * tp + times[1] * fp + times[2] * point.fn + times[3] * point.tn;
    for (const key in curve) point[key] = curve[key][index];
    for (const { key, terms } of ratios) point[key] = sum(terms[0]) / sum(terms[1]);
    return point;
  });
}

const ratesText = (model, point) =>
  figuresOn("advice", model, [point], model.rates)
    .map(({ short, text }) => `${short} ${text(point)}`)
    .join(", ");
const explainPoint = (model, { point }) => [
  point.threshold == null ? "At the end of the scale" : `Threshold ${point.threshold}`,
  ratesText(model, point),
];
const traced = (list, x, y) =>
  list
    .filter((point) => Number.isFinite(point[x] ?? NaN) && Number.isFinite(point[y]))
    .map((point) => ({ x: point[x], y: point[y], point }));

/** `scores` is the window's detail, with what `scoresView` adds. */
function curveCards(model, scores) {
  const explain = (place) => explainPoint(model, place);
  const { points: all, baselinePoints, chosen } = scores;
  const gap = (point) => Math.abs(point.recall - point.false_positive_rate);
  const widest = all.reduce((best, point) => (gap(point) > gap(best) ? point : best));
  const stride = Math.ceil(all.length / DRAWN_POINTS);
  const own = all.filter((point, place) => place % stride === 0 || point === widest || point === all.at(-1));
  const against = (x, y) => [
    line(sentence(windowText(scores.window)), "accent", traced(own, x, y), { clip: 2 }),
    baselinePoints && dashed("Baseline", "muted", traced(baselinePoints, x, y)),
    marker(traced([chosen], x, y)),
  ];
  const chance = own.at(-1).precision;
  const ks = fixed(gap(widest));
  const ends = ["recall", "false_positive_rate"].flatMap((rate) => traced([widest], "at", rate));
  return {
    roc: card(
      scores.titled("ROC curve"),
      "The nearer the top left, the better.",
      chart({
        description: scores.titled("ROC curve"),
        series: [...against("false_positive_rate", "recall"), guide("Chance", points([0, 1], [0, 1]))],
        x: shareAxis("False positive rate"),
        y: shareAxis("Recall"),
        explain,
      }),
    ),
    precision: card(
      scores.titled("Precision and recall"),
      "What each gain in recall costs.",
      chart({
        description: scores.titled("Precision-recall curve"),
        series: [...against("recall", "precision"), guide("Chance", points([0, 1], [chance, chance]))],
        x: shareAxis("Recall"),
        y: shareAxis("Precision", { max: undefined }),
        explain,
      }),
    ),
    ks: card(
      scores.titled("KS plot"),
      "How much of each class a threshold flags.",
      chart({
        description: `${scores.titled("KS plot")}; the widest gap is ${ks}`,
        series: [
          line("Positives", "positive", traced(own, "at", "recall"), { clip: 2, stepped: true }),
          line("Negatives", "accent", traced(own, "at", "false_positive_rate"), { clip: 2, stepped: true }),
          dashed(`KS ${ks}`, "text", ends),
        ],
        x: scoreAxis(scores.axis),
        y: shareAxis("Flagged"),
        explain,
      }),
    ),
  };
}

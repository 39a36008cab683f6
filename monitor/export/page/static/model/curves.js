// The ROC, precision-recall and KS curves.

const DRAWN_POINTS = 300;

/** A curve's thresholds, each with its confusion matrix and rates. */
function operatingPoints(curve) {
  const [positives, negatives] = [curve.tp.at(-1), curve.fp.at(-1)];
  return curve.tp.map((tp, index) => {
    const fp = curve.fp[index];
    const rates = { recall: tp / positives, fpr: fp / negatives, precision: tp / (tp + fp) };
    return {
      threshold: curve.threshold[index],
      at: curve.at?.[index],
      tp,
      fp,
      fn: positives - tp,
      tn: negatives - fp,
      ...rates,
    };
  });
}

const explainPoint = (model, { point }) => [
  point.threshold == null ? "At the end of the scale" : `Threshold ${point.threshold}`,
  `Recall ${percent(point.recall)}, FPR ${percent(point.fpr, model.max_fpr)}, precision ${percent(point.precision)}`,
];
const traced = (list, x, y) =>
  list
    .filter((point) => Number.isFinite(point[x] ?? NaN) && Number.isFinite(point[y]))
    .map((point) => ({ x: point[x], y: point[y], point }));

/** `scores` is the window's detail, with what `scoresView` adds. */
function curveCards(model, scores) {
  const explain = (place) => explainPoint(model, place);
  const { points: all, baselinePoints, chosen } = scores;
  const widest = all.reduce((best, point) =>
    Math.abs(point.recall - point.fpr) > Math.abs(best.recall - best.fpr) ? point : best,
  );
  const stride = Math.ceil(all.length / DRAWN_POINTS);
  const own = all.filter((point, place) => place % stride === 0 || point === widest || point === all.at(-1));
  const against = (x, y) => [
    line(sentence(windowText(scores.window)), "accent", traced(own, x, y), { clip: 2 }),
    baselinePoints && dashed("Baseline", "muted", traced(baselinePoints, x, y)),
    marker(traced([chosen], x, y)),
  ];
  const chance = own.at(-1).precision;
  const ks = fixed(Math.abs(widest.recall - widest.fpr));
  return {
    roc: card(
      scores.titled("ROC curve"),
      "The nearer the top left, the better.",
      chart({
        description: scores.titled("ROC curve"),
        series: [...against("fpr", "recall"), guide("Chance", points([0, 1], [0, 1]))],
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
          line("Negatives", "accent", traced(own, "at", "fpr"), { clip: 2, stepped: true }),
          dashed(`KS ${ks}`, "text", [...traced([widest], "at", "recall"), ...traced([widest], "at", "fpr")]),
        ],
        x: scoreAxis(scores.axis),
        y: shareAxis("Flagged"),
        explain,
      }),
    ),
  };
}

// The charts: AUC over time, ROC, precision-recall, KS, histograms and calibration.

const SERIES_COLOURS = ["violet", "teal", "positive", "pink"];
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

/** `own` and each of `others` are `{label, periods}`; only `own` is drawn with its interval. */
function aucChart(own, others, baseline) {
  const middle = (period) => (Date.parse(period.from) + Date.parse(period.to)) / 2;
  const trace = (periods, field) => periods.map((period) => ({ x: middle(period), y: period[field], period }));
  const all = [own, ...others].flatMap(({ periods }) => periods);
  const values = [...all.map(({ auc }) => auc), baseline].filter(Number.isFinite);
  if (!all.some(({ auc }) => auc != null)) return blank("No period has labels of each class yet.");
  const [start, end] = [
    Math.min(...all.map(({ from }) => Date.parse(from))),
    Math.max(...all.map(({ to }) => Date.parse(to))),
  ];
  const fullest = Math.max(...own.periods.map((period) => period.label_coverage ?? 0));
  const isProvisional = (period) => period.label_coverage < 0.9 * fullest || period.immature > 0;
  const edge = (field, more) =>
    line("", "accent", trace(own.periods, field), {
      borderWidth: 0,
      pointHoverRadius: 0,
      isGuide: true,
      order: 2,
      ...more,
    });
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return chart({
    description: `AUC by period, between ${fixed(low)} and ${fixed(high)}`,
    series: [
      line(own.label, "accent", trace(own.periods, "auc"), {
        pointRadius: own.periods.length > 120 ? 1 : 3,
        pointBackgroundColor: own.periods.map((period) => colour(isProvisional(period) ? "surface" : "accent")),
        clip: 6,
      }),
      edge("auc_low"),
      edge("auc_high", { fill: "-1", backgroundColor: tint("accent") }),
      ...others.map(({ label, periods }, place) =>
        line(label, SERIES_COLOURS[place % SERIES_COLOURS.length], trace(periods, "auc"), {
          borderWidth: 1.5,
          pointRadius: 1.5,
          order: 1,
        }),
      ),
      baseline != null &&
        dashed(`Baseline ${fixed(baseline)}`, "muted", points([start, end], [baseline, baseline]), { isGuide: true }),
    ],
    x: timeAxis(start, end),
    y: axis("", {
      min: Math.max(0, Math.floor(20 * low - 0.6) / 20),
      max: Math.min(1, Math.ceil(20 * high + 0.6) / 20),
      ticks: { includeBounds: false, maxTicksLimit: 8, callback: (auc) => auc.toFixed(2) },
    }),
    explain: ({ period }) => [
      period.name ?? `${dayAndTime(period.from)} to ${dayAndTime(period.to)}`,
      `AUC ${fixed(period.auc)} (${interval(period)})`,
      isMeanOfClasses(period)
        ? `${amount(period.positives)} labels`
        : `${amount(period.positives)} positives, ${amount(period.negatives)} negatives`,
      `${percent(period.label_coverage)} labeled`,
    ],
  });
}

function timelineCard(model, version) {
  const named = (each) => ({
    label: model.versioned ? `Version ${versionName(each.name)}` : "AUC",
    periods: each.timeline,
  });
  const others = model.versions.filter((each) => each !== version && each.timeline.length).map(named);
  const [first] = version.timeline;
  const subtitle =
    first &&
    `Each point is ${duration(first.from, first.to)} of predictions with its 95% interval, restated as labels come. A hollow point is still short of labels.`;
  return card("AUC by prediction period", subtitle, aucChart(named(version), others, version.baseline?.auc));
}

const explainPoint = ({ point }) => [
  point.threshold == null ? "At the end of the scale" : `Threshold ${point.threshold}`,
  `Recall ${percent(point.recall)}, FPR ${percent(point.fpr)}, precision ${percent(point.precision)}`,
];
const traced = (list, x, y) =>
  list
    .filter((point) => Number.isFinite(point[x] ?? NaN) && Number.isFinite(point[y]))
    .map((point) => ({ x: point[x], y: point[y], point }));
const scoreAxis = ({ scale, ticks }) =>
  labeledAxis(scale === "linear" ? "Score" : `Score (${scale} scale)`, 0, 1, ticks);

/** `scores` is the window's detail, with `points`, `baselinePoints` and the `chosen` point. */
function curveCards(scores) {
  const { points: all, baselinePoints, chosen } = scores;
  const widest = all.reduce((best, point) =>
    Math.abs(point.recall - point.fpr) > Math.abs(best.recall - best.fpr) ? point : best,
  );
  const stride = Math.ceil(all.length / DRAWN_POINTS);
  const own = all.filter((point, place) => place % stride === 0 || point === widest || point === all.at(-1));
  const against = (x, y) => [
    line(scores.window, "accent", traced(own, x, y), { clip: 2 }),
    baselinePoints && dashed("Baseline", "muted", traced(baselinePoints, x, y)),
    marker(traced([chosen], x, y)),
  ];
  const chance = own.at(-1).precision;
  const ks = fixed(Math.abs(widest.recall - widest.fpr));
  return {
    roc: card(
      "ROC curve",
      "The nearer the top left, the better.",
      chart({
        description: "ROC curve",
        series: [...against("fpr", "recall"), guide("Chance", points([0, 1], [0, 1]))],
        x: shareAxis("False positive rate"),
        y: shareAxis("Recall"),
        explain: explainPoint,
      }),
    ),
    precision: card(
      "Precision and recall",
      "What each gain in recall costs.",
      chart({
        description: "Precision-recall curve",
        series: [...against("recall", "precision"), guide("Chance", points([0, 1], [chance, chance]))],
        x: shareAxis("Recall"),
        y: shareAxis("Precision", { max: undefined }),
        explain: explainPoint,
      }),
    ),
    ks: card(
      "KS plot",
      "How much of each class a threshold flags.",
      chart({
        description: `KS plot; the widest gap is ${ks}`,
        series: [
          line("Positives", "positive", traced(own, "at", "recall"), { clip: 2, stepped: true }),
          line("Negatives", "accent", traced(own, "at", "fpr"), { clip: 2, stepped: true }),
          dashed(`KS ${ks}`, "text", [...traced([widest], "at", "recall"), ...traced([widest], "at", "fpr")]),
        ],
        x: scoreAxis(scores.axis),
        y: shareAxis("Flagged"),
        explain: explainPoint,
      }),
    ),
  };
}

function histogramCard(scores) {
  const classes = [
    ["positives", "Positives", "positive"],
    ["negatives", "Negatives", "accent"],
    ["unlabeled", "Unlabeled", "faint"],
  ];
  const steps = (shares) => [...shares, shares.at(-1)].map((y, bar) => ({ x: bar / shares.length, y }));
  const own = classes.filter(([kind]) => scores.bars[kind]);
  const usual = classes.slice(0, 2).filter(([kind]) => scores.baseline?.bars[kind]);
  const tallest = Math.max(
    ...own.flatMap(([kind]) => scores.bars[kind]),
    ...usual.flatMap(([kind]) => scores.baseline.bars[kind]),
  );
  const plot = () =>
    chart({
      description: "Histogram of the scores of each class",
      series: [
        ...own.map(([kind, label, name]) =>
          line(label, name, steps(scores.bars[kind]), {
            stepped: true,
            fill: kind !== "unlabeled" && "origin",
            backgroundColor: tint(name, "38"),
            borderWidth: 1.5,
          }),
        ),
        ...usual.map(([kind, , name]) =>
          dashed(
            "",
            name,
            scores.baseline.bars[kind].map((y, bar, all) => ({ x: (bar + 0.5) / all.length, y })),
            { borderWidth: 1.25 },
          ),
        ),
        scores.chosen?.at > 0 &&
          scores.chosen.at < 1 && {
            ...marker(points([scores.chosen.at, scores.chosen.at], [0, tallest])),
            isGuide: true,
          },
      ],
      x: scoreAxis(scores.axis),
      y: shareAxis("Share of the class", { max: undefined }),
      explain: ({ y }) => `${percent(y)} of the class`,
    });
  return card(
    "Scores by class",
    usual.length ? "The dashed lines are the baseline's." : "Each class adds up to 100%.",
    own.length ? plot() : blank("This window has no predictions."),
  );
}

function calibrationCard(model, version, scores) {
  const isProbability = version.probabilities;
  const predicted = (score) => (model.higher_score_means === "positive" ? score : 1 - score);
  const trace = ({ mean_score, at, positive_ratio }) =>
    mean_score.map((score, group) => ({
      x: isProbability ? predicted(score) : at[group],
      y: positive_ratio[group],
      score,
    }));
  const [own, usual] = [trace(scores.calibration), scores.baseline ? trace(scores.baseline.calibration) : []];
  const values = [...own, ...usual].flatMap(({ x, y }) => [x, y]).filter((value) => value > 0);
  const isLog = isProbability && own.filter(({ x }) => x > 0 && x < 0.03).length > own.length / 2;
  const [min, max] = isLog
    ? [Math.min(...values) / 2, Math.min(1, 2 * Math.max(...values))]
    : [0, Math.min(1, 1.1 * Math.max(...values))];
  const decades = {
    callback: (share) =>
      Math.abs(Math.log10(share) - Math.round(Math.log10(share))) < 1e-9 ? percentTick(share) : null,
    maxTicksLimit: 12,
  };
  const rateAxis = (title) =>
    shareAxis(title, isLog ? { type: "logarithmic", min, max, ticks: decades } : { max: undefined, suggestedMax: max });
  const drawable = (list) => list.filter(({ x, y }) => !isLog || (x > 0 && y > 0));
  return card(
    "Calibration",
    isProbability ? "On the diagonal, scores are true probabilities." : "These scores are not probabilities.",
    chart({
      description: "Observed share of positives by score",
      series: [
        line(scores.window, "accent", drawable(own), { pointRadius: 3, clip: 6 }),
        usual.length > 0 && dashed("Baseline", "muted", drawable(usual)),
        isProbability && guide("Perfect", points([min, max], [min, max])),
      ],
      x: isProbability ? rateAxis("Predicted") : scoreAxis(scores.axis),
      y: isProbability ? rateAxis("Observed") : shareAxis("Positives", { max: undefined }),
      explain: ({ score, y }) => `Scores around ${significant(score)}: ${percent(y)} positive`,
    }),
  );
}

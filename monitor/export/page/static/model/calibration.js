// Whether scores mean what they say.

function calibrationCard(model, version, scores) {
  const isProbability = version.probabilities;
  const predicted = (score) => (model.higher_score_means === "positive" ? score : 1 - score);
  const trace = ({ mean_score, at, positive_ratio }) =>
    mean_score.map((score, group) => ({
      x: isProbability ? predicted(score) : at[group],
      y: positive_ratio[group],
      score,
      rate: positive_ratio[group],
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
  // A logarithmic axis has no zero, so its end stands in.
  const drawable = (list) => list.map((group) => ({ ...group, x: Math.max(min, group.x), y: Math.max(min, group.y) }));
  return card(
    scores.titled("Calibration"),
    isProbability ? "On the diagonal, scores are true probabilities." : "These scores are not probabilities.",
    chart({
      description: scores.titled("Observed share of positives by score"),
      series: [
        line(sentence(windowText(scores.window)), "accent", drawable(own), {
          pointRadius: own.map(({ rate }) => (isLog && !rate ? 0 : 3)),
          clip: 6,
        }),
        isLog && crosses("No positives", "accent", drawable(own.filter(({ rate }) => !rate))),
        usual.length > 0 && dashed("Baseline", "muted", drawable(usual)),
        isProbability && guide("Perfect", points([min, max], [min, max])),
      ],
      x: isProbability ? rateAxis("Predicted") : scoreAxis(scores.axis),
      y: isProbability ? rateAxis("Observed") : shareAxis("Positives", { max: undefined }),
      explain: ({ score, rate }) => `Scores around ${significant(score)}: ${percent(rate)} positive`,
    }),
  );
}

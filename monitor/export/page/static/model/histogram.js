// Where each class's scores lie.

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
      description: scores.titled("Histogram of the scores of each class"),
      series: [
        ...own.map(([kind, label, name]) =>
          line(label, name, steps(scores.bars[kind]), {
            stepped: true,
            fill: kind !== "unlabeled" && "origin",
            backgroundColor: tint(name, "38"),
            borderWidth: 1.5,
          }),
        ),
        ...usual.map(([kind, label, name]) =>
          dashed(
            scores.bars[kind] ? "" : `Baseline's ${label.toLowerCase()}`,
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
    scores.titled("Scores by class"),
    usual.length ? "The dashed lines are the baseline's." : "Each class adds up to 100%.",
    own.length ? plot() : blank("This window has no predictions."),
  );
}

// One score in one window: its curves, threshold, calibration and deciles.

/** Each class has a threshold of its own. */
const thresholdKey = (model, detail) => (model.classes.length ? `threshold.${detail.class}` : "threshold");

function scoresView(model, version, detail, choice, choose) {
  const key = thresholdKey(model, detail);
  const chooseThreshold = (threshold) => choose({ [key]: String(threshold) });
  const points = operatingPoints(model, detail.curve);
  const scores = {
    ...detail,
    points,
    baselinePoints: detail.baseline && operatingPoints(model, detail.baseline.curve),
    chosen: chosenPoint(model, detail, points, parsedScore(choice[key])),
    titled: (title) => (model.classes.length ? `${title}: ${detail.class}` : title),
  };
  const curves = scores.chosen && curveCards(model, scores);
  const figures = version.windows.find(({ name }) => name === detail.window);
  return [
    model.classes.length > 0 && figures.accuracy != null && confusionCard(model, figures, detail.grown_confusion),
    model.classes.length > 0 &&
      h(
        "div",
        { class: "controls" },
        picker("Class", model.classes, detail.class, (name) => choose({ class: name })),
        h("span", { class: "muted" }, "The charts, threshold and deciles hold this class against the rest."),
      ),
    h("div", { class: "grid three" }, curves?.roc, curves?.precision, histogramCard(scores)),
    curves
      ? thresholdCard(model, scores, chooseThreshold)
      : blank(`The curves and the threshold need labels of both classes in ${windowText(detail.window)}.`),
    curves && h("div", { class: "grid two" }, curves.ks, calibrationCard(model, version, scores)),
    detail.deciles.length > 0 &&
      card(
        scores.titled("Deciles"),
        `The labeled rows of ${windowText(detail.window)}, the likeliest positives first.`,
        decilesTable(model, detail.deciles, curves && chooseThreshold),
      ),
  ];
}

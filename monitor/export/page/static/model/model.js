// One model, top down: is anything wrong, why, and then the detail.

/** `choose` is told what the reader changed: `version`, `window`, `class` or `threshold`. */
function modelView(model, detail, threshold, choose) {
  const version = model.versions.find(({ name }) => name === detail?.version);
  const facts = [
    model.rows > 0 && counted(model.rows, "row"),
    model.newest_prediction && `newest prediction ${dayAndTime(model.newest_prediction)}`,
    model.newest_label && `newest label ${dayAndTime(model.newest_label)}`,
    model.higher_score_means === "negative" && "low scores mean positive",
    model.weighted && "weighted",
    model.maturity && `labels mature in ${model.maturity}`,
  ];
  return h(
    "article",
    { class: "model", key: model.name },
    h(
      "header",
      null,
      h("h2", null, model.name),
      badge(model.state, model.state_text),
      h("span", { class: "muted facts" }, facts.filter(Boolean).join(" · ")),
    ),
    stateNotices(model),
    firingAlerts(model, choose),
    version && model.rows > 0 && figuresView(model, version, detail, threshold, choose),
    !version && model.rows > 0 && blank("No version has predictions in any window."),
  );
}

function figuresView(model, version, detail, threshold, choose) {
  const scores = withPoints(detail, threshold);
  const curves = scores.chosen && curveCards(scores);
  const classPicker =
    model.classes.length > 0 && picker("Class", model.classes, detail.class, (name) => choose({ class: name }));
  return [
    h(
      "div",
      { class: "controls sticky" },
      picker(
        "Window",
        version.windows.map(({ name }) => name),
        detail.window,
        (name) => choose({ window: name }),
      ),
      model.versioned &&
        picker(
          "Version",
          model.versions.map(({ name }) => name),
          version.name,
          (name) => choose({ version: name }),
        ),
    ),
    tiles(
      model,
      version.windows.find(({ name }) => name === detail.window),
      detail.window === "baseline" ? null : version.baseline,
    ),
    timelineCard(model, version),
    partsCard(
      model,
      "Segments",
      detail.parts.filter(({ segment }) => segment != null),
      detail.window,
    ),
    versionsCard(model, detail),
    partsCard(
      model,
      "Classes",
      detail.parts.filter(({ segment }) => segment == null),
      detail.window,
    ),
    classPicker &&
      h(
        "div",
        { class: "controls" },
        classPicker,
        h("span", { class: "muted" }, "The charts, threshold and deciles hold this class against the rest."),
      ),
    h("div", { class: "grid three" }, curves?.roc, curves?.precision, histogramCard(scores)),
    curves
      ? thresholdCard(model, scores, (value) => choose({ threshold: value }))
      : blank("The curves and the threshold need labels of both classes in this window."),
    curves && h("div", { class: "grid two" }, curves.ks, calibrationCard(model, version, scores)),
    windowsCard(model, version, detail),
    detail.deciles.length > 0 &&
      card(
        "Deciles",
        `The labeled rows of ${windowText(detail.window)}, the likeliest positives first.`,
        decilesTable(model, detail.deciles),
      ),
    h("div", { class: "grid two" }, checksCard(model, version), historyCard(model)),
  ];
}

function withPoints(detail, threshold) {
  const own = operatingPoints(detail.curve);
  const stops = sliderStops(own);
  const advised = detail.advice.find((row) => row.threshold != null);
  return {
    ...detail,
    points: own,
    stops,
    chosen: advised && nearestStop(stops, threshold ?? advised.threshold),
    baselinePoints: detail.baseline && operatingPoints(detail.baseline.curve),
  };
}

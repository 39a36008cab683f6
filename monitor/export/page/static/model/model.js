// One model, top down: is anything wrong, why, and then the detail.

/**
 * `choice` is what the reader chose, and `choose` is told what they change: `version`, `window`, `class`, `part` (a
 * segment's or class's name), or a threshold under `thresholdKey`.
 */
function modelView(model, detail, choice, choose, heading = model.name) {
  const version = model.versions.find(({ name }) => name === detail?.version);
  const facts = [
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
      h("h2", null, heading),
      badge(model.state, model.state_text),
      h("span", { class: "muted facts" }, facts.filter(Boolean).join(" · ")),
    ),
    stateNotices(model),
    leadingExplanation(version, detail),
    firingAlerts(model, choose),
    version && model.rows > 0 && figuresView(model, version, detail, choice, choose),
    !version && model.rows > 0 && blank("No version has predictions in any window."),
  );
}

function figuresView(model, version, detail, choice, choose) {
  const figures = version.windows.find(({ name }) => name === detail.window);
  const names = (items) => items.map(({ name }) => name);
  return [
    h(
      "div",
      { class: "controls sticky" },
      picker("Window", names(version.windows), detail.window, (window) => choose({ window })),
      model.versioned &&
        picker("Version", names(model.versions), version.name, (name) => choose({ version: name }), versionName),
    ),
    datesLine(model, version, figures),
    tiles(model, figures, detail.window === "baseline" ? null : version.baseline),
    version.first_prediction && timelineCard(model, version, detail, choice.drawn ?? choice.part, choose),
    segmentsCard(model, detail, choice.part),
    versionsCard(model, detail),
    classesCard(model, detail, choice.part),
    scoresView(model, version, detail, choice, choose),
    windowsCard(model, version, detail),
    h("div", { class: "grid two" }, checksCard(model, version), historyCard(model)),
  ];
}

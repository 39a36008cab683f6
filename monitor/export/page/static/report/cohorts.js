// A report's periods.

const WHOLE = "total";
const MOST_UNFOLDED = 36;

const cohortUnit = () => (Number.isInteger(report.by) ? `run of ${amount(report.by)} rows` : report.by);

/** Each version's cohort of the whole period. */
const wholes = (model) => model.cohorts.filter(({ name }) => name === WHOLE);

/** From the first day that has predictions to the last, with the years, since a report is kept. */
function periodText(cohorts) {
  if (!cohorts[0].from) return "all rows";
  const first = Math.min(...cohorts.map(({ from }) => Date.parse(from)));
  const last = Math.max(...cohorts.map(({ to }) => Date.parse(to) - SECOND));
  return `${dayAndYear(first)} to ${dayAndYear(Math.max(first, last))}`;
}

/** The model as if the period were its only window, which lets the page's cards show it. */
function overPeriod(model) {
  const version = (whole) => ({
    name: whole.version,
    first_prediction: whole.from,
    last_prediction: whole.to,
    probabilities: whole.probabilities,
    windows: [whole],
    baseline: { auc: whole.baseline_auc },
  });
  return { ...model, versions: wholes(model).map(version), alerts: [] };
}

function cohortsTable(model, cohorts) {
  const name = (cohort) => [cohort.name, !cohort.complete && badge("source_down", "Partial"), fewLabels(cohort)];
  const columns = {
    Cohort: name,
    ...rankingColumns(model, cohorts, (cohort) => cohort.baseline_auc),
    Predictions: (cohort) => amount(cohort.predictions),
    Immature: cohorts.some(({ immature }) => immature) && ((cohort) => amount(cohort.immature)),
    ...figureColumns("cohorts", model, cohorts),
  };
  return table("Cohorts", columns, cohorts, (cohort) => cohort.name === WHOLE);
}

function cohortTables(model, cohort) {
  const ofScore = (score) => [
    score.class &&
      h("h4", null, `Class ${score.class}: AUC ${fixed(score.auc)} (${interval(score)}), KS ${fixed(score.ks)}`),
    decilesTable(model, score.deciles),
    adviceTable(model, score.advice),
  ];
  const isOpen = cohort.name === WHOLE || model.cohorts.length <= MOST_UNFOLDED;
  return disclosure(h("strong", null, cohort.name), () => cohort.scores.map(ofScore), isOpen);
}

function cohortsCard(model, title, [whole, ...periods]) {
  const subtitle = [
    `Predictions ${whole.from ? "from " : ""}${spanText(whole)}. PSI is against ${whole.psi_reference}.`,
    whole.immature > 0 && " Immature rows count only as predictions and for PSI.",
  ];
  return card(
    title,
    subtitle,
    periods.length > 1 && whole.from && aucChart({ label: "AUC", periods }, [], whole.baseline_auc),
    cohortsTable(model, [...periods, whole]),
  );
}

/** Tables are given for every version, so that paper has them all; charts for the one that is chosen. */
function periodBody(model, choice, choose) {
  const whole = wholes(model).find(({ version }) => version === choice.version) ?? model.headline.window;
  const asWindow = overPeriod(model);
  const version = asWindow.versions.find(({ name }) => name === whole.version);
  const scores = whole.details.find((each) => each.class === choice.class) ?? whole.details[0];
  const detail = { ...scores, version: whole.version, window: WHOLE };
  const ofEachVersion = (view) =>
    groupedBy(model.cohorts, (cohort) => cohort.version).map(([name, cohorts]) =>
      view((title) => (model.versioned ? `${title}, version ${versionName(name)}` : title), cohorts),
    );
  const names = asWindow.versions.map(({ name }) => name);
  return [
    versionsCard(asWindow, detail),
    ofEachVersion((titled, cohorts) => {
      const parts = { parts: cohorts[0].parts, window: WHOLE };
      return [
        cohortsCard(model, titled(report.by ? `Cohorts by ${cohortUnit()}` : "The period"), cohorts),
        segmentsCard(model, parts, null, titled("Segments")),
        classesCard(model, parts, null, titled("Classes")),
      ];
    }),
    model.versioned &&
      h(
        "div",
        { class: "controls" },
        picker("Version", names, whole.version, (name) => choose({ version: name }), versionName),
      ),
    tiles(model, whole, version.baseline),
    scoresView(model, version, detail, choice, choose),
    (report.by || names.length > 1 || model.classes.length > 0) &&
      ofEachVersion((titled, cohorts) =>
        card(
          titled("Deciles and thresholds"),
          "Of each cohort's labeled rows, the likeliest positives first.",
          cohorts.map((cohort) => cohortTables(model, cohort)),
        ),
      ),
  ];
}

function periodView(model, choice, choose) {
  const hasRows = model.cohorts.length > 0;
  return h(
    "article",
    { class: "model cohorts" },
    h("header", null, h("h2", null, `${model.name}: ${hasRows ? periodText(wholes(model)) : "the period"}`)),
    hasRows ? periodBody(model, choice, choose) : blank("There are no predictions in this period."),
  );
}

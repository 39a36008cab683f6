// A report's periods.

const WHOLE = "total";
const MOST_UNFOLDED = 36;

function cohortsTable(model, cohorts) {
  const name = (cohort) => [cohort.name, !cohort.complete && badge("source_down", "Partial")];
  const columns = {
    Cohort: name,
    Predictions: (cohort) => amount(cohort.predictions),
    Immature: cohorts.some(({ immature }) => immature) && ((cohort) => amount(cohort.immature)),
    ...rankingColumns(model, cohorts, () => null),
    ...figureColumns("cohorts", model, cohorts),
  };
  return table("Cohorts", columns, cohorts, (cohort) => cohort.name === WHOLE);
}

/** With many cohorts, a cohort's tables are built only once it is unfolded. */
function cohortTables(model, cohort, isOpen) {
  const key = JSON.stringify([cohort.version, cohort.name]);
  const choice = choices.get(model);
  const ofScore = (score) => [
    score.class &&
      h("h4", null, `Class ${score.class}: AUC ${fixed(score.auc)} (${interval(score)}), KS ${fixed(score.ks)}`),
    decilesTable(model, score.deciles),
    adviceTable(model, score.advice),
  ];
  const ontoggle = ({ target }) => {
    if (isOpen || choice[key] || !target.open) return;
    choice[key] = true;
    redraw();
  };
  return h(
    "details",
    { key, open: isOpen, ontoggle },
    h("summary", null, h("strong", null, cohort.name)),
    (isOpen || choice[key]) && cohort.scores.map(ofScore),
  );
}

function cohortsView(model) {
  const ofVersion = ([name, [whole, ...periods]]) => {
    const title = (text) => (model.versioned ? `${text}, version ${versionName(name)}` : text);
    const baseline = model.versions.find((version) => version.name === name)?.baseline?.auc;
    const subtitle = [
      `Predictions from ${whole.from.slice(0, 10)} to ${whole.to.slice(0, 10)} in the source's zone. PSI is against ${whole.psi_reference}.`,
      whole.immature > 0 && " Immature rows count only as predictions and for PSI.",
    ];
    return [
      card(
        title(report.by ? `Cohorts by ${report.by}` : "The chosen period"),
        subtitle,
        periods.length > 1 && aucChart({ label: "AUC", periods }, [], baseline),
        cohortsTable(model, [...periods, whole]),
      ),
      card(
        title("Deciles and thresholds"),
        "Of each cohort's labeled rows, the likeliest positives first.",
        [whole, ...periods].map((cohort) =>
          cohortTables(model, cohort, cohort === whole || model.cohorts.length <= MOST_UNFOLDED),
        ),
      ),
    ];
  };
  return h(
    "article",
    { class: "model cohorts", key: `cohorts ${model.name}` },
    h("header", null, h("h2", null, `${model.name}: cohorts`)),
    model.cohorts.length
      ? groupedBy(model.cohorts, ({ version }) => version).map(ofVersion)
      : blank("There are no predictions in this period."),
  );
}

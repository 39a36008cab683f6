// Why a model may have nothing to say.

function progressBar(model) {
  return [
    h("progress", { max: 1, value: model.progress, "aria-label": "Loading" }),
    h("span", { class: "muted" }, `${amount(model.rows_read)} rows read`),
  ];
}

function stateNotices(model) {
  const lastGood = model.as_of
    ? `The figures are from ${fullTime(model.as_of)}, and no alert can start or end until a poll succeeds.`
    : "Nothing has been counted yet.";
  const rejected = model.rejected.reduce((sum, { rows }) => sum + rows, 0);
  const reasons = h(
    "ul",
    null,
    model.rejected.map(({ rows, remedy }) => h("li", null, `${amount(rows)} for ${remedy}`)),
  );
  const share = `${amount(rejected)} of ${amount(rejected + model.rows)} rows`;
  const why = model.versions.some(({ baseline }) => baseline)
    ? "No window has enough labels that can be compared with the baseline."
    : "There is no baseline: that takes 7 days with 500 labels of each class, or one in the config.";
  const byState = {
    loading: notice(
      "unknown",
      "Reading the history.",
      "The figures appear when the first load is done.",
      h("div", { class: "loading" }, progressBar(model)),
    ),
    source_down: notice("warn", "The source cannot be read.", `${lastGood} The log says why.`),
    state_down: notice("warn", "The state cannot be used.", `${lastGood} The log says why.`),
    rejected: notice(
      "warn",
      "Most rows are rejected.",
      `${share} cannot be used, so the figures may mislead and no alert is ready.`,
      reasons,
    ),
    empty: notice(
      "unknown",
      "No predictions yet.",
      "The source answers, but has no rows for this model. ",
      h("code", null, "aucmon check"),
      " shows what is read.",
    ),
    not_ready: notice("unknown", "A drop in AUC could not be seen yet.", why),
  };
  return [
    byState[model.state],
    rejected > 0 &&
      model.state !== "rejected" &&
      h("div", { class: "notice unknown" }, disclosure(`${share} are rejected`, reasons)),
    model.audit_refused &&
      notice(
        "warn",
        "The audit has stopped.",
        "Most counted rows are missing from the source. If they are gone for good, run ",
        h("code", null, "aucmon audit --force"),
        ".",
      ),
  ];
}

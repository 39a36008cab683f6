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
  };
  return [
    byState[model.state],
    // Also beside an alert that needs no labels.
    model.cannot_judge &&
      ["not_ready", "firing"].includes(model.state) &&
      notice("unknown", "A drop in AUC could not be seen:", `${model.cannot_judge}.`),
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

// What is wrong now.

const NEXT_STEPS = {
  auc_drop: "Look at the segments and the timeline for where and when it began.",
  ks_drop: "Compare the histograms with the baseline's.",
  precision_drop: "See whether another threshold restores it.",
  version_regression: "Compare the versions below, and consider rolling back.",
  class_imbalance: "Check the label feed before blaming the model.",
  single_class: "Check the label feed and the spelling of its labels.",
  inverted: "Check for swapped labels, or set higher_score_means.",
  score_collapse: "AUC cannot see this, but fixed thresholds no longer flag what they did.",
  score_drift: "The inputs or the population have changed; labels will tell whether it matters.",
  estimated_auc_drop: "This assumes that scores mean what they did: once labels are in, trust the AUC.",
  predictions_stale: "Check the service that writes them.",
  labels_stale: "Check the job that writes them; until then AUC describes the past.",
};

const scopeOf = (alert) =>
  [alert.version && `version ${alert.version}`, alert.window, alert.part].filter(Boolean).join(" · ");

/** One entry for each kind of trouble, however many windows and segments show it. */
function firingAlerts(model, choose) {
  const scope = (alert) =>
    alert.window &&
    h(
      "button",
      {
        class: "chip",
        title: "Show this window",
        onclick: () => choose({ version: alert.version, window: alert.window }),
      },
      scopeOf(alert),
    );
  const entry = ([name, [first, ...others]]) => {
    const since = [first, ...others].map((alert) => alert.since).sort()[0];
    return h(
      "li",
      { key: name },
      h(
        "div",
        { class: "heading" },
        h("strong", null, first.title),
        h("code", null, name),
        h("span", { class: "muted when" }, `since ${dayAndTime(since)}`),
      ),
      h("p", null, scope(first), first.evidence, " ", h("span", { class: "muted" }, NEXT_STEPS[name])),
      others.length > 0 &&
        disclosure(
          `Also in ${counted(others.length, "other place")}`,
          others.map((alert) => h("p", { key: scopeOf(alert) }, scope(alert), alert.evidence)),
        ),
    );
  };
  const groups = groupedBy(
    model.alerts.filter(({ state }) => state === "firing"),
    ({ alert }) => alert,
  );
  return groups.length > 0 && h("ul", { class: "alerts", "aria-label": "Firing alerts" }, groups.map(entry));
}

// What is wrong, what is being watched, and what has happened; and why a model may have nothing to say.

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

function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups];
}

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

const VERDICTS = { firing: "Firing", quiet: "OK", not_ready: "Not ready" };

function checksCard(model, version) {
  const own = model.alerts.filter((alert) => !alert.part && (!alert.window || alert.version === version.name));
  const verdict = (alerts, name) => {
    const alert = alerts.find(({ window }) => window === name || !window);
    return alert ? badge(alert.state, VERDICTS[alert.state]) : DASH;
  };
  const names = version.windows.map(({ name }) => name).filter((name) => name !== "baseline");
  const columns = {
    Alert: ([name, [first]]) => h("code", { title: first.title }, name),
    ...Object.fromEntries(names.map((name) => [name, ([, alerts]) => verdict(alerts, name)])),
  };
  const subtitle = "Not ready means that the data cannot tell, not that all is well.";
  return card(
    "Checks",
    subtitle,
    table(
      "Checks",
      columns,
      groupedBy(own, ({ alert }) => alert),
    ),
  );
}

function historyCard(model) {
  const entry = (event) =>
    h(
      "li",
      { key: `${event.at} ${event.alert} ${scopeOf(event)}` },
      h(
        "div",
        { class: "heading" },
        badge(event.firing ? "firing" : "quiet", event.firing ? "Fired" : "Resolved"),
        h("strong", null, event.title),
        h("span", { class: "muted when" }, dayAndTime(event.at)),
      ),
      h(
        "p",
        { class: "muted" },
        scopeOf(event) && `${scopeOf(event)}: `,
        event.evidence,
        event.fired_at && ` It lasted ${duration(event.fired_at, event.at)}.`,
      ),
    );
  const list = h("ol", { class: "history", tabindex: 0, "aria-label": "Alert history" }, model.history.map(entry));
  return card("History", "Newest first.", model.history.length ? list : blank("No alert has fired."));
}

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

// The tables of figures: windows, cohorts, versions, segments, classes and deciles.

/** `columns` maps each heading to what its cell shows for a row. The first column names the row. */
function table(name, columns, rows, isCurrent = () => false) {
  const shown = Object.entries(columns).filter(([, cell]) => cell);
  const cells = (row) =>
    shown.map(([, cell], place) =>
      place ? h("td", null, cell(row)) : h("th", { scope: "row" }, h("span", { class: "name" }, cell(row))),
    );
  return h(
    "div",
    { class: "scroller", tabindex: 0, role: "group", "aria-label": name },
    h(
      "table",
      null,
      h(
        "thead",
        null,
        h(
          "tr",
          null,
          shown.map(([heading]) => h("th", { scope: "col", class: heading.startsWith("Score") && "left" }, heading)),
        ),
      ),
      h(
        "tbody",
        null,
        rows.map((row) => h("tr", { "aria-current": isCurrent(row) && "true" }, cells(row))),
      ),
    ),
  );
}

const TONES = {
  firing: "bad",
  source_down: "warn",
  state_down: "warn",
  rejected: "warn",
  healthy: "good",
  quiet: "good",
};

function badge(state, text) {
  return h("span", { class: `badge ${TONES[state] ?? "unknown"}` }, text);
}

/** Each row's AUC as a dot on its interval, with a tick at its reference. All rows share one scale. */
function whiskers(rows, referenceOf) {
  const trusted = rows.filter((row) => row.enough_labels !== false);
  const values = trusted
    .flatMap((row) => [row.auc_low, row.auc, row.auc_high, referenceOf(row)])
    .filter(Number.isFinite);
  const [low, high] = [Math.min(1, ...values) - 0.01, Math.max(0, ...values) + 0.01];
  const at = (value) => `${(100 * (value - low)) / (high - low)}%`;
  return (row) =>
    row.auc != null &&
    row.enough_labels !== false &&
    h(
      "span",
      { class: row.firing ? "whisker bad" : "whisker", "aria-hidden": "true" },
      referenceOf(row) != null && h("i", { class: "reference", style: { left: at(referenceOf(row)) } }),
      row.auc_low != null &&
        h("i", { class: "range", style: { left: at(row.auc_low), right: `calc(100% - ${at(row.auc_high)})` } }),
      h("i", { class: "point", style: { left: at(row.auc) } }),
    );
}

const figureColumns = (place, model, rows) =>
  Object.fromEntries(figuresOn(place, model, rows).map(({ short, text }) => [short, text]));

function rankingColumns(model, rows, referenceOf) {
  const isMean = rows.some(isMeanOfClasses);
  const hasReference = rows.some((row) => referenceOf(row) != null);
  return {
    AUC: (row) => h("b", null, fixed(row.auc)),
    "vs baseline": hasReference && ((row) => signed(difference(row.auc, referenceOf(row)))),
    "95% interval": interval,
    "": whiskers(rows, referenceOf),
    ...figureColumns("ranking", model, rows),
    [isMean ? "Labels" : "Positives"]: (row) => amount(row.positives),
    Negatives: !isMean && ((row) => amount(row.negatives)),
  };
}

function partsCard(model, title, parts, windowName) {
  const name = (part) => [
    part.segment != null && h("span", { class: "muted" }, part.segment, " "),
    part.value,
    part.firing ? badge("firing", "Alerting") : !part.enough_labels && badge("not_ready", "Few labels"),
  ];
  const columns = {
    [title === "Classes" ? "Class" : "Segment"]: name,
    ...rankingColumns(model, parts, (part) => part.baseline_auc),
  };
  const subtitle = [
    `Worst first, over ${windowText(windowName)}.`,
    parts.some((part) => part.baseline_auc != null) && " The tick is each one's own baseline.",
  ];
  return parts.length > 0 && card(title, subtitle, table(title, columns, parts));
}

function versionsCard(model, detail) {
  const rows = model.versions.map((version) => ({
    ...version.windows.find(({ name }) => name === detail.window),
    version,
    firing: model.alerts.some((alert) => alert.state === "firing" && alert.version === version.name),
  }));
  const name = ({ version, firing }) => [
    versionName(version.name),
    version.name === model.champion && h("span", { class: "muted" }, " champion"),
    firing && badge("firing", "Alerting"),
  ];
  const columns = {
    Version: name,
    ...rankingColumns(model, rows, ({ version }) => version.baseline?.auc),
    "Held against": ({ version }) => (version.rival == null ? DASH : versionName(version.rival)),
    Active: ({ version }) => `${day(version.first_prediction)} to ${day(version.last_prediction)}`,
  };
  const subtitle = `Side by side, over ${windowText(detail.window)}.`;
  return (
    rows.length > 1 &&
    card(
      "Versions",
      subtitle,
      table("Versions", columns, rows, ({ version }) => version.name === detail.version),
    )
  );
}

const versionName = (name) => name || "(none)";

function windowsCard(model, version, detail) {
  const columns = {
    Window: (row) => row.name,
    ...rankingColumns(model, version.windows, (row) => (row.name === "baseline" ? null : version.baseline?.auc)),
    ...figureColumns("windows", model, version.windows),
  };
  const subtitle = "A short window reacts sooner; a long one can see a smaller drop.";
  return card(
    "Windows",
    subtitle,
    table("Windows", columns, version.windows, (row) => row.name === detail.window),
  );
}

const flagSign = (model) => (model.higher_score_means === "positive" ? "≥" : "≤");

function decilesTable(model, deciles) {
  const most = Math.max(...deciles.map((row) => row.lift ?? 0));
  const columns = {
    Decile: (row) => row.decile,
    [`Score ${flagSign(model)}`]: (row) =>
      row.threshold == null ? h("span", { class: "score" }, "any") : exactScore(row.threshold),
    Share: (row) => percent(row.share),
    Positives: (row) => amount(row.positives),
    Negatives: (row) => amount(row.negatives),
    "Positive rate": (row) => percent(row.positive_ratio),
    Lift: (row) => h("b", null, times(row.lift)),
    "": (row) => h("span", { class: "bar" }, h("i", { style: { width: `${(100 * row.lift) / most || 0}%` } })),
    "Cumulative recall": (row) => percent(row.cumulative_recall),
    "Cumulative lift": (row) => times(row.cumulative_lift),
  };
  return deciles.length ? table("Deciles", columns, deciles) : blank("There are no labeled rows to rank.");
}

/** `choose`, where given, makes each rule a button. */
function adviceTable(model, advice, choose, current) {
  const rule = (row) => row.rule.replace("<=", "≤").replace(/^./, (first) => first.toUpperCase());
  const columns = {
    Rule: (row) =>
      choose && row.threshold != null
        ? h("button", { class: "link", onclick: () => choose(row.threshold) }, rule(row))
        : rule(row),
    [`Score ${flagSign(model)}`]: (row) => exactScore(row.threshold),
    Recall: (row) => percent(row.recall),
    FPR: (row) => percent(row.false_positive_rate),
    Precision: (row) => percent(row.precision),
  };
  return advice.length > 0 && table("Threshold advice", columns, advice, (row) => row.threshold === current);
}

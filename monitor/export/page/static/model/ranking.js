// Tables that set AUCs side by side: segments, classes, versions and windows.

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

function rankingColumns(model, rows, referenceOf) {
  const isMean = rows.some(isMeanOfClasses);
  const hasReference = rows.some((row) => referenceOf(row) != null);
  return {
    AUC: (row) => h(row.enough_labels ? "b" : "span", { class: row.enough_labels ? null : "muted" }, fixed(row.auc)),
    "vs baseline": hasReference && ((row) => signed(difference(row.auc, referenceOf(row)))),
    "95% interval": interval,
    "": whiskers(rows, referenceOf),
    ...figureColumns("ranking", model, rows),
    [isMean ? "Labels" : "Positives"]: (row) => amount(row.positives),
    Negatives: !isMean && ((row) => amount(row.negatives)),
  };
}

function partsCard(model, title, heading, parts, windowName, chosen) {
  const name = (part) => [
    part.segment != null && h("span", { class: "muted" }, part.segment, " "),
    part.value,
    part.firing ? badge("firing", "Alerting") : !part.enough_labels && badge("not_ready", "Few labels"),
  ];
  const columns = { [heading]: name, ...rankingColumns(model, parts, (part) => part.baseline_auc) };
  const subtitle = [
    `Worst first, over ${windowText(windowName)}.`,
    parts.some((part) => part.baseline_auc != null) && " Each is held against its own baseline.",
  ];
  const rows = table(title, columns, parts, (part) => part.name === chosen);
  return parts.length > 0 && card(title, subtitle, h("div", { class: "parts" }, rows));
}

function segmentsCard(model, { parts, window }, chosen, title = "Segments") {
  const segments = parts.filter(({ segment }) => segment != null);
  return partsCard(model, title, "Segment", segments, window, chosen);
}

function classesCard(model, { parts, window }, chosen, title = "Classes") {
  const classes = parts.filter(({ segment }) => segment == null);
  return partsCard(model, title, "Class", classes, window, chosen);
}

/** A second line under a row's name. */
const aside = (...words) => h("small", { class: "aside muted" }, words.filter(Boolean).join(" · "));

function versionsCard(model, detail) {
  const rows = model.versions.map((version) => ({
    ...version.windows.find(({ name }) => name === detail.window),
    name: version.name,
    version,
    firing: model.alerts.some((alert) => alert.state === "firing" && alert.version === version.name),
  }));
  const name = ({ version, firing, ...figures }) => [
    h("span", { title: version.name }, versionName(version.name)),
    firing ? badge("firing", "Alerting") : fewLabels(figures),
    aside(
      version.first_prediction && `${day(version.first_prediction)} to ${day(version.last_prediction)}`,
      version.name === model.champion && "champion",
      version.served === false && "not served",
    ),
  ];
  const columns = {
    Version: sortedBy(({ version }) => version.name, name),
    ...rankingColumns(model, rows, ({ version }) => version.baseline?.auc),
    "Held against":
      rows.some(({ version }) => version.rival != null) &&
      (({ version }) => (version.rival == null ? DASH : versionName(version.rival))),
  };
  const isCurrent = ({ version }) => version.name === detail.version;
  const subtitle = `Side by side, over ${windowText(detail.window)}. The newest is first.`;
  const verdict = (row) => row.verdict && h("p", null, h("strong", null, `${versionName(row.name)}: `), row.verdict);
  rows.reverse();
  return rows.length > 1 && card("Versions", subtitle, table("Versions", columns, rows, isCurrent), rows.map(verdict));
}

function windowsCard(model, version, detail) {
  const columns = {
    Window: sortedBy(
      (row) => version.windows.indexOf(row),
      (row) => [row.name, fewLabels(row), aside(spanText(row))],
    ),
    ...rankingColumns(model, version.windows, (row) => (row.name === "baseline" ? null : version.baseline?.auc)),
    ...figureColumns("windows", model, version.windows),
  };
  const subtitle = [
    "A short window reacts sooner; a long one can see a smaller drop.",
    model.maturity && ` The dates are those of the mature rows; for PSI a window ends ${model.maturity} later.`,
  ];
  const isCurrent = (row) => row.name === detail.window;
  return card("Windows", subtitle, table("Windows", columns, version.windows, isCurrent));
}

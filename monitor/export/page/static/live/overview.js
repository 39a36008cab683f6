// Every model with its state, in the daemon's order: the worst first.

const MOST_CARDS = 9;

function sparkline({ trend, baseline_auc: baseline }) {
  const values = [...trend, baseline].filter(Number.isFinite);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  // A least height, so that noise does not look like a cliff.
  const y = (auc) => (18 - (32 * (auc - (low + high) / 2)) / Math.max(0.2, high - low)).toFixed(1);
  const corners = trend.flatMap((auc, place) =>
    auc == null ? [] : `${((120 * place) / (trend.length - 1)).toFixed(1)} ${y(auc)}`,
  );
  return (
    corners.length > 1 &&
    h(
      "svg",
      { class: "sparkline", viewBox: "0 0 120 36", "aria-hidden": "true" },
      baseline != null && h("path", { class: "reference", d: `M0 ${y(baseline)}H120` }),
      h("path", { d: `M${corners.join("L")}` }),
    )
  );
}

function modelCard(model, choice) {
  const isCurrent = model.name === choice.model;
  const { headline, trouble } = model;
  const figures = headline?.window;
  const change = difference(figures?.auc, headline?.baseline_auc);
  const auc =
    figures?.auc != null &&
    h(
      "div",
      { class: "figure" },
      h(
        "div",
        null,
        h("b", null, fixed(figures.auc)),
        change != null && h("small", { title: "Against the baseline" }, signed(change)),
        h("span", { class: "muted" }, `AUC over ${windowText(figures.name)}`),
      ),
      sparkline(headline),
    );
  const summary = trouble.length
    ? `${trouble[0]}${trouble.length > 1 ? ` (+${trouble.length - 1})` : ""}`
    : { healthy: "No alerts", not_ready: sentence(model.cannot_judge ?? "") }[model.state];
  return h(
    "a",
    {
      key: model.name,
      class: TONES[model.state] ?? "unknown",
      href: isCurrent ? addressOf(choice) : addressOf({ model: model.name }),
      "aria-current": isCurrent,
    },
    h("div", { class: "heading" }, h("strong", null, model.name), badge(model.state, model.state_text)),
    model.state === "loading" ? h("div", { class: "loading" }, progressBar(model)) : auc || h("div"),
    summary && h("p", { class: trouble.length ? "trouble" : "muted" }, summary),
  );
}

function overviewView(overview, choice) {
  const { models } = overview;
  return [
    !overview.active &&
      notice(
        "unknown",
        "Standing by.",
        "This process is not the state's writer, so it has no figures. It takes over when the state is free.",
      ),
    !overview.config_is_current &&
      notice("warn", "The config was not reloaded.", "The previous one is still in use. The log says why."),
    models.length > 0 &&
      h(
        "nav",
        { class: models.length > MOST_CARDS ? "models many" : "models", "aria-label": "Models" },
        models.map((model) => modelCard(model, choice)),
      ),
  ];
}

// AUC over time.

const SERIES_COLOURS = ["violet", "teal", "positive", "pink"];

/** `own` and each of `others` are `{label, periods}`; only `own` is drawn with its interval. */
function aucChart(own, others, baseline) {
  const middle = (period) => (Date.parse(period.from) + Date.parse(period.to)) / 2;
  const trace = (periods, field) => periods.map((period) => ({ x: middle(period), y: period[field], period }));
  const all = [own, ...others].flatMap(({ periods }) => periods);
  const values = [...all.map(({ auc }) => auc), baseline].filter(Number.isFinite);
  if (!all.some(({ auc }) => auc != null)) return blank("No period has labels of each class yet.");
  const [start, end] = [
    Math.min(...all.map(({ from }) => Date.parse(from))),
    Math.max(...all.map(({ to }) => Date.parse(to))),
  ];
  const fullest = Math.max(...own.periods.map((period) => period.label_coverage ?? 0));
  const isProvisional = (period) => period.label_coverage < 0.9 * fullest || period.immature > 0;
  const edge = (field, more) =>
    line("", "accent", trace(own.periods, field), {
      borderWidth: 0,
      pointHoverRadius: 0,
      isGuide: true,
      order: 2,
      ...more,
    });
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return chart({
    description: `AUC by period, between ${fixed(low)} and ${fixed(high)}`,
    series: [
      line(own.label, "accent", trace(own.periods, "auc"), {
        pointRadius: own.periods.length > 120 ? 1 : 3,
        pointBackgroundColor: own.periods.map((period) => colour(isProvisional(period) ? "surface" : "accent")),
        clip: 6,
      }),
      edge("auc_low"),
      edge("auc_high", { fill: "-1", backgroundColor: tint("accent") }),
      ...others.map(({ label, periods }, place) =>
        line(label, SERIES_COLOURS[place % SERIES_COLOURS.length], trace(periods, "auc"), {
          borderWidth: 1.5,
          pointRadius: 1.5,
          order: 1,
        }),
      ),
      baseline != null &&
        dashed(`Baseline ${fixed(baseline)}`, "muted", points([start, end], [baseline, baseline]), { isGuide: true }),
    ],
    x: timeAxis(start, end),
    y: axis("", {
      min: Math.max(0, Math.floor(20 * low - 0.6) / 20),
      max: Math.min(1, Math.ceil(20 * high + 0.6) / 20),
      ticks: { includeBounds: false, maxTicksLimit: 8, callback: (auc) => auc.toFixed(2) },
    }),
    explain: ({ period }) => [
      period.name ?? `${dayAndTime(period.from)} to ${dayAndTime(period.to)}`,
      `AUC ${fixed(period.auc)} (${interval(period)})`,
      isMeanOfClasses(period)
        ? `${amount(period.positives)} labels`
        : `${amount(period.positives)} positives, ${amount(period.negatives)} negatives`,
      `${percent(period.label_coverage)} labeled`,
    ],
  });
}

function timelineCard(model, version) {
  const named = (each) => ({
    label: model.versioned ? `Version ${versionName(each.name)}` : "AUC",
    periods: each.timeline,
  });
  const others = model.versions.filter((each) => each !== version && each.timeline.length).map(named);
  const [first] = version.timeline;
  const subtitle =
    first &&
    `Each point is ${duration(first.from, first.to)} of predictions with its 95% interval, restated as labels come. A hollow point is still short of labels.`;
  return card("AUC by prediction period", subtitle, aucChart(named(version), others, version.baseline?.auc));
}

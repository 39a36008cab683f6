// AUC over time.

const ALL_ROWS = "All";

/** Evenly around the hues that are not the accent's, with neighbours apart in lightness too. */
const seriesColour = (place, count) => `hsl(${255 + (290 * (place + 0.5)) / count}, 68%, ${place % 2 ? 58 : 40}%)`;

/** `own` and each of `others` are `{label, periods}`; only `own` is drawn with its interval. */
function aucChart(own, others, baseline, began) {
  const middle = (period) => (Date.parse(period.from) + Date.parse(period.to)) / 2;
  const trace = (periods, field) =>
    periods.map((period) => ({ x: middle(period), y: period.enough_labels ? period[field] : null, period }));
  const all = [own, ...others].flatMap(({ periods }) => periods);
  if (!all.some(({ auc }) => auc != null)) return blank("No period has labels of each class yet.");
  const few = own.periods.filter((period) => !period.enough_labels && period.auc != null);
  const telling = own.periods.filter((period) => period.enough_labels);
  const values = [
    ...all.filter((period) => period.enough_labels).map(({ auc }) => auc),
    ...telling.flatMap((period) => [period.auc_low, period.auc_high]),
    ...(telling.length ? [] : few.map(({ auc }) => auc)),
    baseline,
  ].filter(Number.isFinite);
  const [min, max] = values.length
    ? [
        Math.max(0, Math.ceil(20 * Math.min(...values) - 1.2) / 20),
        Math.min(1, Math.floor(20 * Math.max(...values) + 1.2) / 20),
      ]
    : [0, 1];
  const [start, end] = [
    Math.min(...all.map(({ from }) => Date.parse(from))),
    Math.max(...all.map(({ to }) => Date.parse(to))),
  ];
  const onset = Math.max(start, Date.parse(began?.at));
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
  return chart({
    description: `AUC by period, between ${fixed(min)} and ${fixed(max)}`,
    series: [
      line(own.label, "accent", trace(own.periods, "auc"), {
        pointRadius: own.periods.length > 120 ? 1 : 3,
        pointBackgroundColor: own.periods.map((period) => colour(isProvisional(period) ? "surface" : "accent")),
        clip: 6,
      }),
      edge("auc_low"),
      edge("auc_high", { fill: "-1", backgroundColor: tint("accent") }),
      crosses(
        "Few labels",
        "muted",
        few.map((period) => ({ x: middle(period), y: Math.min(max, Math.max(min, period.auc)), period })),
      ),
      ...others.map(({ label, periods }, place) =>
        line(label, seriesColour(place, others.length), trace(periods, "auc"), {
          borderWidth: 1.5,
          pointRadius: 1.5,
          order: 1,
        }),
      ),
      began && dashed(`Began ${dayAndTime(began.at)}`, "bad", points([onset, onset], [min, max]), { isGuide: true }),
      baseline != null &&
        dashed(`Baseline ${fixed(baseline)}`, "muted", points([start, end], [baseline, baseline]), { isGuide: true }),
    ],
    x: timeAxis(start, end),
    y: axis("", {
      min,
      max,
      ticks: { includeBounds: false, maxTicksLimit: 8, callback: (auc) => auc.toFixed(2) },
    }),
    explain: ({ period }) => [
      period.name ?? spanText(period),
      `AUC ${fixed(period.auc)} (${interval(period)})`,
      isMeanOfClasses(period)
        ? `${amount(period.positives)} labels`
        : `${amount(period.positives)} positives, ${amount(period.negatives)} negatives`,
      `${percent(period.label_coverage)} labeled`,
    ],
  });
}

function timelineCard(model, version, detail, part, choose) {
  const named = (each) => ({
    label: model.versioned ? `Version ${versionName(each.name)}` : "AUC",
    periods: each.timeline,
  });
  const others = model.versions.filter((each) => each !== version && each.timeline.length).map(named);
  const [first] = version.timeline;
  const subtitle =
    first &&
    `Each point is ${duration(first.from, first.to)} of predictions with its 95% interval, restated as labels come. A hollow point still waits for labels; a cross has too few to tell, and may lie off the scale.`;
  const segments = Object.keys(version.segment_timelines ?? {});
  const segment = segments.includes(part) && { label: part, periods: version.segment_timelines[part] };
  const began = shownExplanation(version, detail)?.began;
  return card(
    "AUC by prediction period",
    subtitle,
    segments.length > 0 && picker("Rows", [ALL_ROWS, ...segments], segment ? part : ALL_ROWS, (drawn) => choose({ drawn })),
    segment
      ? aucChart(segment, [{ label: "All rows", periods: version.timeline }], detail.parts.find(({ name }) => name === part)?.baseline_auc, began)
      : aucChart(named(version), others, version.baseline?.auc, began),
  );
}

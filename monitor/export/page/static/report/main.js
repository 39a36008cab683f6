// A report, from the data in its file: a summary, then each model's period if one was asked for, and its present.

const report = JSON.parse(document.getElementById("data").textContent);

// All its readers see the same times, and a cohort starts at midnight.
const zones = new Set(report.models.map((model) => model.timezone));
timeZone = zones.size === 1 ? [...zones][0] : "UTC";

const choices = new Map(report.models.map((model) => [model, { period: {}, now: {} }]));

const chooser = (choice) => (change) => {
  Object.assign(choice, change);
  redraw();
  if (change.part) revealPart();
};

function presentView(model, choice) {
  const wanted = { ...model.shown_first, ...choice };
  const fit = (detail) =>
    4 * (detail.version === wanted.version) + 2 * (detail.window === wanted.window) + (detail.class === wanted.class);
  const detail = model.details.reduce((best, each) => (fit(each) > fit(best) ? each : best), model.details[0]);
  return modelView(model, detail, choice, chooser(choice), model.cohorts ? `${model.name}: now` : model.name);
}

function reportedModel(model) {
  const { period, now } = choices.get(model);
  return [
    model.cohorts && periodView(model, period, chooser(period)),
    model.as_of && !report.is_past && presentView(model, now),
  ];
}

const redraw = mount(() => [
  masthead(`Written ${fullTime(report.generated_at)} · Times are in ${timeZone}`),
  h("main", null, h("h1", { class: "unseen" }, "Report"), summaryCard(), h(Contents), report.models.map(reportedModel)),
]);

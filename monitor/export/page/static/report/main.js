// A report: cohorts where they were asked for, then each model as the page shows it, from the data in the file.

const report = JSON.parse(document.getElementById("data").textContent);
const choices = new Map(report.models.map((model) => [model, {}]));

function reportedModel(model) {
  const choice = choices.get(model);
  const wanted = { ...model.shown_first, ...choice };
  const fit = (detail) =>
    4 * (detail.version === wanted.version) + 2 * (detail.window === wanted.window) + (detail.class === wanted.class);
  const detail = model.details.reduce((best, each) => (fit(each) > fit(best) ? each : best), model.details[0]);
  const choose = (change) => {
    Object.assign(choice, change);
    redraw();
  };
  return [
    model.notes.map((note) => notice("warn", `${model.name}:`, note)),
    model.cohorts && cohortsView(model),
    model.as_of && modelView(model, detail, choice, choose),
  ];
}

const redraw = mount(() => [
  masthead(`Written ${fullTime(report.generated_at)}`),
  h("main", null, h("h1", { class: "unseen" }, "Report"), report.models.map(reportedModel)),
]);

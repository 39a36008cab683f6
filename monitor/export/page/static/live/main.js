// The daemon's page: asks for the figures again and again, and keeps what the reader chose in the address.

/** `answered` is the choice that `model` was asked for with. */
const shown = { overview: null, model: null, outage: null, answered: {} };
let choice = addressedChoice();
let latestRequest = 0;
let timer;

async function refresh() {
  clearTimeout(timer);
  const request = ++latestRequest;
  const answer = await askForEverything(choice);
  if (request !== latestRequest) return;
  Object.assign(shown, answer);
  if (answer.model) writeAddress((choice = completed(choice, answer.model)), { isStep: false });
  if ("model" in answer) shown.answered = choice;
  const { overview, model } = shown;
  const seconds = !overview || model?.state === "loading" ? 1 : Math.min(10, Math.max(2, model?.interval_seconds ?? 0));
  timer = setTimeout(refresh, seconds * SECOND);
  document.title = tabTitle();
  redraw();
}

/** The count is of the models that need someone: those that alert, and those that cannot be watched. */
function tabTitle() {
  const { overview, model, outage } = shown;
  const count = overview?.models.filter(({ trouble, state }) => trouble.length || TONES[state] === "warn").length;
  const names = [outage?.tab, model?.name, "aucmon"].filter(Boolean).join(" · ");
  return count ? `(${count}) ${names}` : names;
}

async function choose(change) {
  const before = addressOf(choice);
  choice = { ...choice, ...change };
  if (Object.keys(change).every((key) => key.startsWith("threshold"))) {
    writeAddressSoon(choice);
    redraw();
    return;
  }
  writeAddress(choice, { isStep: addressOf(choice) !== before });
  await refresh();
  if (change.part) revealPart();
}

async function arrive() {
  const before = shown.model?.name;
  await refresh();
  if (shown.model?.name === before) return;
  // Below a long list, or on a phone, the model that was chosen would otherwise change out of sight.
  const heading = document.querySelector(".model");
  if (before && heading?.getBoundingClientRect().top > 0.7 * innerHeight) heading.scrollIntoView();
  revealPart();
}

function pageView() {
  const { overview, model, outage, answered } = shown;
  const asKnown = outage ? outOfDate : (each) => each;
  return [
    masthead(model?.as_of && `As of ${fullTime(model.as_of)}`),
    h("div", { role: "status" }, outage && outageNotice(outage, overview != null)),
    h(
      "main",
      { class: outage ? "stale" : null },
      h("h1", { class: "unseen" }, "Models"),
      overview
        ? overviewView({ ...overview, models: overview.models.map(asKnown) }, choice)
        : !outage && blank("Loading…"),
      overview && missingNotices(answered, overview, model),
      model && modelView(asKnown(model), model.detail, choice, choose),
    ),
    overview &&
      h(
        "footer",
        { class: "muted" },
        `aucmon ${overview.aucmon_version} · Times are in ${timeZone} · `,
        h("a", { href: `${API}../metrics` }, "Metrics"),
        " · ",
        h("a", { href: `${API}models` }, "JSON"),
      ),
  ];
}

const redraw = mount(pageView);
onNavigation((addressed) => {
  choice = addressed;
  arrive();
});
document.addEventListener("visibilitychange", refresh);
arrive();

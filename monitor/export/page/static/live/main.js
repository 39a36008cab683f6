// The daemon's page: asks for the figures again and again, and keeps what the reader chose in the address.

// Built from its parts, since `fetch` refuses an address that holds a password, and a proxy's prefix may lack its slash.
const API = `${location.origin}${location.pathname.replace(/\/?$/, "/")}api/`;
const PATIENCE = 15 * SECOND;

const shown = { overview: null, model: null, threshold: null, isCutOff: false };
let latestRequest = 0;
let timer;

const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const setAddress = (choice) => history.replaceState(null, "", `#${new URLSearchParams(choice)}`);

async function ask(path) {
  const response = await fetch(API + path, { signal: AbortSignal.timeout(PATIENCE) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

async function askForEverything() {
  const overview = await ask("models");
  const { model: wanted, ...choice } = address();
  const name = (overview.models.find((model) => model.name === wanted) ?? byUrgency(overview.models)[0])?.name;
  return { overview, model: name && (await ask(`model?${new URLSearchParams({ ...choice, name })}`)), isCutOff: false };
}

async function refresh() {
  clearTimeout(timer);
  const [request, asked] = [++latestRequest, location.hash];
  const answer = await askForEverything().catch(() => ({ isCutOff: true }));
  if (request !== latestRequest || asked !== location.hash) return;
  if (!answer.isCutOff && answer.model?.name !== shown.model?.name) shown.threshold = null;
  Object.assign(shown, answer);
  if (!answer.isCutOff && shown.model) holdPlace(shown.model);
  const seconds =
    !shown.model || shown.model.state === "loading" ? 1 : Math.min(10, Math.max(2, shown.model.interval_seconds));
  if (!document.hidden) timer = setTimeout(refresh, seconds * SECOND);
  const alerting = shown.overview?.models.filter(({ state }) => state === "firing").length;
  document.title = [alerting && `(${alerting})`, shown.model && `${shown.model.name} ·`, "aucmon"]
    .filter(Boolean)
    .join(" ");
  redraw();
}

/** What the daemon chose for the reader must not change under them when the next alert fires. */
function holdPlace({ name, detail, versioned, classes, rows }) {
  const choice = { ...address(), model: name };
  if (detail && rows) {
    choice.window = detail.window;
    if (versioned) choice.version = detail.version;
    if (classes.length) choice.class = detail.class;
  }
  setAddress(choice);
}

function choose({ threshold, ...choice }) {
  if (threshold !== undefined) {
    shown.threshold = threshold;
    redraw();
    return;
  }
  setAddress({ ...address(), ...choice });
  refresh();
}

function pageView() {
  const { overview, model, threshold, isCutOff } = shown;
  return [
    masthead(model?.as_of && `As of ${fullTime(model.as_of)}`),
    h(
      "div",
      { role: "status" },
      isCutOff &&
        notice(
          "warn",
          "aucmon does not answer.",
          overview ? "What is shown is out of date. Trying again." : "Trying again.",
        ),
    ),
    h(
      "main",
      { class: isCutOff ? "stale" : null },
      h("h1", { class: "unseen" }, "Models"),
      overview ? overviewView(overview, model?.name) : !isCutOff && blank("Loading…"),
      model && modelView(model, model.detail, threshold, choose),
    ),
    overview &&
      h(
        "footer",
        { class: "muted" },
        `aucmon ${overview.aucmon_version} · `,
        h("a", { href: `${API}../metrics` }, "Metrics"),
        " · ",
        h("a", { href: `${API}models` }, "JSON"),
      ),
  ];
}

const redraw = mount(pageView);
addEventListener("hashchange", async () => {
  await refresh();
  // Below a long list, or on a phone, the model that was chosen would otherwise change out of sight.
  const heading = document.querySelector(".model");
  if (heading?.getBoundingClientRect().top > 0.7 * innerHeight) heading.scrollIntoView();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();

// Asking the daemon, and what the page says while it gets no answer.

// Built from its parts, since `fetch` refuses an address that holds a password, and a proxy's prefix may lack its slash.
const API = `${location.origin}${location.pathname.replace(/\/?$/, "/")}api/`;
const PATIENCE_SECONDS = 15;

const OUTAGES = {
  silent: { tab: "No answer", title: "aucmon does not answer.", remedy: "Trying again." },
  failed: { tab: "Error", title: "aucmon could not make this page.", remedy: "Its log has the cause." },
  refused: { tab: "Signed out", title: "The token is no longer accepted.", remedy: "aucmon itself is running." },
};

async function ask(path) {
  // The header tells the daemon not to make the browser prompt for the token.
  const headers = { "X-Requested-With": "fetch" };
  const response = await fetch(API + path, { headers, signal: AbortSignal.timeout(PATIENCE_SECONDS * SECOND) });
  if (!response.ok) throw new Error(response.statusText, { cause: response.status });
  return response.json();
}

/** A hidden tab shows only its title, for which the overview is enough. */
async function askForEverything({ model: wanted, version, window, class: score }) {
  try {
    const overview = await ask("models");
    if (document.hidden) return { overview, outage: null };
    const name = overview.models.find((model) => wanted == null || model.name === wanted)?.name;
    const query = addressOf({ name, version, window, class: score }).slice(1);
    return { overview, model: name && (await ask(`model?${query}`)), outage: null };
  } catch (error) {
    return { outage: { 401: OUTAGES.refused, 500: OUTAGES.failed }[error.cause] ?? OUTAGES.silent };
  }
}

function outageNotice(outage, hasFigures) {
  return notice(
    "warn",
    outage.title,
    hasFigures && "What is shown is out of date. ",
    outage.remedy,
    outage === OUTAGES.refused && [
      " ",
      h("button", { class: "link", onclick: () => location.reload() }, "Give the new token"),
    ],
  );
}

/** What was well when the daemon last answered may not be now. */
const outOfDate = (model) => ({
  ...model,
  state: "unknown",
  state_text: "Unknown",
  alerts: model.alerts?.map((alert) => (alert.state === "quiet" ? { ...alert, state: "not_ready" } : alert)),
});

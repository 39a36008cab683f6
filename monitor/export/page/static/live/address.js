// What the reader chose lives in the address, so that it can be shared and Back undoes it.

const addressOf = (choice) => `#${new URLSearchParams(Object.entries(choice).filter(([, value]) => value != null))}`;
const addressedChoice = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

let unwrittenAddress;

function writeAddress(choice, { isStep }) {
  clearTimeout(unwrittenAddress);
  history[isStep ? "pushState" : "replaceState"](null, "", addressOf(choice));
}

/** For a slider, since browsers refuse an address that changes many times a second. */
function writeAddressSoon(choice) {
  clearTimeout(unwrittenAddress);
  unwrittenAddress = setTimeout(writeAddress, 150, choice, { isStep: false });
}

function onNavigation(listener) {
  addEventListener("hashchange", () => {
    clearTimeout(unwrittenAddress);
    listener(addressedChoice());
  });
}

/** What the daemon chose for the reader must not change under them when the next alert fires. */
function completed(choice, { name, detail, versioned, classes, rows }) {
  const shown = detail && rows > 0 && { window: detail.window };
  if (shown && versioned) shown.version = detail.version;
  if (shown && classes.length) shown.class = detail.class;
  return { model: name, ...shown, ...choice };
}

/** Says what `choice` names that the daemon does not have. */
function missingNotices(choice, overview, model) {
  const isKnown = choice.model == null || overview.models.some(({ name }) => name === choice.model);
  if (!isKnown) {
    return overview.active && notice("warn", `There is no model “${choice.model}”.`, "Choose one of those above.");
  }
  const detail = model?.rows > 0 && model.detail;
  return ["version", "window", "class"].map(
    (key) =>
      detail &&
      choice[key] != null &&
      choice[key] !== detail[key] &&
      notice(
        "warn",
        `There is no ${key} “${choice[key]}” to show.`,
        detail[key] && `This is ${key} ${key === "version" ? versionName(detail[key]) : detail[key]} instead.`,
      ),
  );
}

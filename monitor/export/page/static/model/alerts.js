// What is wrong now.

const WHY_FIGURES_DIFFER =
  "An alert holds like against like, on rows after the baseline, and keeps the figures of its last bad look. " +
  "So they can differ from those below, which are of the whole window as it is now.";

const scopeOf = (alert) =>
  [alert.version && `version ${versionName(alert.version)}`, alert.window, alert.part].filter(Boolean).join(" · ");

/** One entry for each kind of trouble, however many windows and segments show it, with what follows from it folded. */
function firingAlerts(model, choose) {
  const firing = model.alerts.filter(({ state }) => state === "firing");
  const keyOf = (alert) => `${alert.alert} ${scopeOf(alert)}`;
  const chip = (alert) => {
    const { version, window, part } = alert;
    const ofClass = model.classes.find((name) => part === `class ${name}`);
    const onclick = () =>
      choose({ ...(model.versioned && { version }), window, part, ...(ofClass && { class: ofClass }) });
    return window && h("button", { class: "chip", title: `Show ${part ?? "this window"}`, onclick }, scopeOf(alert));
  };
  const place = (alert) => h("p", { key: keyOf(alert) }, chip(alert), inZone(alert.evidence));
  const entry = ([name, [first, ...others]]) => {
    const fired = [first, ...others].map((alert) => alert.since).sort()[0];
    const following = groupedBy(
      firing.filter(({ follows }) => follows === name),
      ({ alert }) => alert,
    );
    return h(
      "li",
      { key: name },
      h(
        "div",
        { class: "heading" },
        h("strong", null, first.title),
        h("code", null, name),
        h("span", { class: "muted when" }, `fired ${dayAndTime(fired)}`),
      ),
      h("p", null, chip(first), inZone(first.evidence), " ", h("span", { class: "muted" }, first.first_step)),
      others.length > 0 && disclosure(`Also in ${counted(others.length, "other place")}`, others.map(place)),
      following.length > 0 &&
        disclosure(
          ["Following from it: ", following.map(([kind]) => kind).join(", ")],
          following.map(([kind, alerts]) => h("div", { key: kind }, h("h4", null, alerts[0].title), alerts.map(place))),
        ),
    );
  };
  const leading = groupedBy(
    firing.filter(({ follows }) => !follows),
    ({ alert }) => alert,
  );
  return (
    firing.length > 0 &&
    h(
      "div",
      { class: "alerts" },
      h("ul", { "aria-label": "Firing alerts" }, leading.map(entry)),
      firing.some(({ window }) => window) && h("p", { class: "muted why" }, WHY_FIGURES_DIFFER),
    )
  );
}

// When alerts fired and resolved.

function historyCard(model) {
  const entry = (event) =>
    h(
      "li",
      { key: `${event.at} ${event.firing} ${event.alert} ${scopeOf(event)}` },
      h(
        "div",
        { class: "heading" },
        badge(event.firing ? "firing" : "quiet", event.firing ? "Fired" : "Resolved"),
        h("strong", null, event.title),
        h("span", { class: "muted when" }, dayAndTime(event.at)),
      ),
      h(
        "p",
        { class: "muted" },
        scopeOf(event) && `${scopeOf(event)}: `,
        inZone(event.evidence),
        event.fired_at && ` It lasted ${duration(event.fired_at, event.at)}.`,
      ),
    );
  const list = h("ol", { class: "history", tabindex: 0, "aria-label": "Alert history" }, model.history.map(entry));
  return card("History", "Newest first.", model.history.length ? list : blank("No alert has fired."));
}

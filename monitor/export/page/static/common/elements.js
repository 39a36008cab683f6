// The small pieces that every view is built from. Strings only ever become text, never markup.

function card(title, subtitle, ...content) {
  return h(
    "section",
    { class: "card", key: title },
    h("h3", null, title),
    subtitle && h("p", { class: "subtitle" }, subtitle),
    content,
  );
}

/** `content` may be a function, which is called only while it is unfolded. */
function disclosure(summary, content, startsOpen = false) {
  return h(Disclosure, { summary, content, startsOpen });
}

function Disclosure({ summary, content, startsOpen }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const open = isOpen || isPrinting;
  return h(
    "details",
    { open, ontoggle: ({ target }) => isPrinting || setOpen(target.open) },
    h("summary", null, summary),
    typeof content === "function" ? open && content() : content,
  );
}

function blank(text) {
  return h("p", { class: "blank" }, text);
}

function notice(tone, title, ...content) {
  return h("div", { class: `notice ${tone}`, key: title }, h("strong", null, title), " ", content);
}

function masthead(...content) {
  const curve = h("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: "M4 12.5Q4 4 12.5 4" }));
  return h(
    "header",
    { class: "masthead" },
    h("span", { class: "brand" }, curve, "aucmon"),
    h("span", { class: "muted" }, content),
  );
}
const TONES = {
  firing: "bad",
  source_down: "warn",
  rows_missing: "warn",
  state_down: "warn",
  rejected: "warn",
  healthy: "good",
  quiet: "good",
};

function badge(state, text) {
  return h("span", { class: `badge ${TONES[state] ?? "unknown"}` }, text);
}

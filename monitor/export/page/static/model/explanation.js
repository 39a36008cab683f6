// When a change began, why, and where. The sentences come worded.

/** The chosen window's, or else the one that is most in trouble. */
const shownExplanation = ({ explanations = [] }, detail) =>
  explanations.find(({ window }) => window === detail.window) ?? explanations[0];

function leadingExplanation(version, detail) {
  const explanation = version && shownExplanation(version, detail);
  return explanation && explanationCard(explanation, "What has changed");
}

function explanationCard({ sentences, causes, cause, notes = [] }, title) {
  const words = [...sentences.map((text) => h("p", null, text)), notes.map((text) => h("p", { class: "muted" }, text))];
  return card(title, null, h("div", { class: "explanation" }, h("div", null, words), cause && split(causes, cause)));
}

/** Each cause's part, as a bar from the middle: falls to the left. */
function split(causes, largest) {
  const row = ([name, part]) => {
    const width = (50 * Math.abs(part)) / Math.abs(causes[largest]);
    const style = { left: `${part < 0 ? 50 - width : 50}%`, width: `${width}%` };
    const bar = h("i", { class: part < 0 ? "bad" : "good", style });
    return [h("span", null, name), h("span", { class: "scale" }, bar), h("b", null, signed(part))];
  };
  const rows = Object.entries(causes).map(row);
  return h("div", { class: "split", role: "group", "aria-label": "The change in AUC by cause" }, rows);
}

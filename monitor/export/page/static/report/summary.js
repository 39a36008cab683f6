// What a reviewer reads first: each model in a few lines, and where the rest is.

function summaryLines(model) {
  const { window: figures, version, baseline_auc: baselineAuc } = model.headline ?? {};
  if (!figures) return [model.cohorts ? "There are no predictions in this period." : "There are no figures."];
  const lowest = (rows) => rows.filter((row) => row.enough_labels && row.auc != null).sort((a, b) => a.auc - b.auc);
  const cohorts = lowest((model.cohorts ?? []).filter((each) => each.version === version && each.name !== WHOLE));
  const versions = lowest(model.cohorts ? wholes(model) : []);
  const parts = lowest(figures.parts);
  const against =
    baselineAuc == null ? "" : `, ${signed(figures.auc - baselineAuc)} against the baseline's ${fixed(baselineAuc)}`;
  const sure = figures.enough_labels ? figures.auc_low != null && `95%: ${interval(figures)}` : "few labels";
  const whose = model.versioned ? `Version ${version || "(none)"}: ` : "";
  return [
    `${whose}${counted(figures.predictions, "prediction")}, ${spanText(figures.label_free ?? figures)}.`,
    figures.auc == null
      ? "The AUC needs labels of each class."
      : [h("b", null, `AUC ${fixed(figures.auc)}`), sure && ` (${sure})`, `${against}.`],
    cohorts.length > 1 &&
      `${model.versioned ? "This version's" : "The"} lowest ${cohortUnit()} is ${cohorts[0].name}, at ${fixed(cohorts[0].auc)}.`,
    parts.length > 1 && `It ranks worst for ${parts[0].name}, at ${fixed(parts[0].auc)}.`,
    versions.length > 1 &&
      `Of ${versions.length} versions the lowest is ${versionName(versions[0].version)}, at ${fixed(versions[0].auc)}.`,
    baselineText(model),
  ];
}

/** Of the version that is shown first, which is one in trouble if any is. */
function summaryExplanation(model) {
  const version = model.versions.find(({ name }) => name === model.shown_first?.version);
  const sentences = !report.is_past && version?.explanations[0]?.sentences;
  const whose = model.versioned && version ? `Version ${versionName(version.name)} now` : "Now";
  return sentences && h("p", null, h("b", null, `${whose}: `), sentences.join(" "));
}

function summaryCard() {
  const entry = (model) =>
    h(
      "li",
      { key: model.name },
      h(
        "div",
        { class: "heading" },
        h("strong", null, model.name),
        model.cohorts && h("span", { class: "muted" }, "now"),
        badge(model.state, model.state_text),
        h("span", { class: "trouble" }, model.trouble.join(" · ")),
        model.cannot_judge && h("span", { class: "muted" }, `The AUC cannot be judged: ${model.cannot_judge}.`),
      ),
      model.notes.map((note) => notice("warn", note)),
      summaryExplanation(model),
      summaryLines(model).map((words) => words && h("p", null, words)),
    );
  return card("Summary", null, h("ul", { class: "summary" }, report.models.map(entry)));
}

/** Read from the headings that were drawn, so that no card can be missing from it. */
function Contents() {
  const [sections, setSections] = useState([]);
  useLayoutEffect(() => {
    const found = [...document.querySelectorAll(".model")].map((article, section) =>
      [...article.querySelectorAll("h2, h3")].map((heading, place) => {
        heading.id = `part-${section + 1}-${place}`;
        return [heading.id, heading.textContent];
      }),
    );
    if (String(found) !== String(sections)) setSections(found);
  });
  // A card that is repeated for each version is listed once.
  const kindsOf = (cards) =>
    groupedBy(cards, ([, text]) => text.split(", version ")[0]).map(([text, [[id]]]) => [id, text]);
  const link = ([id, text]) => h("a", { href: `#${id}` }, text);
  const entry = ([first, ...cards]) =>
    h("li", null, h("strong", null, link(first)), h("p", null, kindsOf(cards).map(link)));
  return card(
    "Contents",
    null,
    h("nav", { "aria-label": "Contents" }, h("ol", { class: "contents" }, sections.map(entry))),
  );
}

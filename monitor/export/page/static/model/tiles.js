// The chosen window's main figures.

function tiles(model, figures, baseline) {
  const notes = {
    auc: [figures.auc_low != null && `95%: ${interval(figures)}`],
    psi: [figures.estimated_auc != null && `suggests AUC ${fixed(figures.estimated_auc)}`],
    predictions: [
      figures.label_coverage != null && `${percent(figures.label_coverage)} labeled`,
      figures.positive_ratio != null && `${percent(figures.positive_ratio)} positive`,
    ],
  };
  const tile = ({ key, title, help, format, isIn, text }) =>
    h(
      "div",
      { title: help },
      h("dt", null, key === "auc" && model.classes.length > 0 ? "Mean AUC" : title),
      h(
        "dd",
        null,
        h("b", null, text(figures)),
        [format !== "count" && isIn(baseline) && `baseline ${text(baseline)}`, ...(notes[key] ?? [])].map(
          (note) => note && h("span", null, note),
        ),
      ),
    );
  return h("dl", { class: "tiles" }, figuresOn("tile", model, [figures]).map(tile));
}

// Which classes a multiclass model takes for which.

function confusionCard(model, figures, grown) {
  const rows = Object.entries(figures.class_confusion).map(([name, cells]) => ({
    name,
    cells,
    total: Object.values(cells).reduce((sum, count) => sum + count, 0),
  }));
  const cell = (predicted) => (row) =>
    h(
      "span",
      {
        class: `shaded ${row.name === predicted ? "good" : "bad"}`,
        style: { "--share": row.cells[predicted] / row.total || 0 },
        title: `${percent(row.cells[predicted] / row.total)} of ${row.name}`,
        "aria-current": grown?.class === row.name && grown.predicted === predicted,
      },
      amount(row.cells[predicted] ?? 0),
    );
  const columns = {
    "True class": (row) => row.name,
    ...Object.fromEntries(model.classes.map((name) => [`as ${name}`, cell(name)])),
    Right: (row) => percent(row.cells[row.name] / row.total),
  };
  return card(
    "Confusion of classes",
    [
      `The likeliest class is right for ${percent(figures.accuracy)} of the labeled rows of ${windowText(figures.name)}.`,
      grown &&
        ` Grown most: ${grown.class} taken for ${grown.predicted}, in ${percent(grown.share)} of its rows against the baseline's ${percent(grown.baseline_share)}.`,
    ],
    table("Confusion of classes", columns, rows),
  );
}

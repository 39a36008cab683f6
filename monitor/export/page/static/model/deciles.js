// The labeled rows in tenths.

function decilesTable(model, deciles) {
  const most = Math.max(...deciles.map((row) => row.lift ?? 0));
  const columns = {
    Decile: (row) => row.decile,
    [`Score ${flagSign(model)}`]: (row) =>
      row.threshold == null ? h("span", { class: "score" }, "any") : exactScore(row.threshold),
    Share: (row) => percent(row.share),
    Positives: (row) => amount(row.positives),
    Negatives: (row) => amount(row.negatives),
    "Positive rate": (row) => percent(row.positive_ratio),
    Lift: (row) => h("b", null, times(row.lift)),
    "": (row) => h("span", { class: "bar" }, h("i", { style: { width: `${(100 * row.lift) / most || 0}%` } })),
    "Cumulative recall": (row) => percent(row.cumulative_recall),
    "Cumulative lift": (row) => times(row.cumulative_lift),
  };
  return deciles.length ? table("Deciles", columns, deciles) : blank("There are no labeled rows to rank.");
}

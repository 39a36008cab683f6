// The labeled rows in tenths.

/** `choose`, where given, makes each decile a button for its threshold. */
function decilesTable(model, deciles, choose) {
  const most = Math.max(...deciles.map((row) => row.lift ?? 0));
  const name = (row) => (row.first_decile < row.decile ? `${row.first_decile}–${row.decile}` : row.decile);
  const columns = {
    Decile: (row) => choosing(row, name(row), choose),
    Lift: (row) => h("b", null, times(row.lift)),
    "": (row) => h("span", { class: "bar" }, h("i", { style: { width: `${(100 * row.lift) / most || 0}%` } })),
    "Positive rate": (row) => percent(row.positive_ratio),
    "95% interval": (row) => `${percent(row.positive_ratio_low)} to ${percent(row.positive_ratio_high)}`,
    Expected: deciles.some((row) => row.expected_ratio != null) && ((row) => percent(row.expected_ratio)),
    "Cumulative recall": (row) => percent(row.cumulative_recall),
    "Cumulative lift": (row) => times(row.cumulative_lift),
    Share: (row) => percent(row.share),
    Positives: (row) => amount(row.positives),
    Negatives: (row) => amount(row.negatives),
    [`Score ${flagSign(model)}`]: (row) => (row.threshold == null ? "any" : exactScore(row.threshold)),
  };
  return deciles.length ? table("Deciles", columns, deciles) : blank("There are no labeled rows to rank.");
}

// A table that scrolls within its card.

/** `columns` maps each heading to what its cell shows for a row. The first column names the row. */
function table(name, columns, rows, isCurrent = () => false) {
  const shown = Object.entries(columns).filter(([, cell]) => cell);
  const cells = (row) =>
    shown.map(([, cell], place) =>
      place ? h("td", null, cell(row)) : h("th", { scope: "row" }, h("span", { class: "name" }, cell(row))),
    );
  return h(
    "div",
    { class: "scroller", tabindex: 0, role: "group", "aria-label": name },
    h(
      "table",
      null,
      h(
        "thead",
        null,
        h(
          "tr",
          null,
          shown.map(([heading]) => h("th", { scope: "col", class: heading.startsWith("Score") && "left" }, heading)),
        ),
      ),
      h(
        "tbody",
        null,
        rows.map((row) => h("tr", { "aria-current": isCurrent(row) }, cells(row))),
      ),
    ),
  );
}

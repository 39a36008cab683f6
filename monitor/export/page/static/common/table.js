// A table that scrolls within its card, keeps its first column in view, and is sorted by a click on a heading.

/**
 * `columns` maps each heading to what its cell shows for a row. The first column names the row, and those that decide
 * should follow it, since a phone shows only a few. A column with no heading is a picture, which a phone leaves out.
 */
function table(name, columns, rows, isCurrent) {
  return h(Table, { name, columns, rows, isCurrent });
}

/** For a column whose text, or the number that this starts with, is not its order. */
const sortedBy = (keyOf, cell) => Object.assign((row) => cell(row), { keyOf });

function textOf(content) {
  if (Array.isArray(content)) return content.map(textOf).join("");
  return content?.props ? textOf(content.props.children) : typeof content === "boolean" ? "" : String(content ?? "");
}

function sortedRows(rows, cell, direction) {
  const shownKey = (row) => {
    const text = textOf(cell(row));
    const number = text.match(/^[+−-]?\d[\d,.]*(e[+-]?\d+)?(?=$|[%× –])/)?.[0];
    return text === DASH ? null : number ? Number(number.replaceAll(",", "").replace("−", "-")) : text;
  };
  const compare = (a, b) =>
    typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(b, "en", { numeric: true });
  return rows
    .map((row) => [(cell.keyOf ?? shownKey)(row), row])
    .sort(([a], [b]) => (a == null || b == null ? (a == null) - (b == null) : direction * compare(a, b)))
    .map(([, row]) => row);
}

const SORT_STATES = { 1: "ascending", "-1": "descending" };

function Table({ name, columns, rows, isCurrent = () => false, isSortable = rows.length > 1 }) {
  const [order, setOrder] = useState({});
  const shown = Object.entries(columns).filter(([, cell]) => cell);
  const kind = (heading) => (heading ? heading.startsWith("Score") && "left" : "picture") || null;
  const head = ([heading]) => {
    const direction = order.heading === heading ? order.direction : 0;
    const onclick = () => setOrder(direction < 0 ? {} : { heading, direction: direction ? -1 : 1 });
    return h(
      "th",
      { key: heading, scope: "col", class: kind(heading), "aria-sort": SORT_STATES[direction] },
      heading && isSortable ? h("button", { onclick, title: "Sort" }, heading) : heading,
    );
  };
  const cells = (row) =>
    shown.map(([heading, cell], place) =>
      place
        ? h("td", { key: heading, class: kind(heading) }, cell(row))
        : h("th", { key: heading, scope: "row" }, h("span", { class: "name" }, cell(row))),
    );
  const sorter = columns[order.heading];
  const body = (sorter ? sortedRows(rows, sorter, order.direction) : rows).map((row) =>
    h("tr", { key: row.name ?? rows.indexOf(row), "aria-current": isCurrent(row) }, cells(row)),
  );
  return h(
    "div",
    { class: "scroller", tabindex: 0, role: "group", "aria-label": name },
    h("table", null, h("thead", null, h("tr", null, shown.map(head))), h("tbody", null, body)),
  );
}

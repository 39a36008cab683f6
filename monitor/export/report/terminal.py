"""A report for the terminal."""

import sys
from collections.abc import Callable, Iterator
from itertools import groupby
from textwrap import fill
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from monitor.aliases import Json
from monitor.evaluate.figure import Figure, Format, On
from monitor.evaluate.figures import FIGURES, figures_on
from monitor.evaluate.snapshot import BASELINE
from monitor.export.report.rows import TABLES, figure_columns, periods
from monitor.runner.cohorts import WHOLE

_STATE_STYLES = {"healthy": "green", "firing": "red"}
_PIPED_WIDTH = 120
_FEW_COHORTS = 26


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _percent(share: float) -> str:
    return f"{100 * share:#.2g}%" if 0 < share < 0.01 else f"{share:.1%}"


def _score(score: float) -> str:
    """In full, since a rounded threshold would flag other rows."""
    return repr(score).removesuffix(".0")


_FORMATS: dict[Format, Callable[[Any], str]] = {
    "count": _amount,
    "amount": _amount,
    "fixed": "{:.3f}".format,
    "significant": "{:#.3g}".format,
    "percent": _percent,
    "times": "{:.2f}".format,
    "score": _score,
}


def _cell(key: str, figure: Figure) -> tuple[str, Callable[[Any], str]]:
    return (figure.short or figure.title) + key.removeprefix(figure.key).replace("@", " "), _FORMATS[figure.format]


_WORDS = {"version", "period", "class", "rule", "window", "part", "alert", "state", "threshold"}
_CELLS: dict[str, tuple[str, Callable[[Any], str]]] = {
    **{figure.key: _cell(figure.key, figure) for figure in FIGURES},
    **{key: (key.capitalize(), str) for key in _WORDS},
    "labels": ("Labels", _amount),
    "interval": ("95% interval", str),
    "top_decile_lift": ("Top lift", _FORMATS["times"]),
    "immature": ("Immature", _amount),
    "decile": ("Decile", str),
    "positive_ratio": ("Rate", _percent),
    "lift": ("Lift", _FORMATS["times"]),
    "cumulative_recall": ("Cum. recall", _percent),
}
_RANKING = ("positives", "auc", "interval")
_IF_USED = {"version", "class", "immature", "labels", "positives"}
_COLUMNS: dict[str, tuple[str | On, ...]] = {
    "figures": (
        *("version", "period", "predictions", "immature", "labels", *_RANKING),
        *(On.RANKING | On.TERMINAL, "top_decile_lift"),
    ),
    "classes": ("version", "period", "class", *_RANKING, On.RANKING),
    "thresholds": ("version", "period", "class", "rule", "threshold", "recall", "false_positive_rate", "precision"),
    "deciles": (
        *("version", "period", "class", "decile", "threshold", "positives", "negatives", "positive_ratio"),
        *("lift", "cumulative_recall"),
    ),
    "alerts": ("version", "window", "part", "alert", "state"),
}


class Terminal:
    def __init__(self, as_text: Callable[[str], str]) -> None:
        """`as_text` disarms what the source's rows may hold, such as escape sequences."""
        self._as_text = as_text
        self._console = Console(highlight=False, width=None if sys.stdout.isatty() else _PIPED_WIDTH)

    def show(self, report: Json, table: str | None) -> None:
        for model in report["models"]:
            for part in self._model(model, table):
                self._console.print(part, crop=False)
                self._console.print()

    def _model(self, model: Json, table: str | None) -> Iterator[RenderableType]:
        state = self._text(model["state_text"], _STATE_STYLES.get(model["state"], "yellow"))
        as_of = f", as of {model['as_of'][:19].replace('T', ' ')} UTC" if model["as_of"] else ""
        yield Text.assemble(self._text(model["name"], "bold"), ": ", state, as_of)
        notes = [*model["notes"], *(f"{of['rows']:,} rows are rejected for {of['remedy']}" for of in model["rejected"])]
        if notes:
            yield Text("\n").join(self._text(note, "yellow") for note in notes)
        if table:
            yield self._table(table, list(TABLES[table].rows(model)))
        elif model["rows"] or model["cohorts"]:
            yield from self._alerts(model)
            yield from self._summary(model)

    def _alerts(self, model: Json) -> Iterator[RenderableType]:
        firing = [alert for alert in model["alerts"] if alert["state"] == "firing"]
        for name in dict.fromkeys(alert["alert"] for alert in firing):
            alerts = [alert for alert in firing if alert["alert"] == name]
            lines = [Text.assemble(self._text(alerts[0]["title"], "bold red"), f" ({name})")]
            for alert in alerts:
                scope = [alert["version"] and f"version {alert['version']}", alert["window"], alert["part"]]
                said = self._as_text(": ".join(filter(None, [", ".join(filter(None, scope)), alert["evidence"]])))
                lines.append(Text(fill(said, self._console.width, initial_indent="  ", subsequent_indent="    ")))
            yield Text("\n").join(lines)

    def _summary(self, model: Json) -> Iterator[RenderableType]:
        """Every period's figures. The rest is for each version's fullest period, or for each of a few cohorts."""
        yield self._table("figures", list(TABLES["figures"].rows(model)))
        if model["maturity"] and model["cohorts"] is None:
            yield self._text(f"For rows and PSI a window ends now; for the rest, {model['maturity']} earlier.")
        fullest = set()
        for version, own in groupby(periods(model), lambda period: period["version"]):
            best = max(own, key=lambda row: (row["name"] != BASELINE, row["name"] == WHOLE, row["predictions"]))
            fullest.add((version, best["name"]))
        flagged = ">=" if model["higher_score_means"] == "positive" else "<="
        titles = {
            "classes": "Each class against the rest",
            "thresholds": f"Thresholds, flagging score {flagged} threshold",
            "deciles": "Deciles, the likeliest positives first",
        }
        has_few_cohorts = 0 < len(model["cohorts"] or ()) <= _FEW_COHORTS
        for table, title in titles.items():
            every = list(TABLES[table].rows(model))
            rows = [row for row in every if has_few_cohorts or (row["version"], row["period"]) in fullest]
            if rows and (table != "classes" or model["classes"]):
                more = f" (--table {table} has every period)" if len(rows) < len(every) else ""
                yield Text.assemble((title, "bold"), more)
                yield self._table(table, rows)

    def _table(self, name: str, rows: list[Json]) -> RenderableType:
        if not rows:
            return Text("There are no such rows.")
        rows = [_worded(row) for row in rows]
        cells = dict(_cells(name, rows))
        columns = (Column(cells[key][0], justify="left" if key in _WORDS else "right", no_wrap=True) for key in cells)
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for row in rows:
            if name == "deciles" and table.rows and row["cumulative_share"] == row["share"]:
                table.add_row()
            table.add_row(*(self._text("-" if row.get(key) is None else cells[key][1](row[key])) for key in cells))
        # Too wide a table is better wrapped by the terminal than shown with figures cut short.
        table.width = self._console.measure(table, options=self._console.options.update_width(10_000)).maximum
        return table

    def _text(self, words: str, style: str = "") -> Text:
        return Text(self._as_text(words), style)


def _cells(table: str, rows: list[Json]) -> Iterator[tuple[str, tuple[str, Callable[[Any], str]]]]:
    """Each column's key, with its heading and its format."""
    for column in _COLUMNS[table]:
        if isinstance(column, On):
            for key, figure in figure_columns(figures_on(column), rows).items():
                if not figure.applies or any(row.get(key) is not None for row in rows):
                    yield key, _cell(key, figure)
        elif column not in _IF_USED or any(row.get(column) for row in rows):
            yield column, _CELLS[column]


def _worded(row: Json) -> Json:
    if row.get("positives") and row["positive_ratio"] is None:
        # In a multiclass model's totals, each labeled row is the positive of one class.
        row = row | {"labels": row["positives"], "positives": None}
    if row.get("threshold") is not None:
        row = row | {"threshold": _score(row["threshold"])}
    elif "decile" in row:
        row = row | {"threshold": "any"}
    if row.get("auc_low") is not None:
        row = row | {"interval": f"{row['auc_low']:.3f}-{row['auc_high']:.3f}"}
    return row if row.get("complete", True) else row | {"period": f"{row['period']} (partial)"}

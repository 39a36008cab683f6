"""A report for the terminal."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby, takewhile
from textwrap import wrap
from typing import Any, TextIO, TypeAlias

import click
from rich.cells import cell_len

from monitor.evaluate.figure_spec import Figure, Format, On
from monitor.evaluate.figures import FIGURES, figures_on
from monitor.evaluate.snapshot import BASELINE
from monitor.export.report.document import in_order
from monitor.export.report.rounding import amount, fixed, interval, percent, score, significant, threshold, version_name
from monitor.export.report.rows import TABLES, figure_columns, periods
from monitor.json_types import Json
from monitor.runner.cohorts import WHOLE

_STATE_STYLES = {"healthy": "green", "firing": "red"}
_PIPED_WIDTH = 120
_FEW_COHORTS = 26
_FEWEST_COLUMNS = 4

_Cell: TypeAlias = tuple[str, Callable[[Any], str]]
"""A column's heading and its format."""

_FORMATS: dict[Format, Callable[[Any], str]] = {
    "count": amount,
    "amount": amount,
    "fixed": fixed,
    "significant": significant,
    "percent": percent,
    "times": partial(fixed, digits=2),
    "score": score,
}


def _cell(key: str, figure: Figure) -> _Cell:
    return (figure.short or figure.title) + key.removeprefix(figure.key).replace("@", " "), _FORMATS[figure.format]


_WORDS = {"version", "period", "class", "rule", "window", "part", "alert", "state", "threshold", "segment", "value"}
_WORDS |= {"model"}
_CELLS: dict[str, _Cell] = {
    **{figure.key: _cell(figure.key, figure) for figure in FIGURES},
    **{key: (key.capitalize(), str) for key in _WORDS},
    "version": ("Version", version_name),
    "baseline_auc": ("Baseline", fixed),
    "false_positive_rate": ("FPR", str),
    "precision": ("Precision", str),
    "predicted": ("Taken for", str),
    "rows": ("Rows", amount),
    "expected_ratio": ("Expected", percent),
    "labels": ("Labels", amount),
    "interval": ("95% interval", str),
    "top_decile_lift": ("Top lift", _FORMATS["times"]),
    "immature": ("Immature", amount),
    "decile": ("Decile", str),
    "positive_ratio": ("Rate", percent),
    "lift": ("Lift", _FORMATS["times"]),
    "cumulative_recall": ("Recall", percent),
}
_RANKING = ("positives", "auc", "interval")
_IF_USED = {"version", "class", "immature", "labels", "positives", "baseline_auc"}
_IF_USED |= {"accuracy", "expected_ratio", *(figure.key for figure in FIGURES if figure.applies)}
_COLUMNS: dict[str, tuple[str | On, ...]] = {
    "models": ("model", "period", "predictions", "auc", "interval", "baseline_auc", "state"),
    "figures": (
        *("version", "period", "predictions", "immature", "labels", *_RANKING),
        *(On.RANKING | On.TERMINAL, "accuracy", "top_decile_lift"),
    ),
    "segments": ("version", "period", "segment", "value", *_RANKING, "baseline_auc", On.RANKING),
    "classes": ("version", "period", "class", *_RANKING, On.RANKING),
    "confusion": ("version", "period", "class", "predicted", "rows"),
    "thresholds": ("version", "period", "class", "rule", "threshold", *(one.key for one in figures_on(On.ADVICE))),
    "deciles": (
        *("version", "period", "class", "decile", "threshold", "positives", "negatives", "positive_ratio"),
        *("interval", "expected_ratio", "lift", "cumulative_recall"),
    ),
    "alerts": ("version", "window", "part", "alert", "state"),
}


def notes_on(model: Json) -> list[str]:
    return [*model["notes"], *(f"{of['rows']:,} rows are rejected for {of['remedy']}" for of in model["rejected"])]


class Terminal:
    def __init__(self, as_text: Callable[[str], str], file: TextIO | None = None) -> None:
        """`as_text` disarms what the source's rows may hold, such as escape sequences."""
        self._as_text, self._file = as_text, file or sys.stdout
        self._width = shutil.get_terminal_size().columns if self._file.isatty() else _PIPED_WIDTH
        self._has_color = self._file.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def show(self, report: Json, table: str | None) -> None:
        models = in_order(report)["models"]
        parts = [self._table({}, "models", [*map(_line, models)])] if len(models) > 1 else []
        parts += (part for model in models for part in self._model(model, table, is_past=report["is_past"]))
        self._file.write("".join(f"{part}\n\n" for part in parts))
        self._file.flush()

    def _model(self, model: Json, table: str | None, *, is_past: bool) -> Iterator[str]:
        state = self._text(model["state_text"], fg=_STATE_STYLES.get(model["state"], "yellow"))
        as_of = f", as of {model['as_of'][:19].replace('T', ' ')} UTC" if model["as_of"] else ""
        yield f"{self._text(model['name'], bold=True)}: {state}{as_of}"
        notes = notes_on(model)
        if model["cannot_judge"] and model["rows"]:
            notes.append(f"The AUC cannot be judged: {model['cannot_judge']}.")
        if notes:
            yield "\n".join(self._wrapped(note, hanging="", fg="yellow") for note in notes)
        if table:
            yield self._table(model, table, list(TABLES[table].rows(model)))
        elif model["rows"] or model["cohorts"] is not None:
            if not is_past:
                yield from self._explanations(model)
                yield from self._alerts(model)
            yield from self._summary(model)

    def _explanations(self, model: Json) -> Iterator[str]:
        for version in model["versions"]:
            for first, *others in (one["sentences"] for one in version["explanations"][:1]):
                whose = f"Version {version_name(version['name'])}: " if version["name"] else ""
                yield "\n".join(self._wrapped(line) for line in (whose + first, *others))

    def _alerts(self, model: Json) -> Iterator[str]:
        firing = [alert for alert in model["alerts"] if alert["state"] == "firing"]
        for name in dict.fromkeys(alert["alert"] for alert in firing if not alert["follows"]):
            alerts = [alert for alert in firing if alert["alert"] == name and not alert["follows"]]
            lines = [self._text(alerts[0]["title"], bold=True, fg="red") + f" ({name})"]
            for alert in alerts:
                scope = [
                    alert["version"] and f"version {version_name(alert['version'])}",
                    alert["window"],
                    alert["part"],
                ]
                lines.append(
                    self._wrapped(": ".join(filter(None, [", ".join(filter(None, scope)), alert["evidence"]])), "  ")
                )
            if following := dict.fromkeys(alert["alert"] for alert in firing if alert["follows"] == name):
                lines.append(self._wrapped(f"Following from it: {', '.join(following)}.", "  "))
            yield "\n".join(lines)
        if any(alert["window"] for alert in firing):
            caveat = "An alert's figures are like for like and from its last bad look, so those below can differ."
            yield self._wrapped(caveat, hanging="", dim=True)

    def _wrapped(self, words: str, indent: str = "", hanging: str = "  ", **style: Any) -> str:
        text = self._as_text(indent + words)
        lines = wrap(text, self._width, subsequent_indent=indent + hanging, break_on_hyphens=False)
        return "\n".join(self._text(line, **style) for line in lines)

    def _summary(self, model: Json) -> Iterator[str]:
        """Every period's figures. The rest is for each served version's fullest window, or for a few cohorts."""
        if model["cohorts"] == []:
            yield "There are no predictions in this period."
            return
        retired = [version["name"] for version in model["versions"] if not version["served"]]
        figures = TABLES["figures"].rows(model)
        yield self._table(
            model,
            "figures",
            [row for row in figures if row["predictions"] or row["mature"] or row["version"] not in retired],
        )
        if remarks := list(_remarks(model, retired)):
            yield "\n".join(self._wrapped(remark) for remark in remarks)
        fullest = set()
        for version, own in groupby(periods(model), lambda period: period["version"]):
            best = max(own, key=lambda row: (row["name"] != BASELINE, row["name"] == WHOLE, row["predictions"]))
            if model["cohorts"] or version not in retired:
                fullest.add((version, best["name"]))
        flagged = ">=" if model["higher_score_means"] == "positive" else "<="
        titles = {
            "segments": "Segments, the worst first",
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
                yield self._text(title, bold=True) + more
                yield self._table(model, table, rows)

    def _table(self, model: Json, name: str, rows: list[Json]) -> str:
        if not rows:
            return "There are no such rows."
        rows = [_worded(model, row) for row in rows]
        columns = {key: self._column(key, cell, rows) for key, cell in _cells(name, rows)}
        # The figures that do not fit go on in another table, under the same leading words.
        leading = [columns.pop(key) for key in list(takewhile(lambda key: key in _WORDS or key == "decile", columns))]
        blocks: list[list[list[str]]] = [[]]
        for column in columns.values():
            wider = "  ".join(each[0] for each in (*leading, *blocks[-1], column))
            if len(blocks[-1]) >= _FEWEST_COLUMNS and cell_len(wider) > self._width:
                blocks.append([])
            blocks[-1].append(column)
        starts = [name == "deciles" and row is not rows[0] and row["cumulative_share"] == row["share"] for row in rows]
        return "\n\n".join(self._block([*leading, *block], starts) for block in blocks)

    def _column(self, key: str, cell: _Cell, rows: list[Json]) -> list[str]:
        """Its heading and its cells, padded to one width."""
        heading, spell = cell
        texts = [*map(self._as_text, [heading, *("-" if row.get(key) is None else spell(row[key]) for row in rows)])]
        width = max(map(cell_len, texts))
        gaps = (" " * (width - cell_len(text)) for text in texts)
        return [text + gap if key in _WORDS else gap + text for text, gap in zip(texts, gaps, strict=True)]

    def _block(self, columns: list[list[str]], starts: list[bool]) -> str:
        """A blank line comes before each row that starts a group."""
        head, *lines = map("  ".join, zip(*columns, strict=True))
        body = ("\n" * start + line for start, line in zip(starts, lines, strict=True))
        return "\n".join([self._text(head, bold=True), "-" * cell_len(head), *body])

    def _text(self, words: str, **style: Any) -> str:
        return click.style(self._as_text(words), **style) if style and self._has_color else self._as_text(words)


def _line(model: Json) -> Json:
    headline = model["headline"] or {"window": {}, "baseline_auc": None}
    own = {"model": model["name"], "period": headline["window"].get("name"), "baseline_auc": headline["baseline_auc"]}
    line: Json = headline["window"] | own | {"state": next(iter(model["trouble"]), model["state_text"])}
    return line


def _remarks(model: Json, retired: list[str]) -> Iterator[str]:
    if wholes := [cohort for cohort in model["cohorts"] or () if cohort["name"] == WHOLE and cohort["from"]]:
        first, last = min(whole["from"] for whole in wholes), max(whole["to"] for whole in wholes)
        yield f"The predictions are from {_time(first)} to {_time(last)} {model['timezone']}."
    if baseline := model["baseline"]:
        dates = baseline["from"] and f"{_time(baseline['from'])} to {_time(baseline['to'])} UTC"
        yield f"The baseline is {': '.join(filter(None, [dates, baseline['reason']]))}."
    for version in model["versions"]:
        if judged := [window for window in version["windows"] if window["verdict"]]:
            window = max(judged, key=lambda window: window["mature"])
            yield f"Version {version_name(version['name'])}, window {window['name']}: {window['verdict']}"
    if retired and model["cohorts"] is None:
        yield f"No longer served, and so without alerts: {', '.join(map(version_name, retired))}."
    for period in periods(model):
        if (grown := period["grown_confusion"]) and (model["cohorts"] is None or period["name"] == WHOLE):
            where = " of ".join(filter(None, [period["name"], version_name(period["version"])]))
            shares = f"{percent(grown['share'])} against the baseline's {percent(grown['baseline_share'])}"
            yield f"Grown most in {where}: {grown['class']} taken for {grown['predicted']}, {shares}."
    if model["maturity"] and model["cohorts"] is None:
        yield f"For rows and PSI a window ends now; for the rest, {model['maturity']} earlier."


def _time(moment: str) -> str:
    return moment[:16].replace("T", " ")


def _cells(table: str, rows: list[Json]) -> Iterator[tuple[str, _Cell]]:
    for column in _COLUMNS[table]:
        if isinstance(column, On):
            for key, figure in figure_columns(figures_on(column), rows).items():
                if not figure.applies or any(row.get(key) is not None for row in rows):
                    yield key, _cell(key, figure)
        elif column not in _IF_USED or any(row.get(column) for row in rows):
            yield column, _CELLS[column]


def _worded(model: Json, row: Json) -> Json:
    if row.get("positives") and row["positive_ratio"] is None:
        # In a multiclass model's totals, each labeled row is the positive of one class.
        row = row | {"labels": row["positives"], "positives": None}
    if row.get("threshold") is not None:
        row = row | {"threshold": threshold(row["threshold"], flags_higher=model["higher_score_means"] == "positive")}
    elif "decile" in row:
        row = row | {"threshold": "any"}
    if row.get("auc_low") is not None:
        row = row | {"interval": "-".join(interval(row["auc_low"], row["auc_high"]))}
    if row.get("auc") is not None and not row["enough_labels"]:
        row = row | {"interval": "few labels"}
    if "rule" in row:
        row = row | {"false_positive_rate": percent(row["false_positive_rate"], model["max_fpr"])}
        coverage = "" if row["low_coverage"] is None else f" ({percent(row['low_coverage'])} labeled)"
        row["precision"] = ("-" if row["precision"] is None else percent(row["precision"])) + coverage
    if "decile" in row:
        row = row | {"interval": f"{percent(row['positive_ratio_low'])}-{percent(row['positive_ratio_high'])}"}
    if row.get("first_decile") != row.get("decile"):
        row = row | {"decile": f"{row['first_decile']}-{row['decile']}"}
    return row if row.get("complete", True) else row | {"period": f"{row['period']} (partial)"}

"""Writes a survey out as a commented config."""

from collections.abc import Iterator
from typing import NamedTuple

from monitor.inspection.init.choice import Choice
from monitor.inspection.init.labels import LabelTable
from monitor.inspection.init.outcome import Classes
from monitor.inspection.init.quoting import column, key, scalar, sequence
from monitor.inspection.init.roles import Roles
from monitor.inspection.init.survey import Survey
from monitor.inspection.sample import Values
from monitor.inspection.volume import aggregate_advice, roughly
from monitor.settings.values import MAX_TEXT
from monitor.source.relation import Kind
from monitor.times import spell_duration, to_datetime

_COMMENT_COLUMN = 36
_TWIN_NUMBER = "aucmon_twin"


class _Line(NamedTuple):
    depth: int
    text: str
    comment: str = ""

    def __str__(self) -> str:
        text = "  " * self.depth + self.text
        return f"{text:<{_COMMENT_COLUMN}}  # {self.comment}" if self.comment else text


def write_config(found: Survey, url: str, backend: str) -> str:
    """`url` is spelled for YAML already."""
    roles, table = found.roles, found.table.value
    lines = [
        *(_Line(0, f"# {sentence}") for sentence in _summary(found)),
        _Line(0, "models:"),
        _Line(1, f"{key(table.relation.table[-1].strip()[:MAX_TEXT])}:"),
        _Line(2, "source:"),
        _Line(3, f"url: {url}"),
        *_source(found, backend),
        _Line(2, "columns:"),
        *_columns(roles),
        *(_label_source(roles.label_table) if roles.label_table else ()),
        *_classes(roles.classes),
        *_judging(found),
    ]
    return "".join(f"{line}\n" for line in lines)


def _summary(found: Survey) -> Iterator[str]:
    table, pace = found.table.value, found.pace
    sample = f"{'all' if table.whole else 'a sample of'} {table.rows:,} rows of {scalar(table.name)}"
    yield f"Written by `aucmon init` from {sample}. Look over each guess, then run `aucmon check`."
    if pace:
        first, last = (f"{to_datetime(instant):%Y-%m-%d}" for instant in (pace.oldest, int(pace.times[-1])))
        which = "Predictions" if table.whole else "The sampled predictions"
        yield f"{which} run from {first} to {last}, lately about {roughly(pace.rows_a_day)} a day."
    if found.delay:
        yield f"{str(found.delay).capitalize()}."


def _source(found: Survey, backend: str) -> Iterator[_Line]:
    table, identity = found.table.value, found.roles.identity.value
    if identity.has_twins:
        alike = ", ".join(values.column.sql for values in identity.columns)
        numbered = f"row_number() OVER (PARTITION BY {alike}) AS {_TWIN_NUMBER}"
        query = f"SELECT t.*, {numbered} FROM {table.relation.from_sql} t"
        doubt = "; ".join(filter(None, ["numbers the rows that are alike; an id column is faster", found.table.doubt]))
        yield _Line(3, f"query: {scalar(query)}", _guess(doubt))
    else:
        yield _Line(3, f"table: {scalar(table.name)}", _guess(found.table.doubt))
    time = found.roles.predicted_at.value
    if found.ahead:
        yield _Line(3, "timezone: UTC", _guess(f"times run {spell_duration(found.ahead)} ahead: name their zone"))
    elif time.column.kind is not Kind.INSTANT and not (time.numbers > 0).any():
        yield _Line(3, "timezone: UTC", _guess("the zone of times that carry none"))
    if found.pace and (advice := aggregate_advice(found.pace.rows_a_day, backend)):
        yield _Line(3, "# mode: aggregate", advice)


def _columns(roles: Roles) -> Iterator[_Line]:
    identity, classes = roles.identity.value, roles.classes.value
    ids = [column(values.name) for values in identity.columns]
    if identity.has_twins:
        ids.append(_TWIN_NUMBER)
    yield _Line(3, f"id: {ids[0] if len(ids) == 1 else sequence(ids)}", _guess(roles.identity.doubt))
    if classes.multiclass:
        yield _Line(3, "score:", "each class, and its column")
        yield from (_Line(4, f"{key(label)}: {column(values.name)}") for label, values in classes.scores.items())
    else:
        yield from _column("score", roles.score)
    yield from _column("label", roles.label)
    yield from _column("predicted_at", roles.predicted_at)
    yield from _column("labeled_at", roles.labeled_at)
    if roles.label and not roles.labeled_at:
        seen_by = "updated_at stands in" if roles.updated_at else "the hourly audit finds late labels"
        yield _Line(3, "labeled_at: null", f"no column says when a label came, so {seen_by}")
    yield from _column("updated_at", roles.updated_at)
    yield from _column("version", roles.version)


def _label_source(labels: LabelTable) -> Iterator[_Line]:
    yield _Line(2, "label_source:")
    yield _Line(3, f"table: {scalar(labels.table.name)}", _guess("the table that holds the labels"))
    yield _Line(3, "columns:")
    yield from _column("id", Choice(labels.id, "holds the prediction's id"), 4)
    yield from _column("label", labels.label, 4) or [_Line(4, "label: null", _guess("having a row means positive"))]
    yield from _column("labeled_at", labels.labeled_at, 4) or [_Line(4, "labeled_at: null")]


def _classes(choice: Choice[Classes]) -> Iterator[_Line]:
    classes = choice.value
    lists = {} if classes.usual else {"positive": classes.positive, "negative": classes.negative}
    if filled := {name: labels for name, labels in (lists | {"ignore": classes.ignore}).items() if labels}:
        yield _Line(2, "classes:", _guess(choice.doubt))
        yield from (_Line(3, f"{name}: {sequence(map(scalar, labels))}") for name, labels in filled.items())


def _judging(found: Survey) -> Iterator[_Line]:
    if found.auc is not None and found.auc < 0.5:
        advice = f"AUC is {found.auc:.3f}, below 0.5: if a high score means the negative class, uncomment this"
        yield _Line(2, "# higher_score_means: negative", advice)
    if found.implied_negatives:
        yield _Line(2, "unlabeled: negative", _guess("only positives get a label"))
    if found.maturity:
        yield _Line(2, f"maturity: {found.maturity.value}", _guess(found.maturity.doubt))
    yield _Line(2, f"windows: {sequence(found.windows.value)}", _guess(found.windows.doubt))
    if segments := found.roles.segments:
        names = sequence(column(values.name) for values in segments)
        yield _Line(2, f"# segments: {names}", "uncomment for figures and alerts by value")


def _column(role: str, choice: Choice[Values] | None, depth: int = 3) -> list[_Line]:
    return [_Line(depth, f"{role}: {column(choice.value.name)}", _guess(choice.doubt))] if choice else []


def _guess(doubt: str) -> str:
    return doubt and f"guess: {doubt}"

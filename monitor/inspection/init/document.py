"""Writes a survey out as a commented config."""

from collections.abc import Iterator, Mapping
from typing import Any

from monitor.inspection.init.quoting import comment, key, scalar, sequence
from monitor.inspection.init.summary import sample_auc
from monitor.inspection.init.survey import Survey
from monitor.inspection.mapping import evidence, naming
from monitor.inspection.mapping.reading import Reading
from monitor.inspection.sample import Values
from monitor.inspection.volume import aggregate_advice, roughly
from monitor.settings.values import MAX_TEXT
from monitor.source.relation import Kind
from monitor.times import spell_duration, to_datetime

_COMMENT_COLUMN = 36
_MAX_SEGMENTS = 4
_LEAST_ROWS_A_VALUE = 20


def write_config(found: Survey, place: Mapping[str, str]) -> str:
    """`place` has the source's first keys, such as its `url`, spelled for YAML already."""
    reading = found.reading
    settings, name = reading.settings(), (reading.table.name_parts[-1].strip()[:MAX_TEXT] or "model")
    if "file" in place:
        settings["source"].pop("table", None)
    remarks = _remarks(reading)
    lines = [
        *(f"# {comment(sentence)}" for sentence in _heading(found)),
        "models:",
        _line(1, f"{key(name)}:"),
        _line(2, "source:", "; ".join(reading.reasons)),
        *(_line(3, f"{each}: {spelled}") for each, spelled in place.items()),
        *_section(settings.pop("source"), 3, {}),
        *_source(found),
        *_section(settings, 2, remarks),
        *_judging(found),
    ]
    return "".join(f"{line}\n" for line in lines)


def _line(depth: int, text: str, remark: str = "") -> str:
    text = "  " * depth + text
    return f"{text:<{_COMMENT_COLUMN}}  # {comment(remark)}" if remark else text


def _section(settings: Mapping[str, Any], depth: int, remarks: Mapping[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield _line(depth, f"{key(name)}:")
            yield from _section(value, depth + 1, remarks.get(name, {}))
        else:
            spelled = (
                "null" if value is None else scalar(value) if isinstance(value, str) else sequence(map(scalar, value))
            )
            yield _line(depth, f"{key(name)}: {spelled}", remarks.get(name, ""))


def _heading(found: Survey) -> Iterator[str]:
    table, pace = found.reading.table, found.pace
    sample = f"{'all' if table.whole else 'a sample of'} {table.rows:,} rows of {table.name}"
    yield f"Written by `aucmon init` from {sample}. Look it over, then run `aucmon check`."
    if pace:
        first, last = (f"{to_datetime(instant):%Y-%m-%d}" for instant in (pace.oldest, int(pace.times[-1])))
        which = "Predictions" if table.whole else "The sampled predictions"
        yield f"{which} run from {first} to {last}, lately about {roughly(pace.rows_a_day)} a day."
    if found.delay:
        yield f"{str(found.delay).capitalize()}."


def _remarks(reading: Reading) -> dict[str, Any]:
    columns = {}
    if not reading.ids:
        columns["id"] = "each row is one prediction"
    if len(reading.ids) > 1:
        columns["id"] = "no one column tells the predictions apart"
    if not reading.labeled_at:
        seen_by = "updated_at stands in" if reading.updated_at else "the audit finds late labels"
        columns["labeled_at"] = f"no column says when a label came, so {seen_by}"
    labels = {"label": "having a row means positive"} if reading.join and not reading.join.label else {}
    return {
        "columns": columns,
        "label_source": {"columns": labels},
        "for_each": "each value is a model of its own",
        "classes": {"positive": "what a high score means", "ignore": "these count only where no label is needed"},
    }


def _source(found: Survey) -> Iterator[str]:
    time = found.reading.predicted_at
    if found.ahead:
        yield _line(3, "timezone: UTC", f"times run {spell_duration(found.ahead)} ahead: name their zone")
    elif time and time.column.kind is not Kind.INSTANT and not (time.numbers > 0).any():
        yield _line(3, "timezone: UTC", "the times carry no zone: change this if they are local")
    if found.pace and (advice := aggregate_advice(found.pace.rows_a_day, found.reading.table.backend)):
        yield _line(3, "# mode: aggregate", advice)


def _judging(found: Survey) -> Iterator[str]:
    reading = found.reading
    if not reading.classes.multiclass and (auc := sample_auc(found)) is not None and auc < 0.5:
        advice = f"AUC is {auc:.3f}, below 0.5: if a high score means the negative class, uncomment this"
        yield _line(2, "# higher_score_means: negative", advice)
    if found.implied_negatives:
        yield _line(2, "unlabeled: negative", "only positives get a label")
    if found.maturity[0]:
        yield _line(2, f"maturity: {found.maturity[0]}", found.maturity[1])
    yield _line(2, f"windows: {sequence(found.windows[0])}", found.windows[1])
    segments = [values for values in reading.table.columns if _could_segment(values, reading)][:_MAX_SEGMENTS]
    if segments and not reading.segments:
        names = sequence(scalar(values.name) for values in segments)
        yield _line(2, f"# segments: {names}", "uncomment for figures and alerts by value")


def _could_segment(values: Values, reading: Reading) -> bool:
    label, name = reading.label, values.name
    if values in reading.groups or name in reading.table.added or evidence.mirrors(values, label):
        return False
    said_by_model = naming.says(name, naming.OUTPUT | naming.NO_LABEL | {"deleted"}) or naming.is_loaders(name)
    few_values = 1 < len(values.categories) <= len(values.present) / _LEAST_ROWS_A_VALUE
    return few_values and not values.fractional and not said_by_model

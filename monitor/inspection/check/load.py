"""How often a model's source will be asked, which on a warehouse is what it costs."""

from collections.abc import Iterator

from monitor.inspection.check.notes import Note, fact, warning
from monitor.settings.schema import METERED_INTERVAL, Model
from monitor.source.feed import label_roles, prediction_roles
from monitor.times import DAY, MINUTE, spell_duration

_QUERIES_PER_AUDIT = 3
"""For each table: its columns, its oldest time and its rows."""
_SLEEPS_AFTER = 10 * MINUTE
"""About how long a warehouse waits for another query."""


def queries_a_day(model: Model, interval: int) -> int:
    """A poll asks about each time column, or counts and reads a table that has none."""
    tables = [prediction_roles(model), *([label_roles(model.label_source)] if model.label_source else [])]
    polling = sum(len(roles.times) or 2 for roles in tables) * DAY / interval
    return round(polling + len(tables) * _QUERIES_PER_AUDIT * DAY / max(interval, model.source.audit_interval))


def describe_load(model: Model, interval: int) -> Iterator[Note]:
    poll, audit = spell_duration(interval), spell_duration(max(interval, model.source.audit_interval))
    count = queries_a_day(model, interval)
    yield fact("load", f"about {count:,} queries a day: a poll every {poll} and an audit every {audit}")
    if model.is_metered and interval <= _SLEEPS_AFTER:
        usual = spell_duration(METERED_INTERVAL)
        yield warning(f"a poll every {poll} runs up the warehouse's bill: set interval: {usual} for this model")

"""Which rows of a large table a check reads, so that it ends in seconds."""

from typing import NamedTuple, TypeVar

from monitor.inspection.check.probes import Probe, count_up_to
from monitor.inspection.sample import instants_in, read_sample
from monitor.settings import sources
from monitor.settings.schema import Model
from monitor.source.decoding.instants import EARLIEST, UNREADABLE
from monitor.source.reader import OpenRelation
from monitor.times import DAY, FOREVER, HOUR, NO_TIME, UNDATED, WEEK, Span, union

_REACHES = (HOUR, DAY, WEEK, 5 * WEEK, 52 * WEEK)
_SLACK = 2
"""How many times the limit may be read, since rows that share a time cannot be parted."""

_Named = TypeVar("_Named", bound=sources.Relation)


class Bounds(NamedTuple):
    model: Model
    """The model to read, which may have limits in its queries."""
    spans: list[Span]
    mature: Span
    """The part of the spans whose labels are due, from its first row to its last."""
    oldest: int
    """Of all the source's rows."""
    cut_short: bool
    """Whether even the spans hold more than was read, so that their rows tell nothing about volume."""
    dated_only: bool
    """Whether rows without a readable time were left out, since finding them would mean reading too many."""

    @property
    def history(self) -> Span:
        """From the source's oldest row to its newest mature one, whether read or not."""
        return Span(self.oldest, self.mature.end)


def find_bounds(model: Model, probe: Probe, now: int, max_rows: int) -> Bounds | None:
    """The newest rows, and the newest mature ones. None if the table is small enough to read as the daemon does."""
    time = probe.roles.times[0]
    with probe.open() as opened:
        if count_up_to(opened, max_rows + 1) <= max_rows:
            return None
        ends = sorted({now - model.maturity + 1, now + 1})
        stretches = [_newest(opened, time, end, max_rows // len(ends)) for end in ends]
        spans, most = union(stretches), _SLACK * max_rows
        condition = opened.select(time, spans).sql
        source, dated_only = model.source, False
        # With no readable time at all, any rows will show why.
        too_many = not spans or count_up_to(opened, most + 1, opened.select(time, [UNDATED, *spans]).sql) > most
        if cut_short := too_many and (not spans or count_up_to(opened, most + 1, condition) > most):
            source = _with_limit(model.source, opened, max_rows, condition if spans else None)
        elif too_many:
            source, dated_only = _with_limit(model.source, opened, most, condition), True
        model = model.model_copy(update={"source": source})
        oldest = opened.oldest(time)
    if model.label_source:
        labels = Probe(model, labels=True)
        with labels.open() as opened:
            # A label seldom comes long before its prediction.
            since = [Span(spans[0].start - DAY if spans else NO_TIME, FOREVER)]
            recent = opened.select(labels.roles.times[0], since).sql if labels.roles.times else None
            cut_short |= count_up_to(opened, most + 1, recent) > most
            label_source = _with_limit(model.label_source, opened, most, recent)
            model = model.model_copy(update={"label_source": label_source})
    return Bounds(model, spans, stretches[0], now if oldest is None else oldest, cut_short, dated_only)


def _newest(opened: OpenRelation, time: str, end: int, rows: int) -> Span:
    """The span of about this many rows, the last before `end`."""
    session, relation, column = opened.session, opened.relation, opened.columns[time]
    # An engine that has partitions in place of indexes sorts whatever the condition leaves, so leave it little.
    reaches = _REACHES if session.dialect.has_index(session, relation, column) is None else ()
    conditions = (opened.select(time, [Span(end - reach, end)]).sql for reach in reaches)
    enough = (condition for condition in conditions if count_up_to(opened, rows, condition) == rows)
    condition = next(enough, opened.select(time, [Span(EARLIEST, end)]).sql)
    times = instants_in(read_sample(session, relation, [column], rows, condition, column.sql)[0].pages, opened.zone)
    times = times[(times > UNREADABLE) & (times < end)]
    return Span(int(times.min()), int(times.max()) + 1) if len(times) else Span(end, end)


def _with_limit(named: _Named, opened: OpenRelation, rows: int, condition: str | None) -> _Named:
    query = opened.relation.select([column.sql for column in opened.relation.columns], condition)
    query = opened.session.dialect.first_rows(query, rows)
    return named.model_copy(update={"table": None, "where": None, "query": query})

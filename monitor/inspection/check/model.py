"""Tries one model against its source, with the daemon's own reading and figures on a scratch state."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from monitor.errors import AucmonError
from monitor.evaluate.snapshot import Findings
from monitor.inspection.check.bounds import Bounds, find_bounds
from monitor.inspection.check.contents import describe_rejections, describe_rows, wrong_way_round
from monitor.inspection.check.hazards import find_hazards
from monitor.inspection.check.notes import Level, Note, fact, failure, hint, warning
from monitor.inspection.check.probes import REPEATED_SHARE, Probe
from monitor.inspection.check.sensitivity import describe_baseline, describe_windows
from monitor.inspection.volume import aggregate_advice
from monitor.runner.loading import LoadedModel, load_once
from monitor.settings.schema import Model
from monitor.sync.base import Traffic
from monitor.times import DAY, Span, spell_duration, spell_instant

log = logging.getLogger(__name__)

MAX_ROWS = 1_000_000


def check_model(name: str, model: Model, now: int, traffic: Traffic, max_rows: int = MAX_ROWS) -> list[Note]:
    """A failure keeps what was found before it, which may be its cause."""
    notes: list[Note] = []
    try:
        notes.extend(_probed(model, now))
        notes.extend(find_hazards(model, now))
        notes.extend(_counted(name, model, now, traffic, max_rows))
    except AucmonError as error:
        notes.append(failure(str(error)))
    except Exception as error:
        log.exception("%s: this is a fault in aucmon; please report it", name)
        notes.append(failure(f"the check met an unexpected {type(error).__name__}"))
    return notes


def _probed(model: Model, now: int) -> Iterator[Note]:
    for labels in (False, True) if model.label_source else (False,):
        probe = Probe(model, labels=labels)
        yield from probe.row_security()
        with probe.open() as opened:
            yield from probe.missing_indexes(opened, now)
            yield from probe.future_times(opened, now)


def _counted(name: str, model: Model, now: int, traffic: Traffic, max_rows: int) -> Iterator[Note]:
    # Only rows tell how long labels take and which values are unusable, whichever mode the daemon runs in.
    by_rows = model.model_copy(update={"source": model.source.model_copy(update={"mode": "rows"})})
    if bounds := find_bounds(by_rows, Probe(model), now, max_rows):
        yield fact("bounded", _spell_bounds(model, bounds, max_rows))
    tried, spans = (bounds.model, bounds.spans) if bounds else (by_rows, None)
    with load_once(name, tried, now, traffic, spans) as loaded:
        members = _findings(loaded, now)
        findings = _together(list(members.values()))
        yield from describe_rows(model, loaded.state, now)
        yield describe_rejections(findings, traffic.examples)
        if not findings.rows and not findings.mostly_rejected:
            yield warning(_why_empty(model, loaded.sync.oldest()))
    # Reading the ids again takes a while, and is needless where nearly every row that was read has its own record.
    if findings.rows + sum(findings.rejected.values()) < (1 - REPEATED_SHARE) * loaded.sync.rows_loaded:
        yield from Probe(model).repeated_ids(max_rows)
    if findings.rows and model.is_fleet:
        yield from _describe_members(name, model, members)
    elif findings.rows:
        yield from _describe_versions(model, findings, bounds, now)
    if model.source.mode == "aggregate":
        yield _try_aggregating(name, model, findings.newest_prediction or now, now)
    elif bounds and not bounds.cut_short and not model.for_each:
        rows_a_day = findings.rows * DAY / sum(span.length for span in bounds.spans)
        # A burst of rows within minutes is not a day's volume.
        rows_a_day *= min(1, (bounds.spans[-1].end - bounds.oldest) / DAY)
        if advice := aggregate_advice(rows_a_day, model.source.url.backend):
            yield hint(f"{advice}: set mode: aggregate under source")


def _findings(loaded: LoadedModel, now: int) -> dict[str, Findings]:
    return {name: each.findings for name, each in loaded.evaluate(now).items() if each.findings}


def _together(members: list[Findings]) -> Findings:
    rejected = {reason: sum(each.rejected[reason] for each in members) for reason in members[0].rejected}
    return replace(members[0], rows=sum(each.rows for each in members), rejected=rejected)


def _describe_members(fleet: str, model: Model, members: dict[str, Findings]) -> Iterator[Note]:
    summary = fact("fleet", f"{len(members):,} models; --model {fleet}/VALUE shows the windows and baseline of one")
    yield summary._replace(details=[f"{name}: {findings.rows:,} rows" for name, findings in members.items()])
    for name, findings in members.items():
        notes = [note for version in findings.versions for note in wrong_way_round(model, version)]
        if findings.mostly_rejected:
            notes.append(warning("most of its rows are rejected, so its alerts would not be ready"))
        yield from (note._replace(text=f"{name}: {note.text}") for note in notes)


def _describe_versions(model: Model, findings: Findings, bounds: Bounds | None, now: int) -> Iterator[Note]:
    newest, reach = findings.newest_prediction, None if model.keeps_everything else model.longest_window
    if newest and reach and newest <= now - reach - model.maturity:
        age = spell_duration(now - newest)
        yield warning(f"the newest prediction is {age} old, so every window is empty: add the window all")
        return
    for version in findings.versions:
        if model.columns.version:
            yield fact("version", f"{version.name or '(none)'}, since {spell_instant(version.rows.start)}")
        notes = [describe_baseline(model, version, bounds), *describe_windows(model, version, bounds)]
        for note in (*notes, *wrong_way_round(model, version)):
            apart = version.name and note.level is not Level.FACT
            yield note._replace(text=f"version {version.name}: {note.text}") if apart else note
    if model.champion and model.champion not in [version.name for version in findings.versions]:
        yield warning(f"no row in the windows has the champion's version, {model.champion}: check its spelling")


def _try_aggregating(name: str, model: Model, newest: int, now: int) -> Note:
    period = model.source.period
    span = Span(newest // period * period, (newest // period + 1) * period)
    with load_once(name, model, now, Traffic(), [span]) as loaded:
        rows = _findings(loaded, now)[name].rows
    return fact("aggregate", f"the source counted {rows:,} rows in the period from {spell_instant(span.start)}")


def _spell_bounds(model: Model, bounds: Bounds, max_rows: int) -> str:
    which = "some of the newest" if bounds.cut_short else "the newest"
    mature = ", and the newest mature ones," if model.maturity else ""
    undated = ", and none without a readable time" if bounds.dated_only else ""
    return f"of over {max_rows:,} rows, only {which}{mature} were read{undated}; ~ marks what is scaled up from them"


def _why_empty(model: Model, oldest: int | None) -> str:
    if oldest is None:
        return "the source has no rows yet"
    if model.for_each and not model.is_fleet:
        return f"no row in the windows has this value of {model.for_each}: check its spelling"
    if model.source.where:
        return "no rows were found for the windows: check source.where, or add the window all"
    return f"no rows lie in the windows, though some go back to {spell_instant(oldest)}: add the window all"

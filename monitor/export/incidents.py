"""A backtest's alerts, as text and as JSON."""

from collections.abc import Iterator
from typing import NamedTuple

from monitor.evaluate.baselines import stretches
from monitor.evaluate.snapshot import AlertEvent
from monitor.export.page.values import moment
from monitor.json_types import Json
from monitor.runner.backtest import Replay
from monitor.times import spell_duration, spell_instant


class Incident(NamedTuple):
    fired: AlertEvent
    resolved_at: int | None


def incidents(replay: Replay) -> list[Incident]:
    ends = {(event.id, event.fired_at): event.at for event in replay.events if not event.firing}
    return [Incident(event, ends.get((event.id, event.at))) for event in replay.events if event.firing]


def incidents_text(name: str, replay: Replay) -> Iterator[str]:
    if not replay.looks:
        yield f"{name}: no predictions to replay."
        return
    found = incidents(replay)
    yield (
        f"{name}: {replay.rows:,} rows from {spell_instant(replay.span.start)} to {spell_instant(replay.span.end)}, "
        f"looked at every {spell_duration(replay.step)}."
    )
    if replay.ready_looks:
        yield f"The AUC could be judged at {replay.ready_looks / replay.looks:.0%} of the looks."
    else:
        yield (
            f"The AUC could never be judged: that takes a baseline of {spell_duration(stretches.MIN_LENGTH)} with "
            f"{stretches.MIN_LABELS} labels of each class, and label times that say when the labels really came."
        )
    yield f"{len(found) or 'No'} alert{'' if len(found) == 1 else 's'} would have fired{':' if found else '.'}"
    for fired, resolved_at in found:
        length = "until the end" if resolved_at is None else f"for {spell_duration(resolved_at - fired.at)}"
        yield ""
        yield f"  {spell_instant(fired.at)}  {fired.id}, {length}"
        yield f"      {fired.evidence}"


def incidents_json(replay: Replay) -> Json:
    return {
        "from": moment(replay.span.start if replay.looks else None),
        "to": moment(replay.span.end if replay.looks else None),
        "rows": replay.rows,
        "looks": replay.looks,
        "ready_looks": replay.ready_looks,
        "alerts": [
            {
                "alert": fired.id.name,
                "model_version": fired.id.version,
                "window": fired.id.window,
                "part": fired.id.part and str(fired.id.part),
                "fired_at": moment(fired.at),
                "resolved_at": moment(resolved_at),
                "evidence": fired.evidence,
            }
            for fired, resolved_at in incidents(replay)
        ],
    }

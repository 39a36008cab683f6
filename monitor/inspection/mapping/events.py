"""An outcome that is stored only as its time, such as a `churned_at` that stays NULL for those who stay."""

from collections.abc import Sequence

from monitor.inspection.mapping import evidence, naming
from monitor.inspection.mapping.choice import UnsuitableError
from monitor.inspection.mapping.scores import Output
from monitor.inspection.mapping.tables import Table
from monitor.inspection.sample import Values
from monitor.source.decoding.instants import UNREADABLE
from monitor.times import DAY

_STRAY_SHARE = 0.05


def find_events(times: Sequence[Values], output: Output, time: Values | None, flags: Sequence[Values]) -> list[Values]:
    """Times that only some rows get, after their prediction, and that tell more than one of the `flags` does."""
    found = []
    for each in times:
        if (dated := each.instants > UNREADABLE).all() or not dated.any() or naming.is_loaders(each.name):
            continue
        # A date starts before the predictions of its day.
        comes_after = not time or (each.instants[dated] < time.instants[dated] - DAY).mean() <= _STRAY_SHARE
        sides = ((flag.among(flag.classes[:1]), flag.among(flag.classes[1:])) for flag in flags)
        is_news = not any(evidence.is_cut(dated.astype(float), *own) for own in sides)
        is_predicted = abs(evidence.lean(output.columns[0].numbers, dated, ~dated)) > evidence.BEYOND_CHANCE
        is_upkeep = naming.says(each.name, naming.NO_EVENT | naming.GONE)
        if comes_after and is_news and (naming.says(each.name, naming.EVENT) or (is_predicted and not is_upkeep)):
            found.append(each)
    return found


def with_flag(table: Table, event: Values) -> tuple[Table, str]:
    """The table with a column that is 1 where the event has a time, and that column's name."""
    name, sql, blank = "_".join(["has", *naming.words(event.name)]), table.sql(event), table.among_sql(event, [""])
    never = f"{sql} IS NULL" + f" OR {blank}" * (blank != "1 = 0")
    table = table.sampled({name: f"CASE WHEN {never} THEN 0 ELSE 1 END"})
    flag, event = (table.named(each, "label") for each in (name, event.name))
    if (flag.numbers != (event.instants > UNREADABLE)).any() or flag.numbers.all():
        raise UnsuitableError(
            f"{event.name} can be the label only if it is NULL where nothing has happened: make it so in a view"
        )
    return table, name

"""Finds what tells one prediction from another. Rows with one id count once, so a wrong id loses rows."""

from collections.abc import Sequence
from typing import NamedTuple

from monitor.inspection.drafting import naming
from monitor.inspection.drafting.choice import Choice, best, listed
from monitor.inspection.sample import Values, count_distinct
from monitor.settings.sources import MAX_ID_COLUMNS


class Identity(NamedTuple):
    columns: list[Values]
    has_twins: bool = False
    """Whether some rows agree in all of the columns, and must be numbered to be told apart."""


def find_identity(
    table: str, columns: Sequence[Values], time: Values, score: Values, version: Values | None
) -> Choice[Identity]:
    """`columns` are those that stay as they are once a row is written."""
    rows, versions = len(time.present), [version] if version else []
    filled = [values for values in columns if values.present.all()]
    ratings: dict[Values, float] = {}
    for values in columns:
        own_name = _is_own_id(values.name, table)
        if (rating := naming.rating(values.name, naming.ID)) and values.present.sum() >= 0.9 * rows:
            ids = count_distinct([values, *versions], values.present)
            # A table may have a row for each change of a label; those rows are one prediction, with one time.
            if ids == values.present.sum() or (own_name and _is_one_prediction(values, versions, time, score, ids)):
                ratings[values] = rating + 2 * own_name + (naming.words(values.name) == ["id"]) * 2
    if found := best(ratings, "must differ for each prediction"):
        return Choice(Identity([found.value]), found.doubt)

    chosen = [time, score]
    while (ids := count_distinct(chosen)) < rows and len(chosen) < MAX_ID_COLUMNS - 1:
        gains = {values: count_distinct([*chosen, values]) - ids for values in filled if values not in chosen}
        if not any(gains.values()):
            break
        chosen.append(max(gains, key=gains.__getitem__))
    repeating = [values.name for values in columns if naming.rating(values.name, naming.ID) >= naming.CERTAIN]
    cause = f"{listed(repeating)} repeats" if repeating else "there is no id column"
    return Choice(Identity(chosen, ids < rows), f"{cause}, and these tell the rows apart")


def id_names_for(table: str) -> list[list[str]]:
    """The words of the names under which another table would hold this one's ids."""
    last = naming.words(table)[-1:] or [""]
    return [[subject, "id"] for subject in (last[0].removesuffix("s"), last[0], "prediction", "request", "inference")]


def _is_own_id(name: str, table: str) -> bool:
    return naming.words(name) in [["id"], ["uuid"], *id_names_for(table)]


def _is_one_prediction(values: Values, versions: list[Values], time: Values, score: Values, ids: int) -> bool:
    return ids >= 0.99 * count_distinct([values, *versions, time, score], values.present)

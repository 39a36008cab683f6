"""Finds what tells one prediction from another. Rows with one id count once, so a wrong id loses rows."""

from collections.abc import Sequence
from typing import NamedTuple

from monitor.inspection.init import naming
from monitor.inspection.init.choice import Choice, best, listed
from monitor.inspection.sample import Values, count_distinct
from monitor.settings.columns import MAX_ID_COLUMNS

_ID_MEANING = "must differ for each prediction"


class Identity(NamedTuple):
    columns: list[Values]
    has_twins: bool = False
    """Whether some rows agree in all of the columns, and must be numbered to be told apart."""


def find_identity(
    table: str, columns: Sequence[Values], time: Values, score: Values, version: Values | None, *, for_join: bool
) -> Choice[Identity]:
    """`columns` are those that stay as they are once a row is written. `for_join` takes any id that stands alone."""
    rows, versions = len(time.present), [version] if version else []
    named = [each for each in columns if naming.rating(each.name, naming.ID) and each.present.sum() >= 0.9 * rows]
    # The sample may lie within one batch, in which no customer comes twice.
    recurring = [values for values in named if naming.is_scored_again(values.name) and not for_join]
    ratings: dict[Values, float] = {}
    for values in named:
        own_name, ids = _is_own_id(values.name, table), count_distinct([values, *versions], values.present)
        # A table may have a row for each change of a label; those rows are one prediction, with one time.
        differs = ids == values.present.sum() or (own_name and _is_one_prediction(values, versions, time, score, ids))
        if differs and values not in recurring:
            bare_name = naming.words(values.name) == ["id"]
            ratings[values] = naming.rating(values.name, naming.ID) + 2 * own_name + 2 * bare_name
    if found := best(ratings, _ID_MEANING):
        is_sure = _is_own_id(found.value.name, table)
        return Choice(Identity([found.value]), found.doubt or ("" if is_sure else _ID_MEANING))
    for values in recurring:
        if values.present.all() and count_distinct([values, time, *versions]) == rows:
            return Choice(
                Identity([values, time]), f"with the time, since one {listed([values.name])} may be scored again"
            )
    return _from_other_columns(columns, time, score)


def _from_other_columns(columns: Sequence[Values], time: Values, score: Values) -> Choice[Identity]:
    """The time, the score, and whichever columns then tell the most rows apart."""
    rows, chosen = len(time.present), [time, score]
    filled = [values for values in columns if values.present.all()]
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

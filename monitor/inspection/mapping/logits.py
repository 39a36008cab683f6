"""A logit for each class. Adding one number to all of a row's changes nothing, so none of them is a score alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.inspection.mapping import naming
from monitor.inspection.mapping.scores import Output, is_named_as_score
from monitor.inspection.mapping.tables import Table
from monitor.inspection.sample import Values

_WIDEST_GAP = 100
"""A broken model may log any number, and databases fail a query in which EXP overflows."""


def find_logits(columns: Sequence[Values]) -> Output | None:
    """Those that are numbered from 0, or named after a column's values."""
    graded = (each for each in columns if each.fractional and is_named_as_score(each.name))
    logits = Output(tuple(each for each in graded if naming.says(each.name, naming.LOGIT)))
    count = len(logits.columns)
    is_numbered = {*logits.class_names} == {*map(str, range(count))}
    labels = (each for each in columns if len(each.classes) == count)
    return logits if count > 1 and (is_numbered or any(map(logits.is_for, labels))) else None


def rank_as_probabilities(logits: Output) -> bool:
    """As two do whose sum never varies, and any that are the logarithms of probabilities."""
    rows = np.array([each.numbers for each in logits.columns])
    with np.errstate(invalid="ignore"):
        levels = [np.logaddexp.reduce(rows), *[rows.sum(axis=0)] * (len(rows) == 2)]
        return any(np.nanstd(each) < np.nanstd(rows) / 100 for each in levels)


def with_softmax(table: Table, chosen: str | None) -> Table:
    """The table with each class's probability in place of its logit. By their names, these yield to a logged one."""
    if not (logits := find_logits(table.columns)) or table.find(chosen or "") in logits.columns:
        return table
    numbers, added = [table.number_sql(each) for each in logits.columns], {}
    for own, name in zip(numbers, logits.class_names, strict=True):
        odds = (_exp(f"{other} - {own}") for other in numbers if other != own)
        added["_".join(["softmax_prob", *name.split()])] = f"1 / (1 + {' + '.join(odds)})"
    return replace(table, left_out={*table.left_out, *(each.name for each in logits.columns)}).sampled(added)


def _exp(gap: str) -> str:
    return f"EXP(CASE WHEN ABS({gap}) > {_WIDEST_GAP} THEN {_WIDEST_GAP} * SIGN({gap}) ELSE {gap} END)"

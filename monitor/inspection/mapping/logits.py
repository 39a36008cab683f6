"""A logit for each class. Adding one number to all of a row's changes nothing, so none of them is a score alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.inspection.mapping import evidence, naming
from monitor.inspection.mapping.choice import UnsuitableError
from monitor.inspection.mapping.reading import Reading
from monitor.inspection.mapping.scores import Output, are_logits, class_sets
from monitor.inspection.mapping.tables import Table
from monitor.inspection.sample import Values
from monitor.settings.columns import MAX_CLASSES

_PREFIX = "softmax_prob"
_WIDEST_GAP = 100
"""A broken model may log any number, and databases fail a query in which EXP overflows."""
_LEAST_GAIN = 0.01
"""Of AUC."""


def with_softmax(table: Table) -> tuple[Table, Output]:
    """The table with each class's probability in place of its logit, and those."""
    if not any(name.startswith(_PREFIX) for name in table.added):
        logits = _find_logits(table.columns)
        if not 1 < len(logits.columns) <= MAX_CLASSES:
            raise UnsuitableError(f"a softmax takes 2 to {MAX_CLASSES} columns that are named as logits")
        numbers, added = [table.number_sql(each) for each in logits.columns], {}
        for own, name in zip(numbers, logits.class_names, strict=True):
            odds = (_exp(f"{other} - {own}") for other in numbers if other != own)
            added["_".join([_PREFIX, *name.split()])] = f"1 / (1 + {' + '.join(odds)})"
        table = replace(table, left_out={*table.left_out, *(each.name for each in logits.columns)}).sampled(added)
    return table, Output(tuple(each for each in table.columns if each.name.startswith(_PREFIX)))


def lacks_softmax(reading: Reading) -> bool:
    """Whether a score is a logit whose softmax tells its class apart better. Rival models' logits give a worse one."""
    if not naming.names_logit(reading.marks.score.name) or not (logits := _find_logits(reading.table.columns).columns):
        return False
    rows = [reading.label.among(labels) for labels in reading.classes.groups.values()]
    with np.errstate(invalid="ignore"):
        level = np.logaddexp.reduce([each.numbers for each in logits])
        for score, own in zip(reading.classes.scores.values(), rows, strict=False):
            raw, fair = (evidence.auc(score.numbers - each, own, np.any(rows, axis=0) & ~own) for each in (0, level))
            if raw and fair and fair > max(raw, 1 - raw) + _LEAST_GAIN:
                return True
    return False


def _find_logits(columns: Sequence[Values]) -> Output:
    named = Output(tuple(each for each in columns if each.fractional and naming.names_logit(each.name)))
    return next(filter(are_logits, class_sets(columns)), named)


def _exp(gap: str) -> str:
    return f"EXP(CASE WHEN ABS({gap}) > {_WIDEST_GAP} THEN {_WIDEST_GAP} * SIGN({gap}) ELSE {gap} END)"

"""Which model of a fleet a record belongs to."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from monitor.arrays import Ints, starts_of_runs
from monitor.errors import AucmonError
from monitor.records.fields import MEMBER
from monitor.records.layout import BLANK, Flaw, Records, text_code
from monitor.records.operations import pick, stable_order

MAX_MEMBERS = 1000
NAMELESS = "(none)"
"""The member whose value is NULL or blank."""


def _codes(records: Records) -> Ints:
    return np.where(records[MEMBER.name] == BLANK, text_code(NAMELESS), records[MEMBER.name])


def of_member(records: Records, value: str) -> Records:
    return pick(records, _codes(records) == text_code(value))


def by_member(records: Records) -> Iterator[tuple[int, Records]]:
    """Each member's records, in the order that they came in. A label that waits for its prediction is nobody's."""
    if len(records := pick(records, records["flaw"] != Flaw.LABEL_ONLY.value)):
        order = stable_order(codes := _codes(records))
        starts = np.flatnonzero(starts_of_runs(codes.take(order))).tolist()
        for start, end in pairwise([*starts, len(order)]):
            yield int(codes[order[start]]), pick(records, order[start:end])


def check_member_count(count: int) -> None:
    if count > MAX_MEMBERS:
        raise AucmonError(
            f"for_each has more than {MAX_MEMBERS:,} values: name a column that holds the model's name, "
            "or divide the models among several fleets with source.where"
        )

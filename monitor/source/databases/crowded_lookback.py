"""Finds what changed in a crowded lookback by having the source tally its times, second by second."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from monitor.source.relation import Relation, Selection
from monitor.source.transaction import Transaction

CROWDED = 20_000
"""Rows in a lookback from which finding the changed ones is cheaper than reading them all."""
NOTHING_SEEN: frozenset[object] = frozenset()
"""The memo after which every bucket counts as changed."""
_MAX_RANGES = 50


class Buckets(NamedTuple):
    """How one database tallies one column."""

    key: str
    """An expression that the times of one second share."""
    fraction: str
    """An integer that tells them apart, so that a row which arrives is noticed even though another has left."""
    literal_of: Callable[[str], str]
    """Has the server spell the value of an expression as SQL."""


def changed_buckets(
    session: Transaction, relation: Relation, recent: Selection, buckets: Buckets, memo: object
) -> tuple[Selection, object]:
    """The buckets whose tallies are not in `memo`, and the next memo."""
    column, literal_of = recent.column.sql, buckets.literal_of
    figures = [literal_of(f"min({column})"), literal_of(f"max({column})"), "count(*)", f"sum({buckets.fraction})"]
    rows = session.rows(f"{relation.select(figures, recent.sql)} GROUP BY {buckets.key} ORDER BY min({column})")
    tallies = [tuple(row) for row in rows]
    next_memo = frozenset(tallies) if sum(tally[2] for tally in tallies) > CROWDED else None
    if not isinstance(memo, frozenset):
        return recent, next_memo
    runs = [list(run) for seen, run in groupby(tallies, memo.__contains__) if not seen]
    bounds = [(run[0][0], run[-1][1]) for run in runs]
    if len(bounds) > _MAX_RANGES:
        bounds[_MAX_RANGES - 1 :] = [(bounds[_MAX_RANGES - 1][0], bounds[-1][1])]
    ranges = tuple(f"{column} >= {first} AND {column} <= {last}" for first, last in bounds)
    return replace(recent, ranges=ranges), next_memo

"""How a period that was counted again differs from the stored one, as far as histograms can tell."""

from collections import Counter

import numpy as np

from monitor.aggregate.period import Period

_KEYS = ("label", "flaw", "version", "decision", "segment")


def is_same(old: Period | None, new: Period | None) -> bool:
    """Engines add floats in whatever order their threads finish, so sums are the same only nearly."""
    if old is None or new is None:
        return False
    exactly = [(old.groups, new.groups), (old.bins, new.bins), (old.amounts[..., 0], new.amounts[..., 0])]
    return old.is_on(new.edges) and all(np.array_equal(*pair) for pair in exactly) and _have_same_sums(old, new)


def rows_that_differ(old: Period | None, new: Period | None) -> tuple[int, int, int]:
    """The fewest rows that must have been added, changed and removed."""
    by_bin = bool(old and new and old.is_on(new.edges))
    before, after = (_rows_by_key(period, by_bin=by_bin) for period in (old, new))
    came, went = (after - before).total(), (before - after).total()
    changed = min(came, went)
    if old and new and not came and not went and not _have_same_sums(old, new):
        return 0, 1, 0
    return came - changed, changed, went - changed


def _have_same_sums(old: Period, new: Period) -> bool:
    before, after = (np.append(period.details["sums"].sum(axis=0), period.amounts.sum(axis=0)) for period in (old, new))
    return bool(np.allclose(before, after, rtol=1e-11, atol=1e-9, equal_nan=True))


def _rows_by_key(period: Period | None, *, by_bin: bool) -> Counter[tuple[bytes, int]]:
    counts: Counter[tuple[bytes, int]] = Counter()
    if period is None:
        return counts
    fields = [name for name in _KEYS if name in (period.groups.dtype.names or ())]
    keys = np.array([b"".join(group[name].tobytes() for name in fields) for group in period.groups], object)
    bins, rows = period.bins[:, 0] * by_bin, period.amounts[:, 0, 0].astype(np.int64)
    for key, at, amount in zip(keys.repeat(period.details["cells"]), bins.tolist(), rows.tolist(), strict=True):
        counts[key, at] += amount
    return counts

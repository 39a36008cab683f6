"""Picking, joining and sorting arrays of records."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Indices, Ints, Mask
from monitor.records.fields import FIELDS
from monitor.records.layout import NO_LABEL, Records

_FEW_RUNS = 16


def as_bytes(records: Records) -> Records:
    """The records as opaque items, which NumPy copies and compares several times faster than field by field."""
    return records.view(f"V{records.dtype.itemsize}")


def pick(records: Records, which: Mask | Indices) -> Records:
    """`records[which]`, faster."""
    if which.dtype == bool:
        if which.all():
            return records
        which = np.flatnonzero(which)
    return as_bytes(records).take(which).view(records.dtype)


def join(parts: Sequence[Records]) -> Records:
    """One or more arrays of records, end to end."""
    filled = [part for part in parts if len(part)] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    return np.concatenate([as_bytes(part) for part in filled]).view(parts[0].dtype)


def sort_by(records: Records, major: str, minor: str | None = None) -> Records:
    """The records in order of one or two integer fields. Input that is in order already costs one comparison."""
    keys = np.ascontiguousarray(records[major])
    if descents := np.count_nonzero(keys[1:] < keys[:-1]):
        # NumPy's own merges ordered runs, which is quicker while there are few.
        records = pick(records, keys.argsort(kind="stable") if descents < _FEW_RUNS else stable_order(keys))
        keys = records[major]
    if minor is None or not (tied := keys[1:] == keys[:-1]).any():
        return records
    minors = records[minor]
    if not (tied & (minors[1:] < minors[:-1])).any():
        return records
    among_ties = np.flatnonzero(np.append(tied, False) | np.append(False, tied))
    order = np.arange(len(records))
    order[among_ties] = among_ties[np.lexsort((minors[among_ties], keys[among_ties]))]
    return pick(records, order)


def stable_order(keys: Ints) -> Indices:
    """NumPy sorts values several times as fast as indices, so each index rides in its key's lowest bits."""
    bits, packed = len(keys).bit_length(), (keys - keys.min()).view(np.uint64)
    lost_bits = max(0, int(packed.max()).bit_length() + bits - 64)
    packed >>= lost_bits
    packed <<= bits
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    packed &= (1 << bits) - 1
    order: Indices = packed.view(np.intp)
    return order[keys[order].argsort(kind="stable")] if lost_bits else order


def ranked(rivals: Records) -> tuple[Indices, list[Ints]]:
    """An order in which each prediction's rows are together and its best is last; and the keys of a prediction.

    The best row is the one labeled last, then updated last. Content breaks ties, so arrival order never matters.
    """
    stored = rivals.dtype.names or ()
    identity = [*(rivals[field.name] for field in FIELDS if field.identifies and field.name in stored), rivals["id"]]
    names = ("segment", *(field.name for field in FIELDS if not field.identifies), "score", "label")
    content = [column for name in names if name in stored for column in rivals[name].reshape(len(rivals), -1).T]
    rank = [rivals["time"], ~rivals["flaw"], rivals["label"] != NO_LABEL]
    rank += [rivals[name] for name in ("updated_at", "labeled_at") if name in stored]
    return np.lexsort([*content, *rank, *identity]), identity

"""Which record stands for each prediction, given what the ledger holds and what the source has just said.

Every array here is in order of id. With a label table, a ledger record is a prediction and a label joined; the two
are taken apart, settled each against its own table, and joined again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from monitor.arrays import Ints, Mask, among, distinct, starts_of_runs
from monitor.records.fields import FIELDS
from monitor.records.layout import NO_LABEL, Flaw, Records
from monitor.records.operations import as_bytes, join, pick, ranked
from monitor.source.feed import Feed
from monitor.state.ordering import BY_ID
from monitor.times import NO_TIME, Span

Settle: TypeAlias = Callable[[Records, Records], Records]
"""From the held and the incoming rows of one table, the rows that stand."""


SCRAMBLE = 0x5851F42D4C957F2D
"""Any large odd factor keeps two fields apart in one key."""


class Step(NamedTuple):
    """All that is known of some ids."""

    held: Records
    kept: Records
    """Those of the held that the source has purged, marked so. They are no longer its rows, and no row replaces one."""
    predictions: Records
    labels: Records


def resolve(step: Step, settle: Settle, settle_labels: Settle | None) -> Records:
    held, kept, predictions, labels = step
    if len(kept):
        held = pick(held, out_of_place(held, kept))
    held = marked(held, kept=False)
    if settle_labels is None:
        return _merged(settle(held, latest(predictions)), kept)
    # A prediction's `labeled_at` is its `updated_at` here, which serves only to choose among repeated rows.
    standing = _without_labels(settle(_without_labels(held), _without_labels(latest(predictions))))
    # A label is for the latest prediction to bear its id, even if that has been purged.
    is_latest = _last_of_their_ids(kept) & ~among(_names(kept), np.sort(_names(standing)))
    standing = _merged(standing, _without_labels(pick(kept, is_latest)))
    held_labels = labels_in(_merged(held, pick(kept, is_latest)))
    # A prediction that stands although the source did not send it keeps its label, which a purge may have taken too.
    sent = distinct(np.concatenate([predictions["id"], labels["id"]]))
    untouched = among(held_labels["id"], np.ascontiguousarray(standing["id"])) & ~among(held_labels["id"], sent)
    settled = settle_labels(pick(held_labels, ~untouched), latest(labels))
    return _merged(_joined(standing, _merged(pick(held_labels, untouched), settled)), pick(kept, ~is_latest))


def marked(records: Records, *, kept: bool) -> Records:
    if (records["kept"] != kept).any():
        records = as_bytes(records).copy().view(records.dtype)
        records["kept"] = kept
    return records


def latest(rows: Records) -> Records:
    """One row for each id and version: the one that is `ranked` best."""
    ids = np.ascontiguousarray(rows["id"])
    first = starts_of_runs(ids)
    if first.all():
        return rows
    repeated = np.flatnonzero(~(first & np.append(first[1:], True)))
    rivals = pick(rows, repeated)
    order, identity = ranked(rivals)
    is_last = np.append(np.any([key[order][1:] != key[order][:-1] for key in identity], axis=0), True)
    sources, keep = np.arange(len(rows)), np.ones(len(rows), bool)
    sources[repeated], keep[repeated] = repeated[order], is_last
    return pick(rows, sources[keep])


def latest_of(*parts: Records) -> Records:
    return latest(BY_ID.sort(join(parts)))


def identities(rows: Records) -> Ints:
    """One number for each prediction. A kept one may share its id with others."""
    keys: Ints = np.where(rows["kept"], places(rows), _names(rows)) if rows["kept"].any() else _names(rows)
    return keys


def places(rows: Records) -> Ints:
    """One number for each id, version and time."""
    keys: Ints = _names(rows) * SCRAMBLE + rows["time"]
    return keys


def out_of_place(rows: Records, others: Records) -> Mask:
    """Which rows have an id, version and time that none of the others has."""
    # Places are scrambled, and a search for many is several times faster in order.
    ordered = np.sort(own := places(rows))
    return among(own, ordered[~among(ordered, np.sort(places(others)))])


def also_in(rows: Records, others: Records) -> Mask:
    """Which rows have the id and version of one of the others."""
    return among(identities(rows), np.sort(identities(others)))


def differing(rows: Records, others: Records) -> Mask:
    """Which rows have no exact twin among the others. Neither has an id and version twice."""
    if not len(others):
        return np.ones(len(rows), bool)
    different: Mask = as_bytes(rows) != as_bytes(_twins(rows, others))
    return different


def renumbered(rows: Records, held: Records, before: int) -> Mask:
    """Which rows from before some time bear the id of a held prediction with another time and score."""
    if not len(held):
        return np.zeros(len(rows), bool)
    namesakes = _twins(rows, held)
    is_another = (namesakes["time"] != rows["time"]) & (namesakes["score"] != rows["score"]).any(axis=1)
    is_sound = (rows["flaw"] == Flaw.NONE.value) & (namesakes["flaw"] == Flaw.NONE.value)
    found: Mask = (identities(namesakes) == identities(rows)) & is_another & is_sound & (rows["time"] < before)
    return found


def changed_ids(old: Records, new: Records) -> Ints:
    if len(old) == len(new) and old.tobytes() == new.tobytes():
        return np.empty(0, np.int64)
    return distinct(np.concatenate([old["id"][differing(old, new)], new["id"][differing(new, old)]]))


def with_ids(rows: Records, ids: Ints) -> Records:
    return pick(rows, among(rows["id"], ids))


def labels_in(records: Records) -> Records:
    """The label table's rows that some records were made from."""
    labeled = pick(records, (records["label"] != NO_LABEL) | (records["labeled_at"] != NO_TIME))
    labeled = pick(labeled, starts_of_runs(labeled["id"]))
    labels = np.zeros(len(labeled), records.dtype)
    labels["id"], labels["flaw"] = labeled["id"], Flaw.LABEL_ONLY
    for field in _label_fields(records):
        labels[field] = labeled[field]
    labels["time"] = labeled["labeled_at"]
    return labels


def _names(rows: Records) -> Ints:
    """One number for each id, version and member."""
    stored = rows.dtype.names or ()
    keys: Ints = sum((rows[each.name] for each in FIELDS if each.identifies and each.name in stored), rows["id"])
    return keys


def _twins(rows: Records, others: Records) -> Records:
    """For each row, the one among some others that is the same prediction, or else any."""
    keys = np.ascontiguousarray(identities(others))
    order = keys.argsort(kind="stable")
    return pick(others, order.take(keys.searchsorted(identities(rows), sorter=order), mode="clip"))


def _last_of_their_ids(rows: Records) -> Mask:
    order, last = np.lexsort((-rows["time"], _names(rows))), np.empty(len(rows), bool)
    last[order] = starts_of_runs(_names(rows)[order])
    return last


def _merged(rows: Records, more: Records) -> Records:
    return BY_ID.sort(join([rows, more])) if len(more) else rows


def _label_fields(records: Records) -> dict[str, int]:
    """What a label table gives a record, and what a record has without a label."""
    blanks = {"label": NO_LABEL, "labeled_at": NO_TIME, "updated_at": 0}
    return {field: blank for field, blank in blanks.items() if field in (records.dtype.names or ())}


def _without_labels(records: Records) -> Records:
    predictions = as_bytes(pick(records, records["flaw"] != Flaw.LABEL_ONLY.value)).copy().view(records.dtype)
    for field, blank in _label_fields(records).items():
        predictions[field] = blank
    return predictions


def _joined(predictions: Records, labels: Records) -> Records:
    """Writes into `predictions`. A label that none of them claims stays as a record of its own, and waits."""
    if not len(labels):
        return predictions
    ids, label_ids = np.ascontiguousarray(predictions["id"]), np.ascontiguousarray(labels["id"])
    matches = label_ids.searchsorted(ids).clip(max=len(labels) - 1)
    found = np.flatnonzero(label_ids[matches] == ids)
    for field in _label_fields(labels):
        predictions[field][found] = labels[field][matches[found]]
    return _merged(predictions, pick(labels, ~among(label_ids, ids)))


def in_spans(times: Ints, spans: list[Span]) -> Mask:
    inside = np.zeros(len(times), bool)
    for start, end in spans:
        inside |= (times >= start) & (times < end)
    return inside


@dataclass(frozen=True)
class AfterPoll:
    """A poll sees some of an id's rows, so an incoming row must outrank the held one to replace it."""

    feed: Feed

    def __call__(self, held: Records, incoming: Records) -> Records:
        standing = latest_of(held, incoming)
        if not len(held) or not len(outranked := pick(incoming, differing(incoming, standing))):
            return standing
        # Either the source has both rows, or the held one was edited into the other, as when a label is taken back
        # along with its time. Only the source can say.
        in_question = also_in(standing, outranked)
        batches = self.feed.read([Span(time, time + 1) for time in distinct(standing["time"][in_question]).tolist()])
        still_there = [pick(batch.records, also_in(batch.records, outranked)) for batch in batches]
        return latest_of(pick(standing, ~in_question), outranked, *still_there)


@dataclass(frozen=True)
class AfterReading:
    """Every row in `spans` has been read, so a held row there that did not come again is gone, unless purged."""

    spans: list[Span]
    purged_before: int

    def __call__(self, held: Records, incoming: Records) -> Records:
        if not len(held):
            return incoming
        times = np.ascontiguousarray(held["time"])
        replaceable = (times >= self.purged_before) | (times == NO_TIME)
        if not replaceable.all():
            replaceable |= also_in(held, incoming)
        return latest_of(pick(held, ~(replaceable & in_spans(times, self.spans))), incoming)

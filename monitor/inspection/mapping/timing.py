"""Finds the columns that say when a row was predicted, labeled and changed."""

import re
from collections.abc import Sequence

import numpy as np

from monitor.inspection.mapping import evidence, naming
from monitor.inspection.mapping.choice import UnsuitableError, listed, the_one, unbeaten
from monitor.inspection.sample import Values, count_distinct
from monitor.source.decoding.instants import UNREADABLE
from monitor.source.relation import TIME_KINDS
from monitor.times import DAY, HOUR

_UNREADABLE_SHARE = 0.2
_PLAIN = naming.TIME | naming.OF_AN_EVENT | naming.OF_PREDICTING


def holds_times(values: Values) -> bool:
    if values.column.kind in TIME_KINDS:
        return True
    name = values.name
    if not values.present.any():
        return naming.says(name, naming.TIME)
    # Any number of ten digits could be epoch seconds, so a number needs a name that says so.
    named = naming.says(name, naming.TIME) or naming.says_only(name, naming.OF_AN_EVENT | naming.OF_CHANGING)
    if (values.numbers > 0).any() and not named:
        return False
    times = values.instants
    return bool((times > UNREADABLE).any() and (times == UNREADABLE).sum() <= _UNREADABLE_SHARE * values.present.sum())


def find_predicted_at(times: Sequence[Values]) -> Values | None:
    """None if there is no time that could be the prediction's."""
    filled = [values for values in times if 2 * values.present.sum() >= len(values.present)]
    own = [
        each
        for each in filled
        if not is_loaders(each, times)
        and (naming.says(each.name, naming.OF_PREDICTING) or not naming.says(each.name, naming.NO_EVENT))
    ]
    # With no earlier time beside it, a row's insertion is the application's own doing.
    own = own or [each for each in filled if naming.words(each.name)[:1] == ["inserted"] and each.name[0] != "_"]
    # `predicted_delivery` is something that was predicted.
    plain = [values for values in own if naming.says_only(values.name, _PLAIN)]
    said = [each for each in own if naming.says(each.name, naming.OF_PREDICTING)]
    telling = [each for each in said if each in plain or not naming.says(each.name, {"predicted"})]
    named = telling or plain or own
    left = unbeaten(
        {each: (each.present.all(), not any(_is_coarser(each, other) for other in named)) for each in named}, agree
    )
    if not telling and len(left) == 1:
        # Rows that were stamped in bulk may have been loaded then, or scored then.
        longer = [each for each in own if each.present.all() and _reach(each) > max(DAY, 20 * _reach(left[0]))]
        left += [each for each in longer if _reach(left[0]) < HOUR or _is_coarser(left[0], each)]
    return the_one(left, "several columns could say when a prediction was made", "time") if left else None


def agree(one: Values, other: Values) -> bool:
    """Whether nearly every row would fall in the same windows by either."""
    return _gap(one, other, 0.9) < HOUR / 4


def is_loaders(time: Values, times: Sequence[Values]) -> bool:
    """A change event has the row under `after`, and times of its own beside it."""
    inner = [each for each in times if each.name.startswith("after_")]
    return naming.is_loaders(time.name) or (bool(inner) and time not in inner)


def _reach(values: Values) -> int:
    times = values.instants
    return int(np.ptp(times[times > UNREADABLE])) if (times > UNREADABLE).any() else 0


def _is_coarser(one: Values, other: Values) -> bool:
    """As a date is beside its timestamp, or the time at which a load created many rows at once."""
    alike = naming.says(one.name, {"created"}) or _gap(one, other, 0.5) < DAY
    return alike and 2 * one.distinct_count < other.distinct_count


def _gap(one: Values, other: Values, quantile: float) -> float:
    gaps = np.abs(one.instants.astype(float) - other.instants)
    return float(np.quantile(gaps, quantile)) if len(gaps) else 0


def find_labeled_at(times: Sequence[Values], label: Values) -> Values | None:
    """By its name, or by being filled in just the rows that have a label."""
    topic = naming.OF_LABELING | naming.subject(label.name, naming.TIME)
    alike = [each for each in times if not label.present.all() and (each.present == label.present).all()]
    named = [each for each in times if naming.says(each.name, topic)]
    return max(named + alike, key=lambda each: each in named and each in alike, default=None)


def find_event(times: Sequence[Values], flag: Values | None) -> Values | None:
    """A time that only some rows get may be the outcome, as `churned_at` is, unless it only dates the `flag`."""
    own = [each for each in times if not naming.is_loaders(each.name)]
    found = [each for each in own if each.present.any() and not each.present.all()]
    if flag:
        sides = flag.among(flag.classes[:1]), flag.among(flag.classes[1:])
        found = [each for each in found if not evidence.is_cut(each.present.astype(float), *sides)]
    named = [each for each in found if naming.says(each.name, naming.EVENT)]
    return next(iter(named + [each for each in found if not naming.says(each.name, naming.NO_EVENT)]), None)


def find_updated_at(times: Sequence[Values], key: Sequence[Values]) -> Values | None:
    """One that tells apart the rows of a `key`, or is named so. A load's time moves for every change, however late."""
    lasting = [each for each in times if not naming.says(each.name, naming.GONE | {"to", "end"})]
    named = [each for each in lasting if naming.says(each.name, naming.OF_CHANGING)]
    named += [each for each in lasting if is_loaders(each, times)]
    ids = count_distinct(key) if key and lasting else 0
    filled = (each for each in (*named, *lasting) if 0 < ids < len(each.present) and each.present.all())
    return next((each for each in filled if count_distinct([*key, each]) > ids), next(iter(named), None))


def refuse_ambiguous_dates(columns: Sequence[Values]) -> None:
    for values in (each for each in columns if each.pages):
        seen = values.pages[0].examples(values.present[: values.pages[0].size])
        if any(re.match(r"\d+([/.-])\w+\1\d", text) for text in seen):
            raise UnsuitableError(
                f"the times in {values.name} could be read in several ways ({listed(seen)}): store them as "
                "timestamps, ISO 8601 text such as 2026-02-01, or epoch seconds, or convert them in a view"
            )

"""Finds the columns that say which model, and which version of it, made each prediction."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np

from monitor.inspection.mapping import evidence, identity, naming
from monitor.inspection.mapping.choice import listed
from monitor.inspection.mapping.scores import is_named_as_score
from monitor.inspection.mapping.tables import Table
from monitor.inspection.sample import Values, count_distinct

_LEAST_LOSS = 0.02
"""Of AUC."""
_LEAST_ROWS, _ENOUGH_ROWS = 5, 10_000
_PLACES = frozenset(["rank", "position"])


def find_groups(table: Table, columns: Sequence[Values]) -> tuple[Values | None, Values | None]:
    """The columns that are named as the version and the model. A part of a table may show only one of its models."""
    versions = [each for each in columns if naming.names_version(each.name) and each.categories]
    versions = [each for each in versions if naming.says(each.name, {"model"}) or not _is_of_rows(each, columns)]
    named = [each for each in columns if naming.names_model(each.name) or naming.may_name_model(each.name)]
    numbered = [each for each in named if _holds_releases(each)]
    fleets = [
        each
        for each in named
        if each not in numbered
        and (naming.names_model(each.name) if each.distinct_count > 1 else each.distinct_count and not table.whole)
    ]
    return next(iter(versions + numbered), None), max(fleets, key=lambda each: each.distinct_count > 1, default=None)


def suspect_fleet(columns: Sequence[Values], marks: identity.Marks, label: Values) -> tuple[Values, str] | None:
    """A column that may name the model, and the sign of it in its values. That is blank if only its name says so."""
    few = [each for each in columns if 1 < each.distinct_count <= len(each.present) / _LEAST_ROWS]
    few = [each for each in few if not (each.fractional or naming.is_loaders(each.name))]
    if parting := _parts_an_id([each for each in few if not naming.says(each.name, _PLACES)], columns, marks):
        return parting, f"an id has several scores, one for each {parting.name}"
    for each in few:
        if _has_models_names(each, label):
            return each, f"{each.name} holds {listed([*each.categories][:3])}"
        if not each.categories or np.isfinite(each.numbers).any():  # a number is far more often a feature
            continue
        if _has_own_versions(each, marks):
            return each, f"each {each.name} has a {marks.groups[0].name} of its own"
        if _loses_by_pooling(each, marks.score, label):
            return each, f"{marks.score.name} means something else for each {each.name}"
    return next(((each, "") for each in few if naming.may_name_model(each.name)), None)


def _parts_an_id(few: Sequence[Values], columns: Sequence[Values], marks: identity.Marks) -> Values | None:
    keys = [each for each in columns if identity.is_named(each.name) and each.present.all() and not each.categories]
    for key, time in product([each for each in keys if identity.repeats([each])], dict.fromkeys([marks.time, None])):
        shared = [key, *marks.groups, *filter(None, [time])]
        scored_apart = count_distinct([*shared, marks.score]) > 1.5 * count_distinct(shared)
        if scored_apart and (time or not identity.is_scored_again(key.name)):
            for each in identity.parting(few, shared, spare=1.5):
                if time or _run_side_by_side(each, marks.time):
                    return each
    return None


def _run_side_by_side(values: Values, time: Values | None) -> bool:
    """As models do, where one batch or release follows another."""
    one, other = (values.among([each]) for each in [*values.categories][:2])
    return not time or not evidence.is_cut(time.instants.astype(float), one, other)


def _has_models_names(values: Values, label: Values) -> bool:
    """Such as fraud and churn. Unlike the reasons for an outcome, each has rows of several classes."""
    said = [each for each in values.categories if naming.says(each, naming.OUTCOME | naming.SCORE | {"model"})]
    if len(said) < max(2, len(values.categories) / 2) or any(naming.polarity(each) < 0 for each in values.categories):
        return False
    mixed = all(count_distinct([label], values.among([each]) & label.present) > 1 for each in said)
    return mixed and not {*said} <= {*label.categories}


def _has_own_versions(values: Values, marks: identity.Marks) -> bool:
    """A release may also be tried under a name of its own, but then the version says all that the column does."""
    nested = marks.groups and values.distinct_count < marks.groups[0].distinct_count
    nested = nested and count_distinct([values, marks.groups[0]]) == marks.groups[0].distinct_count
    return bool(nested) and _run_side_by_side(values, marks.time)


def _loses_by_pooling(values: Values, score: Values, label: Values) -> bool:
    """Each value's scores work, on a scale of their own. One model that knew the value would have put them on one."""
    some = slice(None, None, len(score.numbers) // _ENOUGH_ROWS + 1)
    scores, keys = score.numbers[some], values.keys[some]
    one, other = (label.among(each)[some] for each in (label.classes[:1], label.classes[1:]))
    parts = [rows for key in np.unique(keys) if (rows := keys == key).mean() > 0.01]
    leans = (abs(evidence.lean(scores, one & rows, other & rows)) for rows in parts)
    if min(leans, default=0) < evidence.BEYOND_CHANCE:
        return False
    levels = [abs((evidence.auc(scores, rows, ~rows) or 0.5) - 0.5) for rows in parts]
    pooled, *own = (abs((evidence.auc(scores, one & rows, other & rows) or 0.5) - 0.5) for rows in (True, *parts))
    return max(levels) > 0.2 and bool(np.average(own, weights=np.sum(parts, axis=1)) > pooled + _LEAST_LOSS)


def _is_of_rows(version: Values, columns: Sequence[Values]) -> bool:
    """Whether it counts a row's changes. Another version of a model would give an id another score."""
    ids = [each for each in columns if identity.could_be_id(each) and each.distinct_count < len(each.present)]
    scores = [each for each in columns if is_named_as_score(each.name) and each.fractional][:1]
    return naming.is_loaders(version.name) or any(
        count_distinct([key, score]) == count_distinct([key]) < count_distinct([key, version])
        for key, score in product(ids, scores)
        if version.distinct_count > 1
    )


def _holds_releases(values: Values) -> bool:
    """As fraud-v1 and fraud-v2 are, or 1.0 and 1.1."""
    stems = {re.sub(r"((?<![a-z])v\d|^\d+\.\d).*", "#", text.casefold()) for text in values.categories}
    return len(stems) == 1 and stems.pop().endswith("#")

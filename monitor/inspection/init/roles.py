"""Gives each of a table's columns its part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from monitor.inspection.init import naming, timing
from monitor.inspection.init.choice import Choice, UnsuitableError, best, chosen
from monitor.inspection.init.identity import Identity, find_identity
from monitor.inspection.init.labels import LabelTable
from monitor.inspection.init.outcome import Classes, find_classes, find_label, find_score, possible_scores
from monitor.inspection.init.tables import Table
from monitor.inspection.sample import Values, count_distinct

_MAX_SEGMENTS = 4
_LEAST_ROWS_A_VALUE = 20


@dataclass(frozen=True)
class Roles:
    identity: Choice[Identity]
    score: Choice[Values]
    """For a multiclass model, the first."""
    classes: Choice[Classes]
    predicted_at: Choice[Values]
    label: Choice[Values] | None
    """None where there is a label table."""
    labeled_at: Choice[Values] | None
    updated_at: Choice[Values] | None
    version: Choice[Values] | None
    label_table: LabelTable | None
    segments: list[Values]


def find_roles(table: Table, labels_for: Callable[[Values, Sequence[Values]], LabelTable | None]) -> Roles:
    """`labels_for` looks for a label table, given the id and the columns that could be the score."""
    times = [values for values in table.columns if timing.holds_times(values)]
    predicted_at = timing.find_predicted_at(times, table.columns)
    version = _find_version(table.columns)
    free = _without(table.columns, *times, chosen(version))
    identify = partial(find_identity, table.relation.table[-1], time=predicted_at.value, version=chosen(version))

    label, label_table = find_label(free, possible_scores(free)), None
    scores = possible_scores(_without(free, chosen(label)))
    # A flag such as is_mobile must not pass for the label where the labels have a table of their own.
    if label is None or naming.rating(label.value.name, naming.LABEL) < 2:
        ids = identify(free, score=find_score(scores, None, Classes()).value, for_join=True).value.columns
        if len(ids) == 1 and (label_table := labels_for(ids[0], scores)):
            label = None
    if found := label_table.label if label_table else label:
        classes = find_classes(found.value, scores)
    elif label_table:
        classes = Choice(Classes(usual=True))
    else:
        raise UnsuitableError(
            "has no column that looks like a label, and no other table seems to hold labels for its ids: "
            "name the true outcome `label` in a view, or write the config by hand"
        )

    score = find_score(scores, chosen(label), classes.value)
    later = _without(times, predicted_at.value)
    labeled_at = timing.find_labeled_at(later, label.value) if label else None
    updated_at = timing.find_updated_at(_without(later, chosen(labeled_at)))
    # A column that spells the label another way changes with it, and is no more a segment than it is an id.
    steady = [values for values in _without(free, chosen(label)) if not (label and _mirrors(values, label.value))]
    segments = list(filter(_could_segment, _without(steady, score.value)))[:_MAX_SEGMENTS]
    identity = identify(steady, score=score.value, for_join=label_table is not None)
    return Roles(identity, score, classes, predicted_at, label, labeled_at, updated_at, version, label_table, segments)


def _find_version(columns: Sequence[Values]) -> Choice[Values] | None:
    versions = [values for values in columns if naming.names_version(values.name) and values.categories]
    return best({each: 2 + 3 * ("version" in naming.words(each.name)) for each in versions}, "the model's release")


def _without(columns: Sequence[Values], *taken: Values | None) -> list[Values]:
    return [values for values in columns if values not in taken]


def _mirrors(values: Values, label: Values) -> bool:
    return 1 < values.distinct_count == label.distinct_count == count_distinct([values, label], label.present)


def _could_segment(values: Values) -> bool:
    said_by_model = naming.rating(values.name, naming.SCORE) > 0 or naming.rating(values.name, naming.LABEL) < 0
    few_values = 1 < len(values.categories) <= len(values.present) / _LEAST_ROWS_A_VALUE
    return few_values and not values.fractional and not said_by_model

"""Finds the column that holds the truth."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.inspection.reading import evidence, naming
from monitor.inspection.reading.choice import unbeaten
from monitor.inspection.reading.scores import Output
from monitor.inspection.sample import Values

_ENOUGH_OF_A_CLASS = 20
"""With fewer, a good model may part the classes perfectly."""


def possible_labels(columns: Sequence[Values], output: Output) -> list[Values]:
    """Those that are named as an outcome, have two values, or have values that the scores are named after."""
    found = []
    for values in columns:
        labels = evidence.decided(values)
        if naming.says(values.name, naming.NO_LABEL) or naming.is_loaders(values.name):
            continue
        if values.distinct_count > len(values.categories) + 10 or (values.fractional and len(labels) > 3):
            continue
        if _is_named(values, output) or len(labels) == 2 or (len(labels) > 2 and all(map(output.column_of, labels))):
            found.append(values)
    return found


def is_plainly_named(values: Values) -> bool:
    return naming.says(values.name, naming.LABEL) and not naming.subject(values.name, naming.OUTCOME)


def likeliest_labels(candidates: Sequence[Values], output: Output) -> list[Values]:
    """A plain `label` stands however bad the model is. Any other needs a sign: its name, or that it is predicted."""
    candidates = [values for values in candidates if not is_own_cut(values, output)]
    if plain := [values for values in candidates if is_plainly_named(values)]:
        signs: dict[Values, tuple[object, ...]] = {
            each: (naming.says(each.name, naming.TRUTH), is_predicted(each, output), not is_cut(each, output))
            for each in plain
        }
        return unbeaten(signs, evidence.mirrors)
    signs = {
        each: (
            named := _is_named(each, output),
            named and not naming.subject(each.name, naming.OUTCOME | _topic(output)),
            len(labels := evidence.decided(each)) > 1 and all(map(output.column_of, labels)),
            is_predicted(each, output),
        )
        for each in candidates
    }
    # A value such as "male" is not an outcome just because the model leans on it.
    yes_or_no = {each for each in signs if None not in map(evidence.usual_class, evidence.decided(each))}
    borne_out = {
        each: own for each, own in signs.items() if any(own[1:3]) or (own[3] and (own[0] or each in yes_or_no))
    }
    return unbeaten(borne_out or {each: own for each, own in signs.items() if own[0]}, evidence.mirrors)


def is_predicted(label: Values, output: Output) -> bool:
    return any(abs(evidence.lean(*each)) > evidence.BEYOND_CHANCE for each in _contrasts(label, output))


def is_own_cut(label: Values, output: Output) -> bool:
    """Whether it follows from the scores, in too many rows for that to be a good model's doing."""
    sizes = [label.categories[each] for each in evidence.decided(label)]
    return sum(sizes[1:]) >= _ENOUGH_OF_A_CLASS and is_cut(label, output)


def _is_named(values: Values, output: Output) -> bool:
    """As an outcome, by the column's name or by values such as paid and defaulted."""
    sides = {naming.polarity(each) for each in evidence.decided(values) if evidence.usual_class(each) is None}
    return naming.says(values.name, naming.OUTCOME | _topic(output)) or sides == {1, -1}


def _topic(output: Output) -> set[str]:
    """What the scores are of."""
    return {word for values in output.columns for word in naming.subject(values.name, naming.OUTPUT)}


def is_cut(label: Values, output: Output) -> bool:
    if len(output.columns) <= 2:
        return any(evidence.is_cut(*each) for each in _contrasts(label, output)[:1])
    shares = np.array([values.numbers for values in output.columns])
    tops = shares == shares.max(axis=0)
    return all(tops[:, label.among([each])].all(axis=1).any() for each in evidence.decided(label))


def _contrasts(label: Values, output: Output) -> list[tuple[Floats, Mask, Mask]]:
    """Each score, with the rows of the commonest class and those of the others."""
    labels = evidence.decided(label)
    sides = label.among(labels[:1]), label.among(labels[1:])
    return [(values.numbers, *sides) for values in output.columns] if len(labels) > 1 else []

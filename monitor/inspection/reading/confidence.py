"""A predicted class and the confidence in it, which together give the positive class's probability."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.inspection.reading import evidence, labels, naming
from monitor.inspection.reading.choice import UnsuitableError, listed
from monitor.inspection.reading.classes import side_of, sides_by_words
from monitor.inspection.reading.scores import Output
from monitor.inspection.reading.tables import Table
from monitor.inspection.sample import Values
from monitor.settings.values import normal_label

PROBABILITY = "positive_probability"

_OF_A_PREDICTION = frozenset(["label", "class", "result"])


def find_prediction(columns: Sequence[Values], output: Output, truth: Values | None) -> Values | None:
    """The predicted class, if the score is only the confidence in it: never below an even share, whichever it is."""
    score, *others = output.columns
    if others or not (scale := evidence.full_scale(score)):
        return None
    classes = [
        values for values in columns if evidence.decided(values) and not values.fractional and values is not truth
    ]
    named = [each for each in classes if naming.says(each.name, naming.PREDICTED)]
    # A pipeline's own `label` stands beside its score, so the truth has another name.
    generic = [each for each in classes if naming.says_only(each.name, _OF_A_PREDICTION)]
    rivals = [each for each in labels.possible_labels(columns, output) if each not in generic]
    truths = [truth] if truth else [each for each in rivals if labels.is_named(each, output)]
    named += [each for each in generic if truths and not any(evidence.mirrors(each, other) for other in truths)]
    for values in named:
        even = scale / max(2, len(evidence.decided(values)))
        if np.nanmin(score.numbers) >= even - 0.005 * scale and not labels.is_cut(values, output):
            return values
    return None


def with_probability(
    table: Table, output: Output, prediction: Values, truth: Values | None, positive: Sequence[str]
) -> tuple[Table, tuple[str, ...]]:
    """The table with `PROBABILITY` in place of the two columns, and the labels that it is the probability of."""
    [confidence], said = output.columns, evidence.decided(prediction)
    cause = f"{confidence.name} is only the confidence in {prediction.name}"
    if len(said) > 2:
        raise UnsuitableError(
            f"{cause}, which has {len(said)} classes, and an AUC needs a score for each: log them all, or make a view "
            "whose label says whether the prediction was right"
        )
    high, low = sides_by_words(truth, positive) if truth else ([], [])
    known = dict.fromkeys(map(normal_label, high), 1) | dict.fromkeys(map(normal_label, low), -1)
    sides = {each: known.get(normal_label(each)) or side_of(each) for each in said}
    if len(set(sides.values()) - {0}) < len(said):
        raise UnsuitableError(
            f"{cause}, whose values ({listed(said)}) are not the label's: make the positive class's probability of "
            "the two in a view"
        )
    number, negative = table.number_sql(confidence), [each for each in said if sides[each] < 0]
    turned = f"WHEN {table.among_sql(prediction, negative)} THEN {evidence.full_scale(confidence)} - {number}"
    sql = f"CASE {turned} WHEN {table.sql(prediction)} IS NOT NULL THEN {number} END"
    table = replace(table, left_out={*table.left_out, prediction.name, confidence.name})
    return table.sampled({PROBABILITY: sql}), tuple(high)

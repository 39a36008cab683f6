"""A predicted class and the confidence in it, which together give the positive class's probability."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import sqrt

import numpy as np

from monitor.inspection.mapping import evidence, labels, naming
from monitor.inspection.mapping.choice import DoubtError, UnsuitableError, listed
from monitor.inspection.mapping.classes import side_of, sides_by_words
from monitor.inspection.mapping.scores import Output
from monitor.inspection.mapping.tables import Table
from monitor.inspection.sample import Values
from monitor.settings.values import normal_label

PROBABILITY = "positive_probability"
MAKE_TRUTH = "make the true class of the two in a view"

_MAX_PAIRED = 12
_FEW_ROWS = 20
_TRUTH_LIKE = (naming.TRUTH | {"target", "outcome", "y", "human"}, naming.OUTCOME - {"class", "result"})


def could_be_confidence(output: Output, classes: int = 2) -> bool:
    """The likeliest class never has less than an even share."""
    score, *others = output.columns
    scale = None if others else evidence.full_scale(score.numbers)
    return scale is not None and bool(np.nanmin(score.numbers) >= scale * (1 / max(2, classes) - 0.005))


def seems_confidence(output: Output, truth: Values) -> bool:
    """Of two classes, a queue of high scores looks the same, so it takes a name too."""
    named = naming.says(output.name, {"confidence", "conf", "top", "max"})
    return (named or len(truth.classes) > 2) and could_be_confidence(output, len(truth.classes))


def seems_ranked(output: Output) -> bool:
    """Whether numbered columns are the highest score, the second highest and so on."""
    if len(output.columns) < 3 or not all(map(str.isdigit, output.class_names)):
        return False
    steps = np.diff([each.numbers for each in output.columns], axis=0)
    return steps.shape[1] > _FEW_ROWS and not (steps > 0).any()


def find_prediction(columns: Sequence[Values], output: Output, truth: Values) -> Values | None:
    """The predicted class, if the score is only the confidence in it."""
    alike = []
    for each in (each for each in columns if each.classes and not each.fractional):
        fits = could_be_confidence(output, max(len(each.classes), len(truth.classes)))
        # Beside a class that is named so, it may also be a logarithm, a margin, or the first of several by rank.
        named = naming.says(each.name, naming.PREDICTED | {"class"} if output.columns[1:] else naming.PREDICTED)
        if (fits or named or labels.is_own_cut(each, output)) and _turns(each, output, truth):
            return each
        if fits and not labels.is_cut(each, output):
            # Few rows or a bad model show nothing, and then a name or the label's own values have to do.
            alike += [each] * (named or (seems_confidence(output, truth) and {*each.classes} == {*truth.classes}))
    named_so = (each for each in alike if naming.says(each.name, naming.PREDICTED))
    return next(named_so, alike[0] if len(alike) == 1 else None)


def find_paired_truth(columns: Sequence[Values], output: Output) -> Values | None:
    """Of two columns that agree more as the score rises, the truth. The rows look alike either way, so names decide."""
    if not could_be_confidence(output):
        return None
    binary = [values for values in columns if len(values.classes) == 2]
    binary = sorted(binary, key=_likeness_to_truth, reverse=True)[:_MAX_PAIRED]
    for truth, other in combinations(binary, 2):
        if not naming.says(truth.name, naming.NO_LABEL) and _turns(other, output, truth):
            # `label` is also what pipelines call their answer, so beside it an outcome's name says too little.
            signs = slice(-1 if any(naming.says(each.name, {"label"}) for each in (truth, other)) else None)
            if _likeness_to_truth(truth)[signs] == _likeness_to_truth(other)[signs]:
                cause = f"{output.name} is the confidence in one of two columns, and the other is the truth"
                raise DoubtError(cause, "label", [truth.name, other.name])
            return truth
    return None


def _turns(prediction: Values, output: Output, truth: Values) -> bool:
    """Whether a high score means one true class under its commonest value, and another under the next."""
    if not 2 <= len(prediction.classes) <= len(truth.classes):
        return False
    scores, true = output.columns[0].numbers, [truth.among([label]) for label in truth.classes]
    labeled, said = truth.among(truth.classes), (prediction.among([label]) for label in prediction.classes[:2])
    one, other = ([evidence.lean(scores, rows & own, rows & labeled & ~own) for own in true] for rows in said)
    differ = np.argmax(one) != np.argmax(other) and min(max(one), max(other)) > 0
    return bool(differ and max(one) + max(other) > sqrt(2) * evidence.BEYOND_CHANCE)


def _likeness_to_truth(values: Values) -> tuple[bool, ...]:
    """Only the truth is ever still to come."""
    by_name = (naming.says(values.name, words) for words in _TRUTH_LIKE)
    return not naming.says(values.name, naming.NO_LABEL), not values.present.all(), *by_name


def with_probability(
    table: Table, output: Output, prediction: Values, truth: Values, positive: Sequence[str]
) -> tuple[Table, tuple[str, ...]]:
    """The table with `PROBABILITY` in place of the two columns, and the labels that it is the probability of."""
    confidence, said = output.columns[0], prediction.classes
    if labels.is_own_cut(prediction, output):
        raise UnsuitableError(f"{truth.name} only says whether {prediction.name} was right: {MAKE_TRUTH}")
    cause = f"{confidence.name} is only the confidence in {prediction.name}"
    if len(said) > 2 or (len(truth.classes) > 2 and not could_be_confidence(output)):
        raise UnsuitableError(
            f"{cause}, which has {max(len(said), len(truth.classes))} classes, and an AUC needs a score for each: "
            "log them all, or make a view whose label says whether the prediction was right"
        )
    if not could_be_confidence(Output((confidence,))):
        raise UnsuitableError(f"{cause}, and is no probability: make the positive class's score of the two in a view")
    high, low = sides_by_words(truth, positive)
    known = dict.fromkeys(map(normal_label, high), 1) | dict.fromkeys(map(normal_label, low), -1)
    known |= {f"label_{each}": side for each, side in known.items()}  # as pipelines spell a class that has no name
    sides = {each: known.get(normal_label(each)) or side_of(each) for each in said}
    if len(set(sides.values()) - {0}) < len(said):
        raise UnsuitableError(
            f"{cause}, whose values ({listed(said)}) are not the label's: make the positive class's probability of "
            "the two in a view"
        )
    number, negative = table.number_sql(confidence), [each for each in said if sides[each] < 0]
    turned = f"WHEN {table.among_sql(prediction, negative)} THEN {evidence.full_scale(confidence.numbers)} - {number}"
    sql = f"CASE {turned} WHEN {table.sql(prediction)} IS NOT NULL THEN {number} END"
    table = replace(table, left_out={*table.left_out, prediction.name, confidence.name})
    return table.sampled({PROBABILITY: sql}), tuple(high)

"""Finds the column that holds the truth."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.inspection.reading import evidence, naming
from monitor.inspection.reading.choice import unbeaten
from monitor.inspection.reading.scores import Output, is_probability, rank_alike
from monitor.inspection.sample import Values

_ENOUGH_OF_A_CLASS = 20
"""With fewer, a good model may part the classes perfectly."""
_NEARLY_CUT = 0.95
"""As an AUC."""


def possible_labels(columns: Sequence[Values], output: Output) -> list[Values]:
    """Those that are named as an outcome, have two values, or have values that the scores are named after."""
    return [
        each
        for each in columns
        if not (naming.says(each.name, naming.NO_LABEL) or naming.is_loaders(each.name))
        and each.distinct_count <= len(each.categories) + 10
        and not (each.fractional and len(evidence.decided(each)) > 3)
        and (_is_named(each, output) or len(evidence.decided(each)) == 2 or output.is_for(each))
    ]


def is_plainly_named(values: Values) -> bool:
    return naming.says(values.name, naming.LABEL) and not naming.subject(values.name, naming.OUTCOME)


def likeliest_labels(candidates: Sequence[Values], output: Output) -> list[Values]:
    """A `label`, or `churned` beside `p_churn`, stands however bad the model is. Any other needs a sign."""
    candidates = [each for each in candidates if not is_own_cut(each, output)]
    predicted = [each for each in candidates if is_predicted(each, output)]
    akin = [each for each in candidates if naming.akin(output.name, each.name)]
    outcomes = [each for each in candidates if naming.says_only(each.name, naming.OUTCOME)]
    if plain := [each for each in candidates if is_plainly_named(each) or (each in akin and each in outcomes)]:
        signs: dict[Values, tuple[object, ...]] = {
            each: (naming.says(each.name, naming.TRUTH), each in predicted, not is_cut(each, output)) for each in plain
        }
        left = unbeaten(signs, evidence.mirrors)
        # One that the score all but decides may be the model's decision, with a few overrides.
        doubted = any(_is_nearly_cut(each, output) and not naming.says(each.name, naming.TRUTH) for each in left)
        rivals = [each for each in outcomes if doubted and each in predicted and not _is_nearly_cut(each, output)]
        return left + rivals
    named = [each for each in candidates if _is_named(each, output)]
    # A value such as "male" is not an outcome just because the model leans on it.
    flags = [each for each in predicted if None not in map(evidence.usual_class, evidence.decided(each))]
    signs = {
        each: (each in named, each in akin + outcomes, output.is_for(each), each in predicted) for each in candidates
    }
    borne_out = [each for each, own in signs.items() if any(own[1:3]) or each in flags or (own[0] and own[3])]
    left = unbeaten({each: signs[each] for each in borne_out or named}, evidence.mirrors)
    if left and not any(any(signs[each][:3]) for each in left):  # no better than any other that is predicted
        return unbeaten(dict.fromkeys(flags + predicted, ()), evidence.mirrors)
    return left


def is_predicted(label: Values, output: Output) -> bool:
    return any(abs(evidence.lean(*each)) > evidence.BEYOND_CHANCE for each in _contrasts(label, output))


def rival_scores(output: Output, label: Values, columns: Sequence[Values], table: str) -> list[Values]:
    """A score of something else, such as `credit_score`, may be a feature beside an output of any name.

    Its rivals are the shares that predict the label better, and any probability if it has whole numbers.
    """
    score, *others = output.columns
    topic = naming.OUTPUT | naming.OUTCOME | {"positive", "pos", *naming.words(" ".join([table, *label.categories]))}
    if others or not naming.subject(score.name, topic) or naming.akin(score.name, label.name):
        return []

    def strength(values: Values) -> float:
        return max((abs(evidence.lean(*each)) for each in _contrasts(label, Output((values,)))), default=0)

    shares = [each for each in columns if each.fractional and evidence.full_scale(each)]
    bar = max(evidence.BEYOND_CHANCE, strength(score))
    rivals = [each for each in shares if strength(each) > bar or (is_probability(each) and not score.fractional)]
    return [each for each in rivals if not rank_alike(Output((each,)), output)]


def is_own_cut(label: Values, output: Output) -> bool:
    """Whether it follows from the scores, in too many rows for that to be a good model's doing."""
    return int(label.among(evidence.decided(label)[1:]).sum()) >= _ENOUGH_OF_A_CLASS and is_cut(label, output)


def _is_named(values: Values, output: Output) -> bool:
    """As an outcome, by the column's name or by values such as paid and defaulted."""
    sides = {naming.polarity(each) for each in evidence.decided(values) if evidence.usual_class(each) is None}
    topic = naming.OUTCOME | naming.subject(output.name, naming.OUTPUT)
    return naming.says(values.name, topic) or naming.akin(output.name, values.name) or sides == {1, -1}


def is_cut(label: Values, output: Output) -> bool:
    if len(output.columns) <= 2:
        return any(evidence.is_cut(*each) for each in _contrasts(label, output)[:1])
    shares = np.array([values.numbers for values in output.columns])
    tops = shares == shares.max(axis=0)
    return all(tops[:, label.among([each])].all(axis=1).any() for each in evidence.decided(label))


def _is_nearly_cut(label: Values, output: Output) -> bool:
    return any(abs((evidence.auc(*each) or 0.5) - 0.5) > _NEARLY_CUT - 0.5 for each in _contrasts(label, output))


def _contrasts(label: Values, output: Output) -> list[tuple[Floats, Mask, Mask]]:
    """Each score, with the rows of the commonest class and those of the others."""
    labels = evidence.decided(label)
    sides = label.among(labels[:1]), label.among(labels[1:])
    return [(values.numbers, *sides) for values in output.columns] if len(labels) > 1 else []

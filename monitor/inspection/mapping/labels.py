"""Finds the column that holds the truth."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Floats, Ints, Mask
from monitor.inspection.mapping import evidence, naming
from monitor.inspection.mapping.choice import unbeaten
from monitor.inspection.mapping.scores import Output, is_named_as_score, is_probability, rank_alike
from monitor.inspection.sample import Values
from monitor.settings.spec import NEGATIVE

_ENOUGH_OF_A_CLASS = 20
"""With fewer, a good model may part the classes perfectly."""
_NEARLY_CUT = 0.95
"""As an AUC."""
_MISCALIBRATION = 0.5
"""A mean probability may miss its class's share by this part of the rarer class's."""


def possible_labels(columns: Sequence[Values], output: Output) -> list[Values]:
    """Those that are named as an outcome, have two values, or have values that the scores are named after."""
    return [
        each
        for each in columns
        if not (naming.says(each.name, naming.NO_LABEL) or naming.is_loaders(each.name))
        and each.distinct_count <= len(each.categories) + 10
        and not (each.fractional and len(each.classes) > 3)
        and (_is_named(each, output) or len(each.classes) == 2 or output.is_for(each))
    ]


def is_plainly_named(values: Values) -> bool:
    return naming.says(values.name, naming.LABEL) and not naming.subject(values.name, naming.OUTCOME)


def likeliest_labels(candidates: Sequence[Values], output: Output) -> list[Values]:
    """A `label`, or `churned` beside `p_churn`, stands however bad the model is. Any other needs a sign."""
    candidates = [each for each in candidates if not is_own_cut(each, output)]
    predicted = [each for each in candidates if is_predicted(each, output)]
    outcomes = [each for each in candidates if naming.says_only(each.name, naming.OUTCOME)]
    akin = [each for each in outcomes if naming.akin(output.name, each.name)]
    if plain := [each for each in candidates if is_plainly_named(each) or each in akin]:
        signs: dict[Values, tuple[object, ...]] = {
            each: (naming.says(each.name, naming.TRUTH), each in predicted, not is_cut(each, output)) for each in plain
        }
        left = unbeaten(signs, evidence.mirrors)
        doubted = [each for each in left if each in predicted and not naming.says(each.name, naming.TRUTH)]
        rivals = [each for each in predicted if any(_may_be_decision(own, each, output) for own in doubted)]
        # One that is never positive may be a flag of the tool that gathers the labels.
        unused = all(len(each.classes) == 1 and evidence.usual_class(each.classes[0]) == NEGATIVE for each in left)
        return left + rivals + [each for each in predicted if unused and _is_named(each, output)]
    sure = [each for each in candidates if is_outcome(each, output)]
    # A value such as "male" is not an outcome just because the model leans on it.
    flags = [each for each in predicted if evidence.are_usual(each.classes) or _is_named(each, output)]
    # Beside an outcome's name, a mere hint counts only where the score tells more of it.
    bar = max((_strength(each, output) for each in sure), default=0)
    hinted = [each for each in flags if is_hinted(each, output) and _strength(each, output) >= bar]
    # Of one outcome at two horizons, a score that was never calibrated may fit the wrong one.
    unnamed = [each for each in hinted if not {*naming.words(each.name)} <= {*naming.words(output.name)}]
    hinted += [each for each in flags if any(naming.akin(each.name, other.name) for other in unnamed)]
    signs = {each: (each in sure, output.is_for(each), each in predicted, each in hinted) for each in candidates}
    left = unbeaten({each: own for each, own in signs.items() if each in sure + flags}, evidence.mirrors)
    if left and not set(left) & set(sure):  # no better than any other that is predicted
        return unbeaten(dict.fromkeys(flags + predicted, ()), evidence.mirrors)
    return left


def comes_late(label: Values, times: Ints) -> bool:
    """Only an outcome is still to come for the newest rows."""
    return evidence.lean(times.astype(float), ~label.present, label.present) > evidence.BEYOND_CHANCE


def is_predicted(label: Values, output: Output) -> bool:
    return _strength(label, output) > evidence.BEYOND_CHANCE


def rival_scores(output: Output, label: Values, columns: Sequence[Values]) -> list[Values]:
    """`credit_score` or `risk_score` may be a feature, beside an output whose name says nothing.

    A rival has an output's range, and predicts the label better or alone could be its probability. `score` or
    `prediction` has one only if it is no probability itself, and the other column is both.
    """
    score, *others = output.columns
    is_plain = naming.says(score.name, naming.PREDICTED) or naming.says_only(score.name, naming.PLAIN_OUTPUT)
    if others or (is_plain and is_probability(score)):
        return []

    def is_rival(values: Values) -> bool:
        own = Output((values,))
        if rank_alike(own, output) or is_own_cut(label, own):
            return False
        better = _strength(label, own) > max(evidence.BEYOND_CHANCE, _strength(label, output))
        fits = _fits(label, own) and not _fits(label, output)
        # A model that has stopped working shows no sign but its form.
        by_form = is_probability(values) and (is_named_as_score(values.name) or not score.fractional)
        return better and fits if is_plain else better or fits or (by_form and not naming.akin(score.name, label.name))

    graded = [each for each in columns if each.fractional and not naming.says(each.name, naming.NO_SCORE)]
    return [*filter(is_rival, (each for each in graded if evidence.full_scale(each.numbers) or any(each.numbers < 0)))]


def is_own_cut(label: Values, output: Output) -> bool:
    """Whether it follows from the scores, in too many rows for that to be a good model's doing."""
    return int(label.among(label.classes[1:]).sum()) >= _ENOUGH_OF_A_CLASS and is_cut(label, output)


def _is_named(values: Values, output: Output) -> bool:
    """With some word of an outcome or of the score, in its name or in its values."""
    topic = naming.OUTCOME | naming.subject(output.name, naming.OUTPUT)
    return naming.says(values.name, topic) or naming.akin(output.name, values.name) or _has_sides(values)


def is_outcome(values: Values, output: Output) -> bool:
    name = values.name
    is_status = _has_sides(values) and naming.says(" ".join([name, *values.classes]), naming.OUTCOME | {"status"})
    return naming.names_outcome(name) or naming.akin(output.name, name) or output.is_for(values) or is_status


def is_hinted(values: Values, output: Output) -> bool:
    """Whether it is named as something that happened, as `repaid` is, and happens as often as the score says."""
    return naming.tells_of_an_event(values.name) and _fits(values, output)


def _strength(label: Values, output: Output) -> float:
    return max((abs(evidence.lean(*each)) for each in _contrasts(label, output)), default=0)


def _fits(label: Values, output: Output) -> bool:
    """Whether the score could be the probability of the class that it goes with."""
    if not (is_predicted(label, output) and (scale := evidence.full_scale(output.columns[0].numbers))):
        return False
    scores, common, rest = _contrasts(label, output)[0]
    rows = (common | rest) & np.isfinite(scores)
    share = (common if evidence.lean(scores, common, rest) > 0 else rest)[rows].mean()
    return bool(abs(share - scores[rows].mean() / scale) <= _MISCALIBRATION * min(share, 1 - share))


def _has_sides(values: Values) -> bool:
    """As paid and defaulted are."""
    return {naming.polarity(each) for each in values.classes if evidence.usual_class(each) is None} == {1, -1}


def is_cut(label: Values, output: Output) -> bool:
    if len(output.columns) <= 2:
        return any(evidence.is_cut(*each) for each in _contrasts(label, output)[:1])
    shares = np.array([values.numbers for values in output.columns])
    tops = shares == shares.max(axis=0)
    # Where scores are sorted by size, the first is the highest whatever the label.
    varies = ~tops.all(axis=1)
    return all((tops[:, label.among([each])].all(axis=1) & varies).any() for each in label.classes)


def _may_be_decision(label: Values, rival: Values, output: Output) -> bool:
    """Whether the score all but decides it, as it does a decision with a few overrides, and not another outcome."""
    own, other = (abs((evidence.auc(*_contrasts(each, output)[0]) or 0.5) - 0.5) for each in (label, rival))
    return own > _NEARLY_CUT - 0.5 > other and is_outcome(rival, output)


def _contrasts(label: Values, output: Output) -> list[tuple[Floats, Mask, Mask]]:
    """Each score, with the rows of the commonest class and those of the others."""
    labels = label.classes
    sides = label.among(labels[:1]), label.among(labels[1:])
    return [(values.numbers, *sides) for values in output.columns] if len(labels) > 1 else []

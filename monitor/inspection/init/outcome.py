"""Finds the score and the label, and what the label's values mean."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.inspection.init import naming
from monitor.inspection.init.choice import Choice, UnsuitableError, best, listed
from monitor.inspection.sample import Values
from monitor.settings.columns import MAX_CLASSES
from monitor.settings.spec import NEGATIVE, POSITIVE, USUAL_LABELS
from monitor.settings.values import MAX_TEXT, normal_label

_NUMERIC_SHARE = 0.8
_LABEL_MEANING = "the true outcome, blank until it is known"


@dataclass(frozen=True)
class Classes:
    """Each list has labels as the table spells them."""

    positive: list[str] = field(default_factory=list)
    negative: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    scores: dict[str, Values] = field(default_factory=dict)
    """The score of each label that has a column named after it."""
    usual: bool = False
    """Whether the positive and negative labels are understood without being listed."""

    @property
    def multiclass(self) -> bool:
        return len(self.scores) > 2

    @property
    def groups(self) -> list[list[str]]:
        return [[label] for label in self.scores] if self.multiclass else [self.positive, self.negative]


def possible_scores(columns: Sequence[Values]) -> list[Values]:
    return [
        values
        for values in columns
        if np.isfinite(values.numbers).sum() >= _NUMERIC_SHARE * values.present.sum()
        and (naming.rating(values.name, naming.SCORE) >= naming.CERTAIN or values.distinct_count > 2)
    ]


def find_label(columns: Sequence[Values], scores: Sequence[Values]) -> Choice[Values] | None:
    """`scores` are the columns that could be the score."""
    subjects = {
        word for each in scores if naming.rating(each.name, naming.SCORE) > 0 for word in naming.subject(each.name)
    }
    ratings: dict[Values, float] = {}
    for values in columns:
        by_name, labels = naming.rating(values.name, naming.LABEL), _decided(values)
        if by_name < 0 or values.distinct_count > len(values.categories) + 10:
            continue
        if len(labels) < 2 and by_name < 2:
            continue
        usual = all(_of_usual_class(labels, kind) for kind in (POSITIVE, NEGATIVE)) and len(labels) <= 3
        scored = len(_scores_by_label(labels, [each for each in scores if each is not values]))
        if by_name or usual or scored > 1:
            same_subject = bool(subjects & set(naming.words(values.name)))
            whole_name = by_name >= naming.CERTAIN and len(naming.words(values.name)) == 1
            signs = usual + 2 * (same_subject + whole_name + (scored > 1)) + (not values.present.all()) / 2
            ratings[values] = by_name + signs
    found = best(ratings, _LABEL_MEANING)
    if found and naming.rating(found.value.name, naming.LABEL) < naming.CERTAIN:
        return Choice(found.value, found.doubt or _LABEL_MEANING)
    return found


def find_classes(label: Values, scores: Sequence[Values]) -> Choice[Classes]:
    """The scores never say which class is positive: that would hide a model that is upside down."""
    labels = _decided(label)
    scored = _scores_by_label(labels, scores)
    positive, negative = (_of_usual_class(labels, kind) for kind in (POSITIVE, NEGATIVE))
    usual, doubts = False, []
    if len(scored) > 2:
        positive, negative = [], []
        scored = dict(list(scored.items())[:MAX_CLASSES])
    elif (positive and negative) or len(positive + negative) == len(labels):
        usual = True
    else:
        positive, negative = _split(labels, scored)
        doubts.append("a high score should mean the positive class")
    known = [*scored] if len(scored) > 2 else positive + negative
    if ignore := [value for value in label.categories if value not in known and len(value) <= MAX_TEXT]:
        doubts.append("rows with an ignored label count only where no label is needed")
    return Choice(Classes(positive, negative, ignore[:MAX_CLASSES], scored, usual), "; ".join(doubts))


def find_score(scores: Sequence[Values], label: Values | None, classes: Classes) -> Choice[Values]:
    """`label` is None unless it is in the same table."""
    if classes.multiclass:
        return Choice(next(iter(classes.scores.values())))
    for positive in classes.positive:
        if positive in classes.scores:
            return Choice(classes.scores[positive], "" if classes.usual else "the score of the positive class")
    ratings: dict[Values, float] = {}
    for values in scores:
        if (by_name := naming.rating(values.name, naming.SCORE)) >= 0:
            finite = values.numbers[np.isfinite(values.numbers)]
            probability = values.fractional and finite.min() >= 0 and finite.max() <= 1
            auc = rough_auc(values.numbers, *map(label.among, classes.groups)) if label else None
            ratings[values] = by_name + probability + (0 if auc is None else 2 * abs(auc - 0.5))
    if (score := best(ratings, "the model's output")) is None:
        raise UnsuitableError("has no column of numbers that could be a score")
    return score


def rough_auc(scores: Floats, positive: Mask, negative: Mask) -> float | None:
    high, low = (np.sort(scores[rows & np.isfinite(scores)]) for rows in (positive, negative))
    if not len(high) or not len(low):
        return None
    return float((low.searchsorted(high, "left") + low.searchsorted(high, "right")).mean() / (2 * len(low)))


def _split(labels: list[str], scored: dict[str, Values]) -> tuple[list[str], list[str]]:
    """Positive and negative labels, from labels in order of frequency."""
    if len(labels) > MAX_CLASSES:
        raise UnsuitableError(f"has too many labels for a classifier: {listed(labels)}")
    ratings = {label: naming.rating(label, naming.POSITIVE) for label in labels}
    positive = [label for label in labels if ratings[label] > 0] or [*scored][:1]
    negative = [label for label in labels if ratings[label] < 0 and label not in positive]
    others = [label for label in labels if label not in positive + negative]
    negative = negative or others[:1]
    return positive or [label for label in others if label not in negative][:1], negative


def _decided(label: Values) -> list[str]:
    return [
        value for value in label.categories if normal_label(value) not in naming.UNDECIDED and len(value) <= MAX_TEXT
    ]


def _of_usual_class(labels: Sequence[str], kind: int) -> list[str]:
    return [label for label in labels if normal_label(label) in USUAL_LABELS[kind]]


def _scores_by_label(labels: Sequence[str], scores: Sequence[Values]) -> dict[str, Values]:
    """In the order of the columns. A label may be a column's whole name, or what its score is of."""
    found: dict[str, Values] = {}
    for values in scores:
        spellings = [naming.words(values.name), naming.subject(values.name)]
        spellings.append([word for word in spellings[1] if word != "class"])
        for label in labels:
            if values.fractional and (own := naming.words(label)) and own in spellings:
                found.setdefault(label, values)
                break
    return found

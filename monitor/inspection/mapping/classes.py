"""Finds what a label's values mean, and which score belongs to which."""

from collections.abc import Sequence
from typing import NamedTuple

from monitor.inspection.mapping import evidence, naming
from monitor.inspection.mapping.choice import DoubtError, UnsuitableError, listed
from monitor.inspection.mapping.evidence import are_usual, usual_class
from monitor.inspection.mapping.scores import Output
from monitor.inspection.sample import Values
from monitor.settings.columns import MAX_CLASSES
from monitor.settings.spec import NEGATIVE, POSITIVE
from monitor.settings.values import MAX_TEXT, normal_label

_RARE_SHARE = 0.05
"""A third value this rare, such as a tie, leaves a label binary."""


class Classes(NamedTuple):
    """Each list has labels as the table spells them."""

    scores: dict[str, Values]
    """The score of each class. A binary model's one score is named ''."""
    positive: list[str]
    negative: list[str]
    ignore: list[str]

    @property
    def multiclass(self) -> bool:
        return "" not in self.scores

    @property
    def groups(self) -> dict[str, list[str]]:
        """The labels of each class."""
        each = {label: [label] for label in self.scores}
        return each if self.multiclass else {"positive": self.positive, "negative": self.negative}

    @property
    def settings(self) -> dict[str, list[str]]:
        """Labels such as 1 and 0 are understood without being listed."""
        sides = {POSITIVE: self.positive, NEGATIVE: self.negative}
        usual = all(usual_class(label) == kind for kind, labels in sides.items() for label in labels)
        lists = {} if usual else {"positive": self.positive, "negative": self.negative}
        return {name: labels for name, labels in (lists | {"ignore": self.ignore}).items() if labels}


def find_classes(label: Values, output: Output, score: Values | None, positive: Sequence[str]) -> Classes:
    """`score` and `positive` are the user's choices."""
    if label.distinct_count > MAX_CLASSES and not 0 < len(label.categories) <= MAX_CLASSES:
        raise UnsuitableError(f"{label.name} has over {MAX_CLASSES} values, too many for the label of a classifier")
    labels = label.classes
    if len(output.columns) > 2 and not positive:
        scores = _columns_by_name(label, output) or _columns_by_evidence(label, output)
        if not scores:
            raise UnsuitableError(
                f"the names {listed(output.columns)} do not say which of {listed(labels)} each "
                "is for: map them under columns.score by hand, or watch one class with --score and --positive"
            )
        return Classes(scores, [], [], _others(label, [*scores]))
    high, low = _given_sides(label, positive) if positive else _sides(label, output, score)
    return Classes({"": score or _positive_column(label, output, high)}, high, low, _others(label, high + low))


def _positive_column(label: Values, output: Output, positive: Sequence[str]) -> Values:
    if len(output.columns) == 1:
        return output.columns[0]
    if len(output.columns) > 2 and len(positive) > 1:
        raise UnsuitableError("several positive classes need the sum of their scores: add them up in a view")
    first = next(iter(positive), "1")
    sides, by_side = [*map(side_of, output.class_names)], None
    # Of `p_0` and `p_1`, or `p_stay` and `p_churn`, the second.
    if usual_class(first) == POSITIVE and len(set(sides)) == len(sides) == 2 and "2" not in output.class_names:
        by_side = output.columns[sides.index(max(sides))]
    if found := _columns_by_name(label, output).get(first) or by_side or _columns_by_evidence(label, output).get(first):
        return found
    raise DoubtError("it is unclear which score is the positive class's", "score", output.columns)


def _given_sides(label: Values, positive: Sequence[str]) -> tuple[list[str], list[str]]:
    spellings = {normal_label(each): each for each in label.categories}
    if (unknown := [each for each in positive if normal_label(each) not in spellings]) and len(spellings) > 1:
        raise DoubtError(f"{label.name} has no value {unknown[0]}", "positive", label.classes)
    high = [spellings.get(normal_label(each), each) for each in positive]
    low = [each for each in label.classes if each not in high]
    usual = [each for each in low if usual_class(each) == NEGATIVE]
    is_binary = are_usual(high) and usual and _are_rare(label, [each for each in low if each not in usual])
    return high, usual if is_binary else low


def sides_by_words(label: Values, positive: Sequence[str] = ()) -> tuple[list[str], list[str]]:
    """The positive and the negative labels. Of two that say nothing, the rarer is positive."""
    if positive:
        return _given_sides(label, positive)
    labels = label.classes
    if "0" in map(normal_label, labels):  # beside 0, -1 is the usual mark of a row without a label
        labels = [each for each in labels if normal_label(each) != "-1"]
    high, low = ([each for each in labels if side_of(each) == side] for side in (1, -1))
    rest = [each for each in labels if each not in high + low]
    if len(labels) == 2 and not (high and low):
        by_words = rest and (high or low) and not are_usual(high + low)
        return (high or rest, low or rest) if by_words else (labels[1:], labels[:1])
    if rest and not (high and low and _are_rare(label, rest)):
        raise DoubtError(f"it is unclear which values of {label.name} a high score means", "positive", labels)
    return high, low


def _sides(label: Values, output: Output, score: Values | None) -> tuple[list[str], list[str]]:
    labels, chosen = label.classes, score or (output.columns[0] if len(output.columns) == 1 else None)
    if chosen and (scored := [each for each in labels if output.column_of(each) is chosen]):
        return _given_sides(label, scored)
    high, low = sides_by_words(label)
    # Words and rarity only suggest a side. Turning it round unasked would hide a model that is upside down.
    lean = evidence.lean(chosen.numbers, label.among(high), label.among(low)) if chosen else 0
    of_low = chosen and (
        naming.words(chosen.name)[-1:] == [*map(normal_label, low)] or naming.polarity(chosen.name) < 0
    )
    if lean < -evidence.BEYOND_CHANCE and (of_low or not are_usual(high + low)):
        cause = f"high scores in {output.name} go with {listed(low)}, so which class they stand for is unclear"
        raise DoubtError(cause, "positive", low + high)
    return high, low


def _columns_by_name(label: Values, output: Output) -> dict[str, Values]:
    """Empty unless every common label has its own. A class that the sample lacks takes its column's name."""
    found = {values: each for each in label.classes if (values := output.column_of(each))}
    if not _are_rare(label, [each for each in label.classes if each not in found.values()]):
        return {}
    return {found.get(each, own): each for each, own in zip(output.columns, output.class_names, strict=True)}


def _columns_by_evidence(label: Values, output: Output) -> dict[str, Values]:
    """For columns that are only numbered. Empty unless each class has one of its own that clearly predicts it."""
    labels, found = label.classes, {}
    for each in labels:
        sides = label.among([each]), label.among([other for other in labels if other != each])
        leans = {values: evidence.lean(values.numbers, *sides) for values in output.columns}
        if leans[best := max(leans, key=leans.__getitem__)] > evidence.BEYOND_CHANCE:
            found[each] = best
    return found if len(set(found.values())) == len(labels) == len(output.columns) else {}


def side_of(label: str) -> int:
    """1 if it sounds positive, -1 if negative, or 0."""
    return {POSITIVE: 1, NEGATIVE: -1, None: naming.polarity(label)}[usual_class(label)]


def _are_rare(label: Values, labels: Sequence[str]) -> bool:
    return sum(label.categories[each] for each in labels) <= _RARE_SHARE * sum(label.categories.values())


def _others(label: Values, known: Sequence[str]) -> list[str]:
    return [each for each in label.categories if each not in known and len(each) <= MAX_TEXT][:MAX_CLASSES]

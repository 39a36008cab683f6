"""Finds the model's output: one column, or one for each class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from monitor.inspection.reading import evidence, naming
from monitor.inspection.reading.choice import DoubtError, UnsuitableError, unbeaten
from monitor.inspection.sample import Values
from monitor.settings.columns import MAX_CLASSES

_NUMERIC_SHARE = 0.8


@dataclass(frozen=True)
class Output:
    columns: tuple[Values, ...]

    @property
    def name(self) -> str:
        """One that `--score` takes. Of two classes' columns, it is the positive one's as far as names tell."""
        return max(reversed(self.columns), key=lambda values: naming.polarity(values.name)).name

    @property
    def class_names(self) -> list[str]:
        """The words in which each column's name differs from the others'."""
        names = [naming.words(values.name) for values in self.columns]
        head = _shared_start(names)
        tail = _shared_start([name[head:][::-1] for name in names])
        return [" ".join(name[head : len(name) - tail]) for name in names]

    def column_of(self, label: str) -> Values | None:
        """The column that is named after a label. A number in a lone score's name is no class."""
        wanted = naming.words(label)
        for values, own in zip(self.columns, self.class_names, strict=True):
            whole = naming.words(values.name)
            spellings = [whole, own.split(), [word for word in whole if word not in naming.OUTPUT]]
            if wanted and wanted in spellings and (len(self.columns) > 1 or not label[-1].isdigit()):
                return values
        return None


def is_numeric(values: Values) -> bool:
    return bool(np.isfinite(values.numbers).sum() >= _NUMERIC_SHARE * values.present.sum())


def is_named_as_score(name: str) -> bool:
    """`prob_true` is a class's score, where `actual_score` is the truth."""
    of_truth = naming.says(name, naming.TRUTH - {"true"}) or naming.words(name)[:1] == ["true"]
    return naming.says(name, naming.OUTPUT) and not naming.says(name, naming.NO_SCORE) and not of_truth


def output_with(chosen: Values, columns: Sequence[Values]) -> Output:
    """The column, with those of the other classes if it has such fellows."""
    if not is_numeric(chosen):
        raise DoubtError(f"{chosen.name} does not hold numbers", "score", (each.name for each in _numbers(columns)))
    return next((each for each in _class_sets(columns) if chosen in each.columns), Output((chosen,)))


def find_output(table: str, columns: Sequence[Values]) -> Output:
    """The AUC plays no part, since a feature or a leak may well beat the model."""
    numbers, sets = _numbers(columns), list(_class_sets(columns))
    alone = [values for values in numbers if not any(values in each.columns for each in sets)]
    outcomes = [values for values in columns if naming.says(values.name, naming.OUTCOME) and values.categories]
    spoken_of = [table, *(text for each in outcomes if not is_numeric(each) for text in each.categories)]
    spoken_of += [values.name for values in outcomes if not naming.says(values.name, naming.OUTPUT)]
    topic = naming.OUTPUT | {"y", "positive", "pos", "result"} | {*naming.words(" ".join(spoken_of))}

    signs: dict[Output, tuple[bool, bool, bool]] = {}
    for each in sets:
        shared = set.intersection(*(naming.subject(values.name, topic) for values in each.columns))
        signs[each] = True, not shared, True
    for values in filter(lambda values: is_named_as_score(values.name), alone):
        on_topic = not naming.subject(values.name, topic)
        strong = on_topic or naming.says(values.name, naming.SCORE)
        signs[Output((values,))] = strong, on_topic, _is_probability(values)
    if not signs:
        # A predicted class is a coarse score, and stands only under a score's own name.
        coarse = (each for each in columns if is_numeric(each) and naming.says_only(each.name, naming.SCORE | {"y"}))
        signs = {Output((each,)): (True, True, False) for each in coarse if naming.says(each.name, naming.SCORE)}
    if not signs:
        if not (numbers := [each for each in numbers if not naming.says(each.name, naming.ID)]):
            raise UnsuitableError(
                f"{table} has no column of numbers that could be a score: if a row holds a batch of predictions or an "
                "encoded response, unpack it in a view"
            )
        raise DoubtError(f"no column of {table} is named like a score", "score", (each.name for each in numbers))
    if not any(on_topic for _, on_topic, _ in signs.values()):
        # `credit_score` may be a feature, and the model's output under a name that says nothing.
        signs = {Output((each,)): (False, False, True) for each in alone if _is_probability(each)} | signs
    left = unbeaten(dict(sorted(signs.items(), key=lambda item: (not item[1][2], -len(item[0].columns)))), rank_alike)
    if len(left) > 1:
        raise DoubtError(f"several columns of {table} could be the score", "score", (each.name for each in left))
    return left[0]


def rank_alike(one: Output, other: Output) -> bool:
    """Whether the first only repeats the second: as a logit, a percentage, one class's share or the largest."""
    if len(one.columns) > 1:
        return False
    shares = np.array([values.numbers for values in other.columns])
    known = np.isfinite(own := one.columns[0].numbers) & np.isfinite(shares).all(axis=0)
    views = [*shares, shares.max(axis=0)]
    return bool(known.any()) and any(
        (np.diff(own[known][np.lexsort([own[known], view[known]])]) >= 0).all() for view in views
    )


def _shared_start(names: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))


def _numbers(columns: Sequence[Values]) -> list[Values]:
    return [
        each
        for each in columns
        if is_numeric(each) and (each.fractional or each.distinct_count > 2) and not _spells_a_class(each, columns)
    ]


def _spells_a_class(values: Values, columns: Sequence[Values]) -> bool:
    """As a predicted class among three does, or a copy of the truth."""
    few_rows_each = values.present.sum() < 2 * values.distinct_count
    if not values.categories or few_rows_each or naming.says_only(values.name, naming.SCORE | {"y"}):
        return False
    return any(
        naming.says(other.name, naming.LABEL)
        and (set(values.categories) <= set(other.categories) or evidence.mirrors(values, other))
        for other in columns
        if other.categories and other is not values
    )


def _is_probability(values: Values) -> bool:
    return values.fractional and evidence.full_scale(values) == 1


def _class_sets(columns: Sequence[Values]) -> Iterator[Output]:
    """Columns that are named after a column's values, or are named as scores and sum to one."""
    numbers, label_lists = _numbers(columns), _label_lists(columns)
    shares = [each for each in numbers if evidence.full_scale(each)]
    taken: set[Values] = set()
    for start in range(len(shares)):
        sums = shares[start].numbers
        for end in range(start + 1, min(len(shares), start + MAX_CLASSES)):
            sums, run = sums + shares[end].numbers, Output(tuple(shares[start : end + 1]))
            if taken.isdisjoint(run.columns) and evidence.is_whole(sums, len(run.columns)):
                named = all(is_named_as_score(values.name) or "response" in values.name for values in run.columns)
                if named or any(all(map(run.column_of, each)) for each in label_lists):
                    taken.update(run.columns)
                    yield run
                break
    # Scores of one class against the rest need not sum to one.
    of_class = {
        tuple(word for word in naming.words(each.name) if word not in naming.OUTPUT): each
        for each in numbers
        if is_named_as_score(each.name)
    }
    for labels in label_lists:
        found = {each for label in labels if (each := of_class.get(tuple(naming.words(label))))}
        if len(found) == len(labels) > 2 and taken.isdisjoint(found):
            taken.update(found)
            yield Output(tuple(each for each in columns if each in found))


def _label_lists(columns: Sequence[Values]) -> list[list[str]]:
    lists = (evidence.decided(values) for values in columns if not values.fractional)
    return [labels for labels in lists if 1 < len(labels) <= MAX_CLASSES]

"""Finds the model's output: one column, or one for each class."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

import numpy as np

from monitor.inspection.mapping import evidence, naming
from monitor.inspection.mapping.choice import DoubtError, UnsuitableError, the_one, unbeaten
from monitor.inspection.sample import Values
from monitor.settings.columns import MAX_CLASSES

SOFTMAX = "softmax"
"""As `--score`, that of the columns named as logits."""

_NUMERIC_SHARE = 0.8


class Output(NamedTuple):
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

    def is_for(self, label: Values) -> bool:
        """Whether each of its values has a column that is named after it."""
        return len(labels := label.classes) > 1 and all(map(self.column_of, labels))


def is_numeric(values: Values) -> bool:
    return bool(np.isfinite(values.numbers).sum() >= _NUMERIC_SHARE * values.present.sum())


def is_named_as_score(name: str) -> bool:
    """`prob_true` is a class's score, where `actual_score` is the truth."""
    of_truth = naming.says(name, naming.TRUTH - {"true"}) or naming.words(name)[:1] == ["true"]
    return naming.says(name, naming.OUTPUT) and not naming.says(name, naming.NO_SCORE) and not of_truth


def are_logits(output: Output) -> bool:
    return len(output.columns) > 1 and all(naming.names_logit(each.name) for each in output.columns)


def output_with(chosen: Values, columns: Sequence[Values]) -> Output:
    """The column, with those of the other classes if it has such fellows."""
    if not is_numeric(chosen):
        raise DoubtError(f"{chosen.name} does not hold numbers", "score", _numbers(columns))
    return next((each for each in class_sets(columns) if chosen in each.columns), Output((chosen,)))


def find_output(table: str, columns: Sequence[Values]) -> Output:
    """The AUC plays no part, since a feature or a leak may well beat the model."""
    numbers, sets = _numbers(columns), list(class_sets(columns))
    alone = [each for each in numbers if is_named_as_score(each.name) and all(each not in of.columns for of in sets)]
    # Text such as 12.5% is no score, but still says where the score is.
    alone += [
        each
        for each in columns
        if naming.says_only(each.name, naming.SCORE) and not (each.categories or is_numeric(each))
    ]
    flags = [each for each in columns if len(each.classes) == 2 and not naming.says(each.name, naming.OUTPUT)]
    outcomes = [values for values in columns if naming.says(values.name, naming.OUTCOME) and values.categories]
    spoken_of = [table, *(text for each in outcomes if not is_numeric(each) for text in each.categories)]
    spoken_of += [values.name for values in outcomes if not naming.says(values.name, naming.OUTPUT)]
    spoken_of += [each.name for each in alone if any(naming.akin(each.name, flag.name) for flag in flags)]
    topic = naming.OUTPUT | {"y", "positive", "pos", "result"} | {*naming.words(" ".join(spoken_of))}

    signs: dict[Output, tuple[bool, bool, bool]] = {}
    for each in sets:
        shared = set.intersection(*(naming.subject(values.name, topic) for values in each.columns))
        signs[each] = True, not shared, True
    for values in sorted(alone, key=is_probability, reverse=True):
        on_topic = not naming.subject(values.name, topic)
        signs[Output((values,))] = on_topic or naming.says(values.name, naming.SCORE), on_topic, is_probability(values)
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
        raise DoubtError(f"no column of {table} is named like a score", "score", numbers)
    left, cause = unbeaten(signs, rank_alike), f"several columns of {table} could be the score"
    if sum(naming.names_logit(each.name) for each in left) > 1:
        cause += ", and if the logits are those of one model's classes, it is their softmax"
        raise DoubtError(cause, "score", [SOFTMAX, *left])
    found = the_one(left, cause, "score")
    return found if is_numeric(found.columns[0]) else output_with(found.columns[0], columns)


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
    graded = (each for each in columns if is_numeric(each) and (each.fractional or each.distinct_count > 2))
    return [each for each in graded if not _spells_a_class(each, columns)]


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


def is_probability(values: Values) -> bool:
    return values.fractional and evidence.full_scale(values.numbers) == 1


def class_sets(columns: Sequence[Values]) -> Iterator[Output]:
    """Columns that sum to one and are named as scores or after a column's values, or that are named as both."""
    numbers, taken = _numbers(columns), set[Values]()
    named = [
        each
        for each in numbers
        if is_named_as_score(each.name) or "response" in each.name or naming.names_logit(each.name)
    ]
    labels = [each for each in columns if not each.fractional and 1 < len(each.classes) <= MAX_CLASSES]
    found = [*_summing_to_one(named), *(run for run in _summing_to_one(numbers) if any(map(run.is_for, labels)))]
    # Scores of one class against the rest need not sum to one.
    of_class = {tuple(word for word in naming.words(each.name) if word not in naming.OUTPUT): each for each in named}
    for classes in (each.classes for each in labels):
        own = {of_class.get(tuple(naming.words(each))) for each in classes} - {None}
        if len(own) == len(classes) > 2:
            found.append(Output(tuple(each for each in named if each in own)))
    for each in found:
        if taken.isdisjoint(each.columns):
            taken.update(each.columns)
            yield each


def _summing_to_one(columns: Sequence[Values]) -> Iterator[Output]:
    """Of those that stand side by side."""
    shares = [each for each in columns if evidence.full_scale(each.numbers)]
    for start in range(len(shares)):
        sums = accumulate(each.numbers for each in shares[start : start + MAX_CLASSES])
        whole = {n: each for n, each in enumerate(sums, 1) if n > 1 and evidence.is_whole(each, n)}
        # Of many classes, all but one may sum to one as nearly as rounding would leave them.
        if count := min(whole, key=lambda n: evidence.miss_of_whole(whole[n]), default=0):
            yield Output(tuple(shares[start : start + count]))

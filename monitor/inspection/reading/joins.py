"""Finds the table that holds the labels of predictions which have none of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitor.arrays import Ints, Mask
from monitor.inspection.reading import evidence, naming, timing
from monitor.inspection.reading.choice import DoubtError, unbeaten
from monitor.inspection.reading.identity import could_be_id
from monitor.inspection.reading.labels import (
    is_own_cut,
    is_plainly_named,
    is_predicted,
    likeliest_labels,
    possible_labels,
)
from monitor.inspection.reading.layouts import find_deletion
from monitor.inspection.reading.scores import Output, is_named_as_score
from monitor.inspection.reading.tables import Table, sample_table
from monitor.inspection.sample import Values
from monitor.source.relation import Relation
from monitor.sync.merging import SCRAMBLE

_MAX_TRIED = 8


@dataclass(frozen=True, eq=False)
class Join:
    own_id: Values
    """Of the predictions."""
    table: Table
    id: Values
    label: Values | None
    """None where having a row means positive."""
    for_each: Values | None = None
    """Of the predictions."""

    @property
    def member(self) -> Values | None:
        """The labels' own column of that name. With it, each model of a fleet has labels of its own."""
        return self.table.find(self.for_each.name) if self.for_each else None

    @property
    def name(self) -> str:
        """As `--label` takes it."""
        return f"{self.table.name}.{self.label.name}" if self.label else self.table.name

    @cached_property
    def labeled_at(self) -> Values | None:
        times = [values for values in self.table.columns if values is not self.id and timing.holds_times(values)]
        naming_it = (naming.OF_LABELING, naming.OF_CHANGING, {"created"})
        return next(
            (each for said in naming_it for each in times if naming.says(each.name, said)), next(iter(times), None)
        )

    @cached_property
    def matches(self) -> tuple[Mask, Ints]:
        """Which predictions have a row in the sample, and the last such row of each."""
        ours, theirs = self.own_id.keys, self.id.keys
        if self.for_each and self.member:
            ours, theirs = ours * SCRAMBLE + self.for_each.keys, theirs * SCRAMBLE + self.member.keys
        order = theirs.argsort(kind="stable")
        found = np.isin(ours, theirs[self.id.present]) & self.own_id.present
        return found, order[theirs.searchsorted(ours[found], "right", order) - 1]

    def rows_with(self, labels: Sequence[str]) -> Mask:
        """Which predictions have one of these labels, or have a row at all where that means positive."""
        found, places = self.matches
        rows = found.copy()
        if self.label:
            rows[found] = self.label.among(labels)[places]
        return rows

    def rows_by_class(self) -> list[Mask]:
        if self.label is None:
            return [self.matches[0], ~self.matches[0]]
        return [self.rows_with([each]) for each in evidence.decided(self.label)]

    def carried(self, output: Output) -> Output:
        """The scores, by row of the label table."""
        found, places = self.matches
        return Output(tuple(each.moved(found, places, self.table.rows) for each in output.columns))

    def is_predicted(self, output: Output) -> bool:
        if self.label:
            return is_predicted(self.label, self.carried(output))
        found = self.matches[0]
        return abs(evidence.lean(output.columns[-1].numbers, found, ~found)) > evidence.BEYOND_CHANCE


def find_join(
    table: Table,
    ids: Sequence[Values],
    output: Output,
    others: Sequence[Relation],
    wanted: str | None,
    for_each: Values | None,
) -> Join | None:
    """`ids` are the columns that could be the id, and `wanted` is the user's `--label`."""
    signs: dict[Join, tuple[object, ...]] = {}
    for relation in _candidates(table, others, wanted):
        labels = sample_table(table.database, relation)
        if deletion := find_deletion(labels):
            labels = labels.sampled(condition=deletion.kept_sql)
        for join in _joins(ids, output, labels, wanted, for_each):
            if _is_borne_out(table, join, output, asked=bool(wanted)):
                named = naming.says(labels.name, naming.LABELS_TABLE)
                signs[join] = join.matches[0].any(), join.is_predicted(output), _is_tied(table, join), named
    left = unbeaten(signs, lambda one, other: one.name == other.name and _pair_alike(one, other))
    if len({join.name for join in left}) > 1:
        raise DoubtError(
            f"several tables or columns could hold the labels of {table.name}", "label", (j.name for j in left)
        )
    if len({join.own_id for join in left}) > 1:
        raise DoubtError(f"the labels in {left[0].table.name} match several ids", "id", (j.own_id.name for j in left))
    return left[0] if left else None


def has_own_scores(relation: Relation) -> bool:
    """Such a table is another model's, unless it is named as labels and the score only a reviewer's confidence."""
    telling = naming.PREDICTED if naming.says("_".join(relation.table[-1:]), naming.LABELS_TABLE) else naming.OUTPUT
    return any(naming.says(each.name, telling) and is_named_as_score(each.name) for each in relation.columns)


def _candidates(table: Table, others: Sequence[Relation], wanted: str | None) -> list[Relation]:
    def signs(relation: Relation) -> tuple[bool, ...]:
        names = [relation.table[-1], *(column.name for column in relation.columns)]
        asked = bool(wanted) and any(naming.says(wanted or "", {*naming.words(name)}) for name in names)
        return (
            asked,
            naming.says(names[0], naming.LABELS_TABLE),
            any(naming.says(name, naming.OUTCOME) for name in names),
        )

    own = [each for each in others if each.table != table.base.table and (wanted or not has_own_scores(each))]
    return sorted((each for each in own if any(signs(each)) and each.columns), key=signs, reverse=True)[:_MAX_TRIED]


def _joins(
    ids: Sequence[Values], output: Output, labels: Table, wanted: str | None, for_each: Values | None
) -> Iterator[Join]:
    keys = (each for each in labels.columns if could_be_id(each) or each.name in {own.name for own in ids})
    for key in (each for each in keys if not timing.holds_times(each)):
        free = [each for each in labels.columns if each is not key and not timing.holds_times(each)]
        for own_id in ids:
            bare = Join(own_id, labels, key, None, for_each)
            carried = bare.carried(output)
            if wanted and wanted.casefold() != labels.name.casefold():
                found = [*filter(None, [labels.find(wanted.removeprefix(f"{labels.name}."))])]
            else:
                possible = possible_labels([each for each in free if each is not bare.member], carried)
                found = likeliest_labels(possible, carried)
                if not naming.says(labels.name, naming.LABELS_TABLE):
                    found = [each for each in found if naming.says(each.name, naming.OUTCOME)]
                elif not found and not naming.says(labels.name, naming.LABEL | {"outcomes", "feedback"}):
                    yield bare
                elif not found:
                    found = [each for each in possible if not is_own_cut(each, carried)]
            yield from (replace(bare, label=label) for label in found)


def _is_borne_out(table: Table, join: Join, output: Output, *, asked: bool) -> bool:
    """The score predicts the labels, or else they are named as labels and are tied to these predictions."""
    labels = join.table
    if join.is_predicted(output):
        return True
    if not join.matches[0].any() and table.whole and labels.whole and labels.rows:
        return False
    named = naming.says(labels.name, naming.LABELS_TABLE)
    for_it = named and not naming.subject(labels.name_parts[-1], naming.LABELS_TABLE | _topic(table, output))
    if (asked or for_it) and naming.words(join.id.name) == naming.words(join.own_id.name):
        return True
    return (asked or named or bool(join.label and is_plainly_named(join.label))) and _is_tied(table, join)


def _is_tied(table: Table, join: Join) -> bool:
    """The counters of any two tables overlap, where texts such as UUIDs do not by chance."""
    return _is_linked(table, join) or bool(join.matches[0].any() and not np.isfinite(join.id.numbers).any())


def _is_linked(table: Table, join: Join) -> bool:
    """Whether the key is named after the predictions' table, or as their id is if that says more than `id`."""
    theirs, ours = (naming.subject(each.name, naming.ID) for each in (join.id, join.own_id))
    return bool(theirs) and (theirs == ours or (not ours and theirs <= naming.id_subjects(table.name)))


def _topic(table: Table, output: Output) -> set[str]:
    return {*naming.words(table.name), *naming.id_subjects(table.name), *naming.words(output.name)}


def _pair_alike(one: Join, other: Join) -> bool:
    return all(np.array_equal(ours, theirs) for ours, theirs in zip(one.matches, other.matches, strict=True))

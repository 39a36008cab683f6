"""Finds the table that holds the labels of predictions which have none of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from monitor.arrays import Ints
from monitor.inspection.mapping import labels, naming
from monitor.inspection.mapping.changes import Log, present_state, rival_labels
from monitor.inspection.mapping.choice import ColumnOptions, DoubtError, the_one, unbeaten
from monitor.inspection.mapping.deletions import without_marked
from monitor.inspection.mapping.identity import could_be_id
from monitor.inspection.mapping.scores import Output, is_named_as_score
from monitor.inspection.mapping.tables import Table, sample_table
from monitor.inspection.sample import Values, combined_keys
from monitor.source.decoding.cells import Cells
from monitor.source.relation import Kind, Relation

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
    def places(self) -> Ints:
        """Each prediction's last row among the sampled labels, or -1."""
        pairs = [(self.own_id, self.id), *([(self.for_each, self.member)] if self.for_each and self.member else [])]
        ours, theirs = map(combined_keys, zip(*pairs, strict=True))
        order = theirs.argsort(kind="stable")
        found = np.isin(ours, theirs[self.id.present]) & self.own_id.present
        return np.append(order, -1)[np.where(found, theirs.searchsorted(ours, "right", order) - 1, -1)]

    @cached_property
    def truth(self) -> Values:
        """The label of each prediction."""
        if self.label:
            return self.label.at(self.places)
        return Values(self.id.column, [Cells.of_array((self.places >= 0) * 1, Kind.INTEGER)])

    @property
    def labeled_at(self) -> Values | None:
        """Of each prediction."""
        times = [each.at(self.places) for each in self.table.times if each is not self.id]
        naming_it = (naming.OF_LABELING, naming.OF_CHANGING, {"created"})
        return max(times, key=lambda each: [naming.says(each.name, said) for said in naming_it], default=None)

    @property
    def log(self) -> Log:
        return Log.of(self.table, [self.id, self.member], [self.label], [self.labeled_at])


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
    samples = [sample_table(table.database, relation) for relation in _candidates(table, others, wanted)]
    unmarked = {without_marked(sample, ColumnOptions()): sample for sample in samples}
    for other in unmarked:
        named = naming.says(other.name, naming.LABELS_TABLE)
        for join in _joins(ids, output, other, wanted, for_each):
            predicted, matches = labels.is_predicted(join.truth, output), (join.places >= 0).any()
            # Samples of two large tables need not overlap.
            fits = matches or not (table.whole and other.whole and other.rows)
            if predicted or (fits and _is_named_for(table, join, output, asked=bool(wanted))):
                signs[join] = matches, predicted, _is_tied(table, join), named
    left = unbeaten(signs, lambda one, other: one.name == other.name and np.array_equal(one.places, other.places))
    if not left:
        return None
    join = the_one(left, f"several tables or columns could hold the labels of {table.name}", "label")
    the_one([each.own_id for each in left], f"the labels in {join.table.name} match several ids", "id")
    log, _ = present_state(join.log, unmarked[join.table], ColumnOptions())
    if not wanted and (cause := rival_labels(log)):
        raise DoubtError(cause, "label", [join])
    return replace(join, table=log.table, id=log.key[0], label=next(iter(log.label), None))


def has_own_scores(relation: Relation) -> bool:
    """Such a table is another model's, unless it is named as labels and the score only a reviewer's confidence."""
    telling = naming.PREDICTED if naming.says("_".join(relation.table[-1:]), naming.LABELS_TABLE) else naming.OUTPUT
    return any(naming.says(each.name, telling) and is_named_as_score(each.name) for each in relation.columns)


def _candidates(table: Table, others: Sequence[Relation], wanted: str | None) -> list[Relation]:
    def signs(relation: Relation) -> tuple[bool, ...]:
        names = [relation.table[-1], *(column.name for column in relation.columns)]
        asked = bool(wanted) and any(naming.says(wanted or "", {*naming.words(name)}) for name in names)
        has_outcome = any(naming.says(name, naming.OUTCOME) for name in names)
        return asked, naming.says(names[0], naming.LABELS_TABLE), has_outcome

    own = [each for each in others if each.table != table.base.table and (wanted or not has_own_scores(each))]
    return sorted((each for each in own if any(signs(each)) and each.columns), key=signs, reverse=True)[:_MAX_TRIED]


def _joins(
    ids: Sequence[Values], output: Output, other: Table, wanted: str | None, for_each: Values | None
) -> Iterator[Join]:
    columns = other.besides()
    keys = [each for each in columns if could_be_id(each) or each.name in {own.name for own in ids}]
    for key, own_id in product(keys, ids):
        bare = Join(own_id, other, key, None, for_each)
        if wanted and wanted.casefold() != other.name.casefold():
            found = [*filter(None, [other.find(wanted.removeprefix(f"{other.name}."))])]
        else:
            free = [each.at(bare.places) for each in columns if each not in (key, bare.member)]
            found = labels.likeliest_labels(possible := labels.possible_labels(free, output), output)
            if not naming.says(other.name, naming.LABELS_TABLE):
                found = [each for each in found if labels.is_outcome(each, output)]
            elif not found and not naming.says(other.name, naming.LABEL | {"outcomes", "feedback"}):
                yield bare
            elif not found:
                found = [each for each in possible if not labels.is_own_cut(each, output)]
        yield from (replace(bare, label=label) for label in found)


def _is_named_for(table: Table, join: Join, output: Output, *, asked: bool) -> bool:
    """Whether they are named as labels, and are tied to these predictions."""
    topic = naming.LABELS_TABLE | naming.id_subjects(table.name) | {*naming.words(f"{table.name} {output.name}")}
    named = naming.says(join.table.name, naming.LABELS_TABLE)
    for_it = named and not naming.subject(join.table.name_parts[-1], topic)
    if (asked or for_it) and naming.words(join.id.name) == naming.words(join.own_id.name):
        return True
    return (asked or named or labels.is_plainly_named(join.truth)) and _is_tied(table, join)


def _is_tied(table: Table, join: Join) -> bool:
    """By a key that is named after the predictions, or by texts such as UUIDs: any two tables' counters overlap."""
    theirs, ours = (naming.subject(each.name, naming.ID) for each in (join.id, join.own_id))
    by_name = theirs and (theirs == ours or (not ours and theirs <= naming.id_subjects(table.name)))
    return bool(by_name or ((join.places >= 0).any() and not np.isfinite(join.id.numbers).any()))

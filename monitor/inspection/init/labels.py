"""Finds the table that holds the labels of predictions which have none of their own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Ints, Mask
from monitor.inspection.init import naming, timing
from monitor.inspection.init.choice import Choice, best
from monitor.inspection.init.identity import id_names_for
from monitor.inspection.init.outcome import find_label
from monitor.inspection.init.tables import Table, sample_table
from monitor.inspection.sample import Values
from monitor.source.database import Database
from monitor.source.relation import Column, Relation

_MAX_TRIED = 5


@dataclass(frozen=True)
class LabelTable:
    table: Table
    id: Values
    label: Choice[Values] | None
    """None where having a row means positive."""
    labeled_at: Choice[Values] | None

    def rows_for(self, ids: Values) -> tuple[Mask, Ints]:
        """Which predictions have a row in the sample, and that row for each of them."""
        order = self.id.keys.argsort()
        found = np.isin(ids.keys, self.id.keys)
        return found, order[self.id.keys.searchsorted(ids.keys[found], sorter=order)]


def find_label_table(
    database: Database, relations: Sequence[Relation], predictions: Table, ids: Values, scores: Sequence[Values]
) -> LabelTable | None:
    """A table that sounds like labels, and has a column that is named after the predictions' id."""
    own = predictions.relation.table
    id_names = [*id_names_for(own[-1]), naming.words(ids.name)]
    candidates = [relation for relation in relations if relation.table != own and _rating(relation) >= 3]
    links = [(relation, link) for relation in candidates if (link := _link(relation, id_names))]
    for relation, link in sorted(links, key=lambda pair: -_rating(pair[0]))[:_MAX_TRIED]:
        table = sample_table(database, relation)
        if (key := next((values for values in table.columns if values.column == link), None)) is None:
            continue
        times = [values for values in table.columns if values is not key and timing.holds_times(values)]
        label = find_label([values for values in table.columns if values not in (key, *times)], scores)
        if label or naming.rating(relation.table[-1], naming.LABELS_TABLE):
            vocabularies = naming.LABELED_AT, naming.UPDATED_AT, {"created": naming.CERTAIN}
            ratings: dict[Values, float] = {
                values: max(naming.rating(values.name, each) for each in vocabularies) for values in times
            }
            return LabelTable(table, key, label, best(ratings, "when the label was written"))
    return None


def _link(relation: Relation, id_names: list[list[str]]) -> Column | None:
    return next((each for name in id_names for each in relation.columns if naming.words(each.name) == name), None)


def _rating(relation: Relation) -> int:
    """A table with scores of its own is another model's."""
    if any(naming.rating(column.name, naming.SCORE) >= naming.CERTAIN for column in relation.columns):
        return 0
    by_columns = max([0, *(naming.rating(column.name, naming.LABEL) for column in relation.columns)])
    return by_columns + naming.rating(relation.table[-1], naming.LABELS_TABLE)

"""Finds predictions that take a row for each class, and the query that makes one row of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.inspection.mapping import evidence, identity, naming
from monitor.inspection.mapping.labels import is_plainly_named
from monitor.inspection.mapping.scores import is_named_as_score
from monitor.inspection.mapping.tables import Table, sample_table
from monitor.inspection.sample import Values, combined_keys, count_distinct
from monitor.settings import sources
from monitor.source.catalog import describe

_LEAST_PREDICTIONS = 10
"""Fewer may have one row of each label by chance."""


class ClassRows(NamedTuple):
    key: list[Values]
    classes: Values
    score: Values


def find_class_rows(table: Table, score: Values | None) -> ClassRows | None:
    """Rows that share an id, differ in a class, and have scores that sum to one or a column that is named so."""
    scores = [score] if score else [each for each in table.columns if is_named_as_score(each.name) and each.fractional]
    times = [each for each in table.times if naming.says(each.name, naming.TIME)][:2]
    ids = [each for each in table.besides() if identity.could_be_id(each)]
    kinds = [
        each
        for each in table.besides()
        if not (each.fractional or naming.says(each.name, {"rank"}) or naming.names_version(each.name))
    ]
    truths = [*filter(is_plainly_named, kinds)]
    for key in [[each] for each in ids] + [[each, time] for each in ids for time in times] + [[each] for each in times]:
        if not (1 < (groups := count_distinct(key)) <= table.rows / 1.9 and (parting := identity.parting(kinds, key))):
            continue
        # Rows that each have a truth of their own are the predictions of several models.
        if any(each not in parting and count_distinct([*key, each]) > groups for each in truths):
            continue
        named = [each for each in parting if naming.says(each.name, {"label", "class", "category"})]
        is_named = named and groups >= _LEAST_PREDICTIONS
        which = np.unique(combined_keys(key), return_inverse=True)[1]
        for values in scores:
            sums, differ = np.bincount(which, values.numbers), count_distinct([*key, values]) > 1.5 * groups
            if differ and (is_named or evidence.is_whole(sums.astype(float), len(parting[0].categories))):
                return ClassRows(key, (named or parting)[0], values)
    return None


def with_class_columns(table: Table, found: ClassRows) -> Table:
    """One row for each prediction. Whatever differs between its rows is left out."""
    groups = count_distinct(found.key)
    shared = [
        each for each in table.columns if count_distinct([*found.key, each]) == groups and each is not found.score
    ]
    kind = "logit" if naming.names_logit(found.score.name) else "score"
    scores = [
        f"max(CASE WHEN {table.among_sql(found.classes, [label])} THEN {table.sql(found.score)} END) "
        f"AS {table.quote(f'{kind}_{label}')}"
        for label in sorted(found.classes.categories)
    ]
    kept = [
        f"{table.sql(each)} AS {each.column.sql}" if each.name in table.added else each.column.sql for each in shared
    ]
    rows = replace(table.base, where=table.settings(()).get("where")).select([*kept, *scores]).replace("\n)", ")")
    query = f"{rows} GROUP BY {', '.join(map(table.sql, shared))}"
    return sample_table(
        table.database, describe(table.database, sources.Relation(query=query)), table.name_parts, query
    )

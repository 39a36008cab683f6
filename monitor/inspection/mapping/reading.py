"""How a table is read, and the settings that say so."""

from typing import Any, NamedTuple

from monitor.inspection.mapping.changes import Log
from monitor.inspection.mapping.classes import Classes
from monitor.inspection.mapping.identity import Marks
from monitor.inspection.mapping.joins import Join
from monitor.inspection.mapping.scores import Output
from monitor.inspection.mapping.tables import Table
from monitor.inspection.sample import Values
from monitor.source.files.sql import quoted


class Reading(NamedTuple):
    table: Table
    classes: Classes
    label: Values
    """Of each prediction, like `labeled_at`, even where a `join` brings them from another table."""
    join: Join | None
    ids: list[Values]
    predicted_at: Values | None
    labeled_at: Values | None
    updated_at: Values | None
    version: Values | None
    for_each: Values | None
    segments: list[Values]
    reasons: tuple[str, ...] = ()
    """Why the source has a query or a condition."""
    awaits_positives: bool = False
    """Whether a row is negative until a positive label comes."""

    @property
    def groups(self) -> list[Values]:
        """The columns across which an id may recur."""
        return [*filter(None, [self.for_each, self.version])]

    @property
    def output(self) -> Output:
        return Output(tuple(self.classes.scores.values()))

    @property
    def marks(self) -> Marks:
        return Marks(self.table.name, self.output.columns[0], self.predicted_at, self.groups)

    @property
    def log(self) -> Log:
        key = [*self.ids, *(each for each in self.groups if self.ids and each.present.all())]
        label, labeled_at = (None, None) if self.join else (self.label, self.labeled_at)
        return Log.of(self.table, key, [label], [self.predicted_at, labeled_at, self.updated_at], self.output.columns)

    def settings(self) -> dict[str, Any]:
        """A model's part of a config. `source` lacks its URL, and its table too if the relation was none."""
        scores = {label: _name(values) for label, values in self.classes.scores.items()}
        ids = [_name(values) for values in self.ids]
        columns: dict[str, Any] = {"id": ids[0] if len(ids) == 1 else ids or None, "score": scores.get("", scores)}
        truth = {"label": self.label, "labeled_at": self.labeled_at}
        own = ({} if self.join else truth) | {"predicted_at": self.predicted_at}
        own |= {role: each for role in ("updated_at", "version") if (each := getattr(self, role))}
        columns |= {role: _name(each) for role, each in own.items()}
        used = [*self.ids, *self.classes.scores.values(), *self.groups, *self.segments, *filter(None, own.values())]
        model = {"source": self.table.settings([each.name for each in used]), "columns": columns}
        if join := self.join:
            own = {"id": join.id} | truth | {"label": join.label}
            source = join.table.settings([each.name for each in (*own.values(), join.member) if each])
            theirs: dict[str, Any] = {role: _name(each) for role, each in own.items()}
            if join.member:
                columns["id"], theirs["id"] = [*ids, _name(self.for_each)], [theirs["id"], _name(join.member)]
            model["label_source"] = {**source, "columns": theirs}
        optional = {
            "for_each": _name(self.for_each),
            "classes": self.classes.settings,
            "segments": [_name(values) for values in self.segments],
        }
        return model | {key: value for key, value in optional.items() if value}


def _name(values: Values | None) -> str | None:
    """Unless in SQL's quotes, a name would be trimmed."""
    if values is None:
        return None
    return values.name if values.name == values.name.strip() else quoted(values.name)

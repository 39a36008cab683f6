"""Reads the labels, versions and segment values that the engine grouped by, just as rows mode reads them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.aggregate.sql.tables import Tables
from monitor.records.batch import Batch
from monitor.records.fields import Reading
from monitor.records.layout import NO_LABEL, ROW_PRESENT, Layout
from monitor.source.decoding.cells import Cells
from monitor.source.decoding.decoder import Decoder, Roles
from monitor.source.relation import Column, Kind
from monitor.source.session import Row

# Names that no column can have.
_LABEL, _LABELED_AT, _STAND_IN = "\0label", "\0labeled_at", "\0stand-in"


def key_columns(tables: Tables) -> dict[str, Column]:
    """The label first, then whether its time is a stand-in, any fields that are names, and segments."""
    table = tables.predictions
    names = [*table.roles.read_as(Reading.NAME).values(), *table.roles.segments]
    label = {_LABEL: tables.label} | ({_LABELED_AT: tables.stand_in} if tables.stand_in else {})
    return label | {name: tables.as_key(table.column(name)) for name in names}


def read_keys(tables: Tables, layout: Layout, rows: Sequence[Row]) -> Batch:
    """A record for each row of `key_columns`, in which no other field means anything."""
    page = {
        name: Cells.of_objects([row[index] for row in rows], column.kind)
        for index, (name, column) in enumerate(key_columns(tables).items())
    }
    # The decoder needs an id and a time.
    page[_STAND_IN] = Cells.of_array(np.arange(len(rows)), Kind.INTEGER)
    own = tables.predictions.roles
    roles = Roles(
        (_STAND_IN,),
        label=_LABEL,
        labeled_at=_LABELED_AT if tables.stand_in else None,
        predicted_at=_STAND_IN,
        fields=own.read_as(Reading.NAME),
        segments=own.segments,
        never_defaults=own.never_defaults,
    )
    batch, _ = Decoder(roles, layout, tables.predicted_at.zone).decode(page)
    if tables.labels and not tables.labels.roles.label:
        batch.records["label"] = [NO_LABEL if label is None else ROW_PRESENT for label, *_ in rows]
        return replace(batch, examples={})
    return replace(batch, examples={reason: seen for reason, seen in batch.examples.items() if reason == "label"})


def label_codes(tables: Tables, layout: Layout, labels: Sequence[Any]) -> NDArray[np.uint8]:
    blanks = [None] * (len(key_columns(tables)) - 1)
    codes: NDArray[np.uint8] = read_keys(tables, layout, [(label, *blanks) for label in labels]).records["label"]
    return codes

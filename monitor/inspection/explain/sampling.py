"""A bounded sample of a source's rows with all their columns, in which a rare class is kept whole."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import compress
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Indices, Mask, among, distinct, starts_of_runs
from monitor.evaluate.explaining.placements import Rows
from monitor.evaluate.windows.chunks import RecordReader
from monitor.evaluate.windows.totals import HourlyCounts
from monitor.records.fields import MEMBER
from monitor.records.layout import BLANK, NO_LABEL, Layout, Records, text_code
from monitor.records.members import NAMELESS
from monitor.records.operations import join, pick, ranked
from monitor.runner.loading import load_once
from monitor.settings.schema import Model
from monitor.settings.sources import BaselineSource
from monitor.source.catalog import describe, find_columns
from monitor.source.database import Database
from monitor.source.decoding.cells import Cells, Part
from monitor.source.decoding.decoder import Decoder
from monitor.source.feed import prediction_roles
from monitor.source.reader import Reader
from monitor.source.relation import TIME_KINDS, Kind
from monitor.sync.base import Traffic
from monitor.sync.merging import in_spans
from monitor.times import ALWAYS, Span, system_clock, union

_ROWS_OF_A_LABEL = 40_000
"""Beyond this many a label's rows are thinned: to between one and two times as many."""
_ENOUGH_LABELS, _MOST_ROWS_READ = 10_000, 2_000_000
_STRETCHES = 47
"""A prime, so that they fall on all hours of the day."""


class Sample(NamedTuple):
    records: Records
    stands_for: Floats
    """How many of the rows that were read each record stands for."""
    columns: dict[str, list[Cells]]
    all_read: Records


def rows_of(model: Model, records: Records, stands_for: Floats | float = 1) -> list[Rows]:
    """For each score. Of an id's repeated rows, only the one that the daemon would count has any weight."""
    reader, weights = RecordReader(model, Layout.of(model)), np.ones(len(records))
    if len(distinct(np.ascontiguousarray(records["id"]))) < len(records):
        order, identity = ranked(records)
        weights[order] = np.any([starts_of_runs(key[order][::-1])[::-1] for key in identity], axis=0)
    weights *= stands_for * (records["weight"] if reader.weighted else 1)
    versions = records["version"] if reader.layout.versioned else np.full(len(records), BLANK)
    return [
        Rows(scores * reader.direction, kinds.take(records["label"]), weights, weights**2, versions)
        for scores, kinds in zip(records["score"].T, reader.kinds_by_label, strict=True)
    ]


def stretches(hourly: HourlyCounts, span: Span) -> list[Span]:
    """Parts of a span, even by rows, that have enough of the rarest class. An index on time serves them."""
    wanted = min(_ENOUGH_LABELS / max(1, hourly.labels_in(span)), _MOST_ROWS_READ / max(1, hourly.rows_in(span)))
    if wanted >= 1:
        return [span]
    first, last = hourly.rows_before(np.array(span))
    rows = first + (last - first) * (np.arange(_STRETCHES)[:, None] + [0.5 - wanted / 2, 0.5 + wanted / 2]) / _STRETCHES
    instants = np.interp(rows, hourly.rows_before(hourly.turning_points), hourly.turning_points)
    return union(Span(int(start) - 1, int(end) + 2).within(span) for start, end in instants)


def read(
    model: Model,
    traffic: Traffic,
    by: Sequence[str] = (),
    spans: Sequence[Span] = (ALWAYS,),
    versions: Sequence[int] | None = None,
) -> Sample:
    """With the columns in `by`, or else all that play no part in the model other than as segments."""
    reader, random = RecordReader(model, Layout.of(model)), np.random.default_rng(0)
    parts: list[tuple[Records, Floats, dict[str, Cells]]] = []
    seen, all_read = np.zeros(256), [reader.layout.zeros()]
    for records, page in _pages(model, reader.layout, list(spans), by):
        traffic.rows_read += len(records)
        wanted = reader.label_classes.usable(records) & in_spans(records["time"], list(spans))
        if versions is not None and reader.layout.versioned:
            wanted &= np.isin(records["version"], versions)
        if only := getattr(model.columns, "only", None):
            wanted &= np.isin(records[MEMBER.name], [text_code(only), *[BLANK] * (only == NAMELESS)])
        traffic.progress = float(np.searchsorted([span.end for span in spans], records["time"][-1:]).sum() / len(spans))
        all_read.append(pick(records, wanted))
        before = _rates(seen)
        seen += np.bincount(records["label"][wanted], minlength=len(seen))
        rates = _rates(seen)
        if (rates != before).any():
            parts = [_taken(part, part[1] < rates[part[0]["label"]]) for part in parts]
        lots = random.random(len(records))
        parts.append(_taken((records, lots, page), wanted & (lots < rates[records["label"]])))
        page.clear()  # or two pages of text would be held while the next is read

    records = join([reader.layout.zeros(), *(part[0] for part in parts)])
    columns = {name: [part[2][name] for part in parts] for name in (parts[0][2] if parts else ())}
    return Sample(records, 1 / _rates(seen)[records["label"]], columns, join(all_read))


def _rates(seen: Floats) -> Floats:
    rates: Floats = 0.5 ** np.floor(np.log2((seen / _ROWS_OF_A_LABEL).clip(1)))
    return rates


def _pages(
    model: Model, layout: Layout, spans: list[Span], by: Sequence[str]
) -> Iterator[tuple[Records, dict[str, Cells]]]:
    roles, source = prediction_roles(model), model.source
    labeled = _with_labels(model, spans) if model.label_source else None
    with closing(Database(source.url, source.timeout)) as database:
        relation = describe(database, source)
        if not by:
            keys = {name: key for name, key in roles.keys.items() if key != "segments"}
            used = {name.casefold() for name in keys}
            useless = (*TIME_KINDS, Kind.UUID, Kind.BYTES)
            by = [one.name for one in relation.columns if one.name.casefold() not in used and one.kind not in useless]
        names = [column.name for column in find_columns(relation, dict.fromkeys(by, "--by")).values()]
        reader = Reader(database, source, dict.fromkeys(names, "--by") | roles.keys, roles.times, source.timezone)
        decoder = Decoder(roles, layout, source.timezone)
        with reader.open() as opened:
            for page in opened.pages(opened.select(roles.times[0], spans)):
                records = decoder.decode(page)[0].records
                if labeled is not None and len(ids := np.ascontiguousarray(labeled["id"])):
                    labels = labeled["label"].take(ids.searchsorted(records["id"]), mode="clip")
                    records["label"] = np.where(among(records["id"], ids), labels, NO_LABEL)
                yield records, {name: page.pop(name) for name in names}


def _with_labels(model: Model, spans: list[Span]) -> Records:
    """The spans' ids in order, with the labels that the daemon would join to them."""
    source = model.source.model_copy(update={"mode": "rows"})
    by_rows = model.model_copy(update={"source": source, "baseline": BaselineSource()})
    with load_once("", by_rows, system_clock(), Traffic(), spans) as loaded:
        chunks = [chunk for span in spans for chunk in loaded.state.ledger.scan(span)]
        records = join([loaded.state.layout.zeros(), *chunks])
    return pick(records, records["id"].argsort())


def _taken(part: tuple[Records, Floats, dict[str, Cells]], kept: Mask) -> tuple[Records, Floats, dict[str, Cells]]:
    records, lots, page = part
    places: Indices = kept.cumsum() - 1

    def of(cells: Cells) -> Cells:
        parts = [
            Part(
                places[rows][kept[rows]],
                values[kept[rows]]
                if isinstance(values, np.ndarray)
                else list(map(sys.intern, compress(values, kept[rows].tolist()))),
            )
            for rows, values in cells.parts
        ]
        return Cells(int(kept.sum()), cells.kind, parts)

    return pick(records, kept), lots[kept], {name: of(cells) for name, cells in page.items()}

"""The paged ledger behaves as a dict from id to records would."""

from collections import defaultdict
from itertools import chain, pairwise

import numpy as np
import pytest

from monitor.arrays import distinct
from monitor.records.fields import VERSION
from monitor.records.layout import Layout
from monitor.records.operations import join
from monitor.state import pages, spill
from monitor.state.ledger import Ledger
from monitor.state.ordering import BY_ID, BY_TIME
from monitor.state.spill import Spill
from monitor.state.store import Store
from monitor.times import ALWAYS, Span

LAYOUT = Layout(scores=("",), spellings=(), fields=(VERSION,))


@pytest.fixture(autouse=True)
def tiny_sizes(monkeypatch):
    monkeypatch.setattr(pages, "PAGE_BYTES", 200)
    monkeypatch.setattr(pages, "_PAGES_AT_ONCE", 3)
    monkeypatch.setattr(spill, "RUN_BYTES", 2000)
    monkeypatch.setattr(spill, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(spill, "_STRIDE", 4)


def random_records(random, ids, times):
    """None to three records for each id."""
    records = LAYOUT.zeros(len(ids := np.repeat(ids, random.integers(0, 4, len(ids)))))
    records["id"], records["time"] = ids, random.integers(-times, times, len(ids))
    records["version"], records["score"][:, 0] = np.arange(len(ids)), random.random(len(ids))
    return records


def contents(records):
    return sorted(record.tobytes() for record in records)


class Interrupted(Exception):  # noqa: N818 - no error
    pass


def merge_partly(ledger, store, commits, monkeypatch):
    writing, left = store.writing, iter(range(commits))

    def failing():
        if next(left, None) is None:
            raise Interrupted
        return writing()

    with monkeypatch.context() as patch:
        patch.setattr(store, "writing", failing)
        try:  # noqa: SIM105
            ledger.merge()
        except Interrupted:
            pass


@pytest.mark.parametrize("times", [1, 20, 10**9], ids=["nearly all at once", "many ties", "no ties"])
@pytest.mark.parametrize("seed", range(3))
def test_ledger_equals_a_dict_through_changes_merges_and_crashes(seed, times, monkeypatch):
    random = np.random.default_rng(seed)
    universe = distinct(random.integers(-(2**63), 2**63, 400) if seed % 2 else np.arange(-100, 300))
    expected = defaultdict(LAYOUT.zeros)

    def remember(ids, records):
        expected.update({row_id: records[records["id"] == row_id] for row_id in ids.tolist()})

    with Store.scratch() as store:
        ledger = Ledger(store, "m", 1, LAYOUT)
        first = random_records(random, universe[100 : 100 + 100 * seed], times)
        ledger.fill([first])
        remember(universe, first)
        for _ in range(60):
            ids = distinct(random.choice(universe, random.choice([1, 10, 150])))
            old = ledger.lookup(ids)
            assert contents(old) == contents(join([expected[row_id] for row_id in ids.tolist()]))
            new = old.copy() if random.random() < 0.3 else random_records(random, ids, times)
            new["score"] += 1
            with store.writing() as connection:
                ledger.replace(connection, old, new)
            remember(ids, new)
            if (event := random.random()) < 0.2:
                ledger.merge()
            elif event < 0.5:
                merge_partly(ledger, store, random.integers(20), monkeypatch)
                ledger = Ledger(store, "m", 1, LAYOUT)
            everything = join(list(expected.values()))
            for span in (ALWAYS, Span(*np.sort(random.integers(-times, times + 1, 2)).tolist())):
                chunks = list(ledger.scan(span))
                assert all((np.diff(chunk["time"]) >= 0).all() for chunk in chunks)
                inside = everything[(everything["time"] >= span.start) & (everything["time"] < span.end)]
                assert contents(join([LAYOUT.zeros(), *chunks])) == contents(inside)


@pytest.mark.parametrize("jitter", [0, 30, 10**6], ids=["ids follow time", "roughly", "not at all"])
@pytest.mark.parametrize("strays", [0, 0.03])
def test_a_fill_keeps_every_record_in_order_and_findable(jitter, strays):
    random = np.random.default_rng(jitter)
    records = random_records(random, np.arange(1000), times=jitter + 1)
    records["time"] += np.where(random.random(len(records)) < strays, random.integers(1000), records["id"]) // 3
    with Store.scratch() as store:
        chunks = np.split(records, records["id"].searchsorted([0, 40, 41, 300, 300, 500, 900]))
        Ledger(store, "m", 1, LAYOUT).fill(chunks)
        ledger = Ledger(store, "m", 1, LAYOUT)
        scanned = join(list(ledger.scan(ALWAYS)))
        assert (np.diff(scanned["time"]) >= 0).all()
        assert contents(scanned) == contents(ledger.lookup(np.arange(1000))) == contents(records)


@pytest.mark.parametrize("jitter", [1, 10**6], ids=["ids follow time", "not at all"])
def test_pruning_drops_just_the_unneeded_records_and_their_places(jitter):
    random = np.random.default_rng(jitter)
    records = random_records(random, np.arange(1000), times=jitter)
    records["time"] += records["id"]
    records["id"] = (records["id"] - 500) * (2**63 // 500)  # as hashes do, they span all integers
    ids, is_late = distinct(records["id"]), records["id"] > 0.8 * 2**63
    edges = np.quantile(records["time"], [0.2, 0.7]).astype(int).tolist()
    is_needed = np.searchsorted(edges, records["time"], "right") != 1
    with Store.scratch() as store:
        ledger, told = Ledger(store, "m", 1, LAYOUT), []
        ledger.fill([records[~is_late]])
        with store.writing() as connection:
            ledger.replace(connection, records[:0], records[is_late])
        dropped = list(ledger.prune(Span(*edges), lambda _, some: told.append(some)))
        assert contents(join(dropped)) == contents(join(told)) == contents(records[~is_needed])
        for one in (ledger, Ledger(store, "m", 1, LAYOUT)):
            scanned = join(list(one.scan(ALWAYS)))
            assert contents(scanned) == contents(one.lookup(ids)) == contents(records[is_needed])
        with store.reading() as connection:
            stored = connection.exec_driver_sql("SELECT sum(length(data)) FROM aucmon_blobs").scalar()
        assert stored == is_needed.sum() * (LAYOUT.dtype.itemsize + 16)


def test_a_sample_takes_no_more_of_the_journal_than_of_the_pages(monkeypatch):
    monkeypatch.setattr("monitor.state.ledger._SAMPLE_PAGES", 100)
    records = LAYOUT.zeros(10_000)
    records["id"] = records["time"] = np.arange(10_000)
    with Store.scratch() as store:
        ledger = Ledger(store, "m", 1, LAYOUT)
        ledger.fill([records[:9000]])
        with store.writing() as connection:
            ledger.replace(connection, records[:0], records[9000:])
        sample = join(list(ledger.scan(ALWAYS, sample=True)))
    assert len(sample) < 2000
    assert np.mean(sample["id"] >= 9000) == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("order", [BY_ID, BY_TIME])
@pytest.mark.parametrize("sizes", [(0, 0), (5, 3), (900, 0), (900, 7), (700, 800)])
def test_spills_come_back_in_order_and_never_split_a_key(order, sizes):
    random = np.random.default_rng(sum(sizes))
    given = [random_records(random, random.integers(-300, 300, size), times=3) for size in sizes]
    with Spill(LAYOUT.dtype, order) as left, Spill(LAYOUT.dtype, order) as right:
        for one, records in zip((left, right), given, strict=True):
            for batch in np.array_split(records, 17):
                one.add(batch)
        for _ in range(2):
            steps = list(Spill.in_step([left, right]))
            keys = [[list(zip(*order.keys(chunk), strict=True)) for chunk in step] for step in steps]
            assert all(of_chunk == sorted(of_chunk) for of_step in keys for of_chunk in of_step)
            assert all(max(chain(*one)) < min(chain(*other)) for one, other in pairwise(keys))
            for side, records in enumerate(given):
                assert contents(join([LAYOUT.zeros(), *(step[side] for step in steps)])) == contents(records)

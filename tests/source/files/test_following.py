"""The daemon follows a folder, and reads what has changed."""

import duckdb
import numpy as np
import pytest

from monitor.errors import SourceError
from monitor.times import HOUR, MINUTE
from tests.support.files import as_csv, drop, follow, touch, write

WITHOUT = [{}, {"id": None}, {"id": None, "predicted_at": None}]


def rows_read(site):
    return site.runner.snapshot.health.rows_read


@pytest.mark.parametrize(("ending", "columns"), [*zip(["parquet", "csv", "parquet"], WITHOUT, strict=True)])
def test_new_late_replaced_and_removed_files(site, ending, columns):
    follow(site, columns=columns)
    counts = {day: drop(site, f"{day}.{ending}", day) for day in (9, 5, 4, 3)}

    def assert_counted():
        assert site.poll(after=MINUTE).counts() == tuple(sum(counts.values()))

    assert_counted()
    for day in (1, 7):
        counts[day] = drop(site, f"{day}.{ending}", day)
        assert_counted()
    counts[4] = drop(site, f"4.{ending}", 4, rows=60, seed=50)
    assert_counted()
    (site.folder / f"in/5.{ending}").unlink()
    del counts[5]
    assert_counted()
    assert site.audit().total == 0


@pytest.mark.parametrize("columns", WITHOUT)
def test_old_files_that_are_compacted_count_once(site, columns):
    follow(site, columns=columns)
    counts = tuple(sum(drop(site, f"{day}.parquet", day) for day in (9, 8, 5, 4, 3)))
    site.poll()
    old = [site.folder / f"in/{day}.parquet" for day in (9, 8)]
    duckdb.read_parquet([*map(str, old)]).write_parquet(str(merged := site.folder / "in/old.parquet"))
    touch(site, merged)
    for path in old:
        path.unlink()
    assert site.poll(after=MINUTE).counts() == counts
    if "predicted_at" not in columns:
        merged.unlink()
        assert site.poll(after=MINUTE).counts() == counts


def test_only_what_has_changed_is_read_also_after_a_restart(site):
    follow(site)
    for day in range(2, 8):
        drop(site, f"{day}.parquet", day)
    site.poll()
    site.stop()
    site.poll(after=MINUTE)
    assert rows_read(site) == 0
    drop(site, "1.parquet", 1, rows=30)
    site.poll(after=MINUTE)
    assert rows_read(site) == 30
    drop(site, "4.parquet", 4, label=np.ones(100, int))
    site.poll(after=MINUTE)
    site.poll(after=MINUTE)
    assert rows_read(site) == 30 + 100 + 100


def test_a_file_that_grows_needs_no_audit(site):
    follow(site, columns={"id": None})
    counts = drop(site, "log.csv", 1)
    site.poll()
    with (path := site.folder / "in/log.csv").open("a") as file:
        file.write(f"1,1,0.5,{site.at(0)}\n" * 2)
    touch(site, path)
    assert site.poll(after=MINUTE).counts() == (counts[0] + 2, counts[1])
    assert rows_read(site) == 100 + 102


@pytest.mark.parametrize("length", [0, 200])
def test_a_half_written_file_is_waited_for_and_costs_no_rows(site, length):
    follow(site)
    counts = drop(site, "a.parquet", 3) + drop(site, "b.parquet", 2)
    site.poll()
    whole = (path := site.folder / "in/b.parquet").read_bytes()
    path.write_bytes(whole[:length])
    touch(site, path)
    counts += drop(site, "c.parquet", 1)
    assert site.poll(after=MINUTE).counts() == tuple(counts)
    with pytest.raises(SourceError, match="being written"):
        site.audit()
    path.write_bytes(whole)
    assert site.poll(after=MINUTE).counts() == tuple(counts)


def test_a_file_that_stays_unreadable_fails_the_poll(site):
    follow(site)
    drop(site, "a.parquet", 3)
    (path := site.folder / "in/b.parquet").write_text("PAR1")
    touch(site, path)
    site.poll()
    with pytest.raises(SourceError, match=r"b\.parquet cannot be read"):
        site.poll(after=HOUR)


def test_old_files_that_are_purged_still_count(site):
    follow(site)
    counts = sum(drop(site, f"{day}.parquet", day) for day in (40, 30, 20, 10))
    site.poll()
    (site.folder / "in/40.parquet").unlink()
    metrics = site.poll(after=MINUTE)
    assert (metrics.counts(), metrics("kept_rows")) == (tuple(counts), 100)


def test_labels_in_files_of_their_own(site):
    follow(site, label_source={"file": "labels/*.csv", "columns": {"labeled_at": None}})
    drop(site, "a.parquet", 1)
    write(site.folder / "labels/a.csv", id=[1000, 1001], label=[1, 0])
    assert site.poll().counts() == (1, 1)
    write(site.folder / "labels/b.csv", id=[1002], label=[1])
    assert site.poll(after=MINUTE).counts() == (2, 1)
    write(site.folder / "labels/a.csv", id=[1000], label=[0])
    assert site.poll(after=MINUTE).counts() == (1, 1)


@pytest.mark.parametrize(
    "source",
    [
        {"where": "amount > 9 AND file.country = 'NA'"},
        {"query": "SELECT id, label, score, predicted_at FROM file JOIN 'ours.csv' USING (country) WHERE amount > 9"},
    ],
)
@pytest.mark.parametrize("columns", WITHOUT[:2])
def test_where_and_query_see_typed_columns(site, source, columns):
    (site.folder / "ours.csv").write_text(as_csv(country=["NA"], name=["North America"]))
    follow(site, source=source, columns=columns)
    for day in (2, 1):
        drop(site, f"{day}.csv", day, rows=4, label=[1, 0, 1, 1], amount=[10, 100, 9, 10], country=["NA"] * 3 + ["EU"])
        assert site.poll(after=MINUTE).counts() == (3 - day, 3 - day)

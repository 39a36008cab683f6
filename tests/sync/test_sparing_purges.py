"""A purge that spares some rows leaves the source's oldest row where it was, and is a purge all the same."""

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.errors import AuditRefusedError
from monitor.runner.tasks import Task, perform
from monitor.sync import audit
from monitor.times import DAY, HOUR, MINUTE, WEEK
from tests.support.streams import probabilities


def purge(site, age, spared="1 = 0"):
    site.execute(site.table.delete().where(site.table.c.predicted_at < site.at(age), sa.text(f"NOT ({spared})")))


def history(site, days, rows, until=0, **columns):
    drawn = probabilities(np.random.default_rng(0), rows, positive_ratio=0.15)
    site.add_history(*drawn, since=days * DAY, until=until * DAY, **columns)


def forty_days(site, **settings):
    site.configure(**{"windows": ["1d", "30d"]} | settings)
    history(site, 40, 20_000)
    return site.poll()("ledger_rows")


@pytest.mark.parametrize("windows", [["1d", "30d"], ["all"]], ids=str)
@pytest.mark.parametrize("spared", ["id = 1500", "label = 1 AND id > 20"])
def test_rows_that_a_purge_spares_do_not_cost_the_history(site, spared, windows):
    rows = forty_days(site, windows=windows)
    baseline = site.metrics().counts(window="baseline")
    purge(site, 15 * DAY, spared)
    site.execute(site.table.delete().where(site.table.c.id == 19_000))
    assert site.audit().removed == 1
    site.configure(windows=windows, source={"where": "1 = 1"})
    after = site.poll()
    assert (after("ledger_rows"), after.counts(window="baseline")) == (rows - 1, baseline)


def test_a_rolling_purge_that_passes_a_spared_row_loses_no_more_than_an_hour(site):
    rows = forty_days(site, windows=["all"])
    for age in range(39 * DAY, 38 * DAY, -40 * MINUTE):
        purge(site, age, "id = 520")
        site.audit()
    assert rows - 21 <= site.poll()("ledger_rows") <= rows


def test_a_late_row_from_before_the_purge_does_not_cost_the_history(site):
    rows = forty_days(site)
    purge(site, 10 * DAY)
    site.audit()
    site.add([1], 0.5, age=25 * DAY)
    site.audit()
    assert site.poll()("ledger_rows") == rows + 1


@pytest.mark.parametrize(("first", "removed"), [(2, 0), (700, 0), (1500, 3000)])
def test_a_loss_is_a_purge_if_it_starts_among_the_oldest_rows(site, first, removed):
    forty_days(site, windows=["all"])
    site.execute(site.table.delete().where(site.table.c.id.between(first, first + 2999)))
    assert site.audit().removed == removed


@pytest.mark.parametrize("one_in", [3, 10])
def test_a_table_that_has_lost_rows_all_over_is_not_purged(site, one_in):
    forty_days(site, windows=["all"])
    site.execute(site.table.delete().where(site.table.c.id % one_in != 0))
    with pytest.raises(AuditRefusedError):
        site.audit()


@pytest.mark.parametrize("hours", [0, 7, 15])
def test_a_purge_that_was_running_before_the_first_load(site, hours):
    site.now += hours * HOUR
    site.configure(windows=["1d", "30d"])
    history(site, 60, 30_000)
    purge(site, 15 * DAY, "label = 1")
    site.poll()
    for _ in range(3):
        site.now += DAY
        history(site, 1, 500)
        purge(site, 15 * DAY, "label = 1")
        assert site.audit().removed == 0


def test_deletes_from_a_model_whose_traffic_began_thinly_are_no_purge(site):
    history(site, 30, 1000, until=10)
    history(site, 10, 10_000)
    site.poll()
    site.execute(site.table.delete().where(site.table.c.id.between(601, 700) | site.table.c.id.between(4001, 5000)))
    assert site.audit().removed == 1100


def test_a_purge_of_nightly_batches_that_spares_one_row_in_ten(site):
    site.add([1, 0, 0, 0] * 3750, 0.5, age=np.repeat(np.arange(30, 0, -1) * DAY, 500))
    site.poll()
    purge(site, 20 * DAY, "id % 10 = 5")
    assert site.audit().removed == 0


@pytest.mark.parametrize("audit_rows", [10**6, 200], ids=["whole", "in parts"])
def test_a_purge_may_keep_only_a_day(site, monkeypatch, audit_rows):
    history(site, 10, 2000)
    site.poll()
    for day in range(4):
        purge(site, DAY, "label = 1")
        assert sum(site.poll(after=HOUR).counts(window="all")) == 2000 + 200 * day
        monkeypatch.setattr(audit, "_AUDIT_ROWS", audit_rows)
        site.now += DAY - HOUR
        history(site, 1, 200)
        site.poll()


def test_a_weekend_is_not_the_end_of_a_purge(site):
    ages = np.arange(8 * WEEK, 0, -6 * MINUTE)
    since_monday = (site.now - ages - 4 * DAY) % WEEK
    at_work = (since_monday < 5 * DAY) & (since_monday % DAY >= 9 * HOUR) & (since_monday % DAY < 17 * HOUR)
    ages, since_monday = ages[at_work], since_monday[at_work]
    site.add(np.arange(len(ages)) % 2, 0.5, ages)
    site.poll()
    first, second, *_ = np.flatnonzero((since_monday < 10 * HOUR) & (ages < 7.5 * WEEK)) + 1
    purge(site, 4 * WEEK, f"id IN (3, {first}, {second})")
    assert site.audit().removed == 0


@pytest.mark.parametrize("change", ["query", "timezone", "a segment, before any audit"])
def test_a_change_of_config_keeps_what_such_a_purge_took(site, change):
    site.create(shop=sa.String(3))
    query = f"SELECT * FROM {site.table.name}"
    site.configure(source={"query": query})
    history(site, 40, 20_000, shop="a")
    site.poll()
    purge(site, 15 * DAY, "id = 1500")
    if change in ("query", "timezone"):
        site.audit()
        other = {"query": f"{query} WHERE score IS NOT NULL"} if change == "query" else {"timezone": "Asia/Tokyo"}
        site.configure(source={"query": query} | other)
    else:
        site.configure(source={"query": query}, segments=["shop"])
    assert site.poll()("ledger_rows") == 20_000


@pytest.mark.parametrize("key", ["where", "query"])
def test_a_filter_that_leaves_out_older_rows_is_no_purge(site, key):
    forty_days(site, windows=["all"])
    purge(site, 30 * DAY)
    site.audit()
    condition = "id > 15000 OR id = 5001"
    site.configure(source={key: condition if key == "where" else f"SELECT * FROM {site.table.name} WHERE {condition}"})
    assert site.poll()("ledger_rows") == 1 + 5000


def test_a_purge_a_bad_batch_a_tenant_and_erasures_in_one_audit(site):
    forty_days(site, windows=["all"])
    ids = np.arange(1, 20_001)
    random = np.random.default_rng(3).random((2, len(ids)))
    purged = (ids <= 5000) & (random[0] < 0.75)
    deleted = ((ids > 9000) & (ids <= 11_000)) | (ids > 19_500) | (random[1] < 0.11)
    site.execute(site.table.delete().where(site.table.c.id.in_(ids[purged | deleted].tolist())))
    assert site.audit().removed == pytest.approx((deleted & (ids > 5000)).sum(), abs=10)


def test_audits_of_a_part_leave_it_to_a_whole_one_to_judge_a_loss(site, monkeypatch):
    monkeypatch.setattr(audit, "_AUDIT_ROWS", 200)
    history(site, 40, 4800)
    site.poll()
    for day in range(2):
        purge(site, (30 - day) * DAY, "id % 4 = 1")
        site.execute(site.table.delete().where(site.table.c.id == 3000 + day))
        read = [site.poll(after=HOUR)("rows_read_total") for _ in range(48)]
        assert (np.diff(read) > 1000).sum() <= 2
        assert site.metrics()("ledger_rows") == 4799 - day


@pytest.mark.parametrize(("where", "rows"), [("score >= 0", 20_000), ("id > 12000", 8000)])
def test_a_purge_that_no_audit_has_seen_is_told_from_a_new_filter(site, where, rows):
    forty_days(site, windows=["all"])
    purge(site, 30 * DAY, "id % 4 = 1")
    site.configure(source={"where": where})
    assert site.poll()("ledger_rows") == rows


def test_the_audit_command_says_how_many_purged_rows_still_count(site):
    site.configure()
    history(site, 10, 1000)
    site.poll()
    purge(site, 7 * DAY)
    said = perform(Task("audit", "m"), site.runner, site.store).message
    assert said.endswith("found nothing to repair; 300 rows that the source has purged still count")

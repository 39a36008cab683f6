"""What is history to keep and what is a row to drop: reversed labels, purges, and changes of config."""

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.errors import AuditRefusedError
from monitor.times import DAY, HOUR, MINUTE, SECOND
from tests.support.site import TIME
from tests.support.streams import probabilities


class Chargebacks:
    """Payments whose only labels are the rows of another table."""

    def __init__(self, site, labeled_at="created_at"):
        site.create(label=None, labeled_at=None)
        self.site, self.table = site, site.new_table(id=sa.BigInteger, created_at=TIME)
        self.columns = {"label": None, "labeled_at": labeled_at}
        self.configure(table=str(self.table.name))

    def configure(self, **relation):
        self.site.configure(label_source=relation | {"columns": self.columns}, maturity="1d", unlabeled="negative")

    def add(self, ages):
        rows = [{"id": row_id, "created_at": self.site.at(age)} for row_id, age in ages.items()]
        self.site.execute(self.table.insert(), rows)

    def delete(self, *ids):
        self.site.execute(self.table.delete().where(self.table.c.id.in_(ids)))


def audited_counts(site):
    site.audit()
    return site.metrics().counts(window="all")


def purge(site, last_id):
    site.execute(site.table.delete().where(site.table.c.id <= last_id))


@pytest.mark.parametrize(
    ("labeled_at", "ages"),
    [
        (None, {1: DAY, 2: DAY}),
        ("created_at", {1: None, 2: DAY}),
        ("created_at", {1: DAY, 2: HOUR}),
        ("created_at", {1: HOUR}),
    ],
    ids=["no time column", "no time", "the oldest", "the only one"],
)
def test_a_reversed_chargeback_is_no_purge(site, labeled_at, ages):
    chargebacks = Chargebacks(site, labeled_at)
    site.add([None] * 6, 0.5, age=5 * DAY)
    chargebacks.add(ages)
    assert site.poll().counts() == (len(ages), 6 - len(ages))
    chargebacks.delete(1)
    assert audited_counts(site) == (len(ages) - 1, 7 - len(ages))


def test_an_emptied_label_table_stops_the_audit(site):
    chargebacks = Chargebacks(site)
    site.add([None] * 200, 0.5, age=5 * DAY)
    chargebacks.add(dict.fromkeys(range(1, 101), DAY))
    site.poll()
    chargebacks.delete(*range(101))
    with pytest.raises(AuditRefusedError, match="100 labels"):
        site.audit()


def test_a_purged_payment_keeps_the_chargeback_that_went_with_it(site):
    chargebacks = Chargebacks(site)
    site.add([None] * 4, 0.5, age=[60 * DAY, 60 * DAY, 40 * DAY, 40 * DAY])
    chargebacks.add({1: 10 * DAY, 3: 35 * DAY})
    site.poll()
    purge(site, 2)
    chargebacks.delete(1)
    assert audited_counts(site) == (2, 2)


def test_another_label_source_applies_to_history(site):
    chargebacks = Chargebacks(site)
    site.add([None] * 6, 0.5, age=40 * DAY)
    chargebacks.add({1: 30 * DAY, 2: 25 * DAY, 3: 20 * DAY})
    site.poll()
    chargebacks.configure(query=f"SELECT * FROM {chargebacks.table.name} WHERE id = 3")
    assert site.poll().counts() == (1, 5)


def test_an_edited_query_keeps_purged_rows_unless_it_filters_others(site):
    query = f"SELECT * FROM {site.table.name}"
    site.configure(source={"query": query})
    site.add([1, 0, 1, 0, 0], 0.5, age=[9 * DAY, 8 * DAY, 3 * HOUR, 2 * HOUR, HOUR])
    site.poll()
    purge(site, 2)
    site.configure(source={"query": f"{query} WHERE score IS NOT NULL"})
    assert site.poll().counts() == (2, 3)
    site.configure(source={"query": f"{query} WHERE id = 3"})
    assert site.poll().counts() == (1, 0)


def test_another_table_with_other_rows_has_no_history(site):
    site.add([1, 0, 0], 0.5, age=[9 * DAY, 8 * DAY, 8 * DAY])
    site.poll()
    purge(site, 1)
    site.create()
    site.add([0], 0.5)
    site.configure()
    assert site.poll().counts() == (0, 1)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Lima"])
def test_another_zone_neither_loses_nor_repeats_rows_around_a_purge(site, zone):
    site.add_history([1, 0] * 120, 0.5, since=10 * DAY, until=DAY)
    site.poll()
    purge(site, 100)
    site.configure(source={"timezone": zone})
    assert site.poll().counts() == (120, 120)


def test_other_windows_on_an_empty_table_do_not_stop_the_pruning(site):
    for window in ("1h", "1d"):
        site.configure(windows=[window], baseline={"roc_auc": 0.8})
        site.poll()
    for _ in range(30):
        site.now += 3 * DAY
        site.add([1, 0], 0.5)
        site.poll()
    assert site.poll()("ledger_rows") <= 2 * 14


@pytest.mark.parametrize("mistake", [{"classes": {"positive": ["frauud"]}}, {"source": {"where": "1 = 0"}}], ids=str)
def test_a_mistake_in_the_config_does_not_move_the_baseline(site, mistake):
    random = np.random.default_rng(0)
    site.configure(windows=["1d"])
    site.add_history(*probabilities(random, 4000, 0.9, 0.4), since=10 * DAY)
    before = site.poll()
    site.now += 12 * DAY
    site.add_history(*probabilities(random, 4800, 0.7, 0.4), since=12 * DAY)
    for settings in ({}, mistake, {}):
        site.configure(windows=["1d"], **settings)
        after = site.poll()
    assert after("baseline_start_timestamp_seconds") == before("baseline_start_timestamp_seconds")
    assert after.counts(window="baseline") == before.counts(window="baseline")


def test_history_that_is_loaded_later_gives_a_baseline(site):
    site.configure(windows=["1d"])
    site.add([1, 0], 0.5, age=HOUR)
    site.poll()
    site.add_history(([0] * 9 + [1]) * 1000, 0.5, since=100 * DAY, until=2 * HOUR)
    site.audit()
    assert site.poll(after=SECOND)("positives", window="baseline") in (500, 501)


def test_a_first_load_reaches_back_to_a_predecessor(site):
    random = np.random.default_rng(0)
    site.create(release=sa.String(5))
    site.configure(columns={"version": "release"}, windows=["1d"])
    site.add_history(*probabilities(random, 3000, 0.9, 0.4), since=38 * DAY, until=32 * DAY, release="1")
    site.add_history(*probabilities(random, 12_000, 0.7, 0.4), since=32 * DAY, release="2")
    assert "version_regression" in site.poll().firing(model_version="2")


def test_scores_are_probabilities_again_once_the_others_have_left(site):
    site.create(w=sa.Double)
    site.configure(columns={"weight": "w"}, windows=["1h"])
    site.add([0, 0, 0, 1], [1.2, 1.2, 1.2, 0.9], age=[59 * MINUTE, 58 * MINUTE, 57 * MINUTE, 0], w=[0.1, 0.2, 0.3, 1])
    scores = [site.poll(after=MINUTE)("brier_score") for _ in range(3)]
    assert scores == [None, None, pytest.approx(0.01)]


def test_binary_ids_stay_distinct(site):
    site.create(id=sa.LargeBinary)
    site.configure()
    site.add([0] * 256, 0.5, id=[b"e\x01\x02\x03abcde\x00\x01" + bytes([last]) for last in range(256)])
    assert site.poll().counts() == (0, 256)


def test_segment_values_come_from_the_mature_window(site):
    site.create(shop=sa.String(3))
    site.configure(segments=["shop"], max_segment_values=1, windows=["30d"], maturity="60d")
    site.add([1, 0] * 50, 0.5, age=70 * DAY, shop="a")
    site.add([None] * 200, 0.5, age=45 * DAY, shop="b")
    assert site.poll()("segment_positives", segment_value="a") == 50


@pytest.mark.parametrize("pages_at_once", [2, 256], ids=["in several transactions", "in one"])
def test_a_shorter_window_prunes_what_the_source_still_has(site, monkeypatch, pages_at_once):
    monkeypatch.setattr("monitor.state.pages._PAGES_AT_ONCE", pages_at_once)
    site.add_history([1, 0] * 3000, 0.5, since=60 * DAY)
    site.configure(windows=["50d"], baseline={"roc_auc": 0.8})
    assert site.poll()("ledger_rows") > 5000
    site.configure(windows=["10d"], baseline={"roc_auc": 0.8})
    site.poll()
    site.update(site.table.c.id == 6000, label=1, labeled_at=site.at(0))
    for _ in range(2):
        metrics = site.poll(after=SECOND)
        assert metrics.counts(window="10d") == (500, 499)
        assert metrics("ledger_rows") < 4000
        site.stop()


def test_a_weight_and_a_segment_can_be_taken_out_and_put_back(site):
    site.create(shop=sa.String(3), w=sa.Double)
    full = {"segments": ["shop"], "columns": {"weight": "w"}}
    site.configure(**full)
    site.add_history([1, 0] * 100, 0.5, since=10 * DAY, shop=["a"] * 100 + ["b"] * 100, w=[1.0, 3.0] * 100)
    site.poll()
    purge(site, 150)
    site.configure()
    without = site.poll()
    assert (without("positive_ratio"), without.every("segment_positives")) == (0.5, [])
    assert site.audit().total == 0
    site.configure(**full)
    after = site.poll()
    assert (after("positive_ratio"), after("segment_positives", segment_value="a")) == (0.25, 50)


def test_a_kept_row_is_not_overwritten_when_its_id_is_used_again(site):
    site.add([1, 1, 0, 0], 0.5, age=[9 * DAY, 8 * DAY, 2 * DAY, DAY])
    site.poll()
    purge(site, 2)
    site.audit()
    site.add([0], 0.5, id=1)
    for _ in range(2):
        assert site.poll(after=SECOND).counts() == audited_counts(site) == (2, 3)
        site.stop()


def test_a_late_label_is_for_the_latest_prediction_with_its_id(site):
    chargebacks = Chargebacks(site)
    site.add([None] * 3, [0.9, 0.9, 0.1], age=[9 * DAY, 8 * DAY, 3 * DAY])
    site.poll()
    purge(site, 2)
    site.audit()
    site.add([None], 0.2, id=2)
    chargebacks.add({1: 0, 2: 0})
    metrics = site.poll(after=SECOND)
    assert metrics.counts() == (1, 2)
    assert site.poll(after=DAY).counts() == audited_counts(site) == (2, 2)


def test_purged_rows_that_are_restored_under_new_ids_count_once(site):
    site.add_history([1, 0] * 50, np.linspace(0, 1, 100), since=10 * DAY)
    site.poll()
    with site.engine.connect() as connection:
        oldest = [row._asdict() | {"id": row.id + 100} for row in connection.execute(site.table.select().limit(30))]
    purge(site, 30)
    site.audit()
    site.execute(site.table.insert(), oldest)
    assert audited_counts(site) == (50, 50)
    site.execute(site.table.delete().where(site.table.c.id == 120))
    assert audited_counts(site) == (50, 49)


def test_a_rebuild_that_polls_have_seen_whole_is_followed(site):
    site.create(updated_at=TIME)
    site.configure(columns={"updated_at": "updated_at"})
    site.add_history([1, 0] * 500, np.linspace(0, 1, 1000), since=10 * DAY, updated_at=site.at(HOUR))
    site.poll()
    site.execute(site.table.delete().where(site.table.c.id.between(601, 700)))
    site.update(sa.true(), id=site.table.c.id + 1000, updated_at=site.at(0))
    assert audited_counts(site) == (450, 450)


def test_a_purge_of_labels_may_spare_some_and_meet_a_reversal(site):
    chargebacks = Chargebacks(site)
    site.add_history([None] * 1000, 0.5, since=60 * DAY, until=50 * DAY)
    chargebacks.add({row: (1001 - row) * HOUR for row in range(1, 1001, 2)})
    site.poll()
    chargebacks.delete(*range(3, 400, 4), 801)
    assert audited_counts(site) == audited_counts(site) == (499, 501)


def test_a_poll_does_not_overwrite_what_a_renumbered_table_has_just_purged(site):
    site.create(updated_at=TIME)
    site.configure(columns={"updated_at": "updated_at"})
    site.add_history([1] * 30 + [0] * 70, np.linspace(0, 1, 100), since=10 * DAY, updated_at=site.at(HOUR))
    site.poll()
    purge(site, 30)
    site.update(sa.true(), id=site.table.c.id - 30, updated_at=site.at(0))
    assert site.poll().counts(window="all") == audited_counts(site) == (30, 70)

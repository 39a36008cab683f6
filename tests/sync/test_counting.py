"""Each prediction counts once: the cases that the random histories do not reach."""

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.errors import AucmonError, AuditRefusedError
from monitor.sync import audit
from monitor.times import DAY, HOUR, MINUTE, SECOND
from tests.support.site import TIME
from tests.support.streams import probabilities


def test_a_window_holds_its_end_but_not_its_start_and_the_future_waits(site):
    site.configure(windows=["1h", "all"], maturity="10m")
    site.add([1, 1, 0, 0, 0], 0.5, age=[70 * MINUTE, 70 * MINUTE - 1, 10 * MINUTE, 10 * MINUTE - 1, -1])
    metrics = site.poll()
    assert (metrics.counts(window="1h"), metrics.counts(window="all")) == ((1, 1), (2, 1))
    assert (metrics("predictions", window="1h"), metrics("predictions", window="all")) == (2, 4)
    assert site.poll(after=1).counts(window="1h") == (0, 2)


def test_a_label_taken_back_with_its_time_is_seen_through_updated_at(any_site):
    any_site.create(updated_at=TIME)
    any_site.configure(columns={"updated_at": "updated_at"})
    any_site.add([1, 0], 0.5, age=DAY, updated_at=any_site.at(DAY))
    any_site.poll()
    any_site.update(any_site.table.c.id == 1, label=None, labeled_at=None, updated_at=any_site.at(0))
    assert any_site.poll(after=SECOND).counts() == (0, 1)


@pytest.mark.parametrize("label_table", [False, True])
@pytest.mark.parametrize("corrected", [0, 1])
def test_updated_at_orders_rows_that_tie_on_labeled_at(site, label_table, corrected):
    site.create(updated_at=TIME)
    columns = {"updated_at": "updated_at"}
    if label_table:
        predictions = site.new_table(id=sa.BigInteger, score=sa.Double, predicted_at=TIME)
        site.execute(predictions.insert(), [{"id": 1, "score": 0.5, "predicted_at": site.at(DAY)}])
        labels = {"table": str(site.table.name), "columns": columns}
        site.configure(source={"table": str(predictions.name)}, label_source=labels)
    else:
        site.configure(columns=columns)
    site.add([1 - corrected], 0.5, age=DAY, id=1, updated_at=site.at(DAY))
    site.poll()
    for label, age in ((corrected, 0), (1 - corrected, MINUTE)):
        site.add([label], 0.5, age=DAY, id=1, updated_at=site.at(age))
        site.stop()
        assert site.poll().counts() == (corrected, 1 - corrected)
    assert site.audit().total == 0


def test_ids_may_be_several_columns_on_both_sides(any_site):
    any_site.create(shop_id=sa.String(8), label=None, labeled_at=None)
    labels = any_site.new_table(shop=sa.String(8), order_id=sa.String(8), label=sa.Integer, labeled_at=TIME)
    source = {"table": str(labels.name), "columns": {"id": ["shop", "order_id"]}}
    any_site.configure(columns={"id": ["shop_id", "id"]}, label_source=source)
    any_site.add([None] * 3, [0.9, 0.1, 0.5], id=[1, 1, 2], shop_id=["a", "b", "a"])
    rows = [
        {"shop": shop, "order_id": "1", "label": label, "labeled_at": any_site.at(0)}
        for shop, label in (("a", 1), ("b", 0))
    ]
    any_site.execute(labels.insert(), rows)
    metrics = any_site.poll()
    assert (metrics.counts(), metrics("unlabeled"), metrics("roc_auc")) == ((1, 1), 1, 1)


def with_label_table(site, count):
    site.create(label=None, labeled_at=None)
    labels = site.new_table(id=sa.BigInteger, label=sa.Integer, labeled_at=TIME)
    site.configure(label_source={"table": str(labels.name)})
    ages = np.linspace(20 * DAY, DAY, count).astype(int)
    site.add([None] * count, 0.5, age=ages)
    site.execute(
        labels.insert(), [{"id": 1 + n, "label": n % 2, "labeled_at": site.at(age)} for n, age in enumerate(ages)]
    )
    site.poll()
    return labels


def test_a_poll_with_a_label_table_reads_only_what_changed(any_site):
    labels = with_label_table(any_site, 2000)
    any_site.poll(after=11 * MINUTE)
    before = any_site.poll(after=MINUTE)("rows_read_total")
    any_site.add([None] * 3, 0.5)
    any_site.execute(labels.insert(), [{"id": 1, "label": 1, "labeled_at": any_site.at(0)}])
    metrics = any_site.poll(after=SECOND)
    assert metrics.counts(window="all") == (1001, 999)
    assert metrics("rows_read_total") - before <= 6


def test_a_label_table_may_be_purged_but_not_lose_most_of_itself(site):
    labels = with_label_table(site, 200)
    site.execute(labels.delete().where(labels.c.id <= 20))
    assert site.audit().total == 0
    site.execute(labels.delete().where(labels.c.id > 40))
    with pytest.raises(AuditRefusedError, match="160 of the 200 labels"):
        site.audit()
    assert site.metrics().counts() == (100, 100)
    site.audit(force=True)
    assert site.metrics().counts() == (20, 20)
    site.audit(drop_purged=True)
    assert site.metrics().counts() == (10, 10)


def test_scheduled_audits_reach_every_row_a_part_at_a_time(site, monkeypatch):
    monkeypatch.setattr(audit, "_AUDIT_ROWS", 200)
    site.add_history([0] * 2400, 0.5, since=10 * DAY)
    site.poll()
    site.poll(after=11 * MINUTE)
    site.update(site.table.c.id % 100 == 50, label=1)
    read = [site.metrics()("rows_read_total")] + [site.poll(after=HOUR)("rows_read_total") for _ in range(12)]
    assert max(np.diff(read)) < 500
    assert (site.metrics().counts(), site.metrics()("repaired_rows_total")) == ((24, 2376), 24)


def test_a_first_load_keeps_no_more_than_four_weeks_and_the_baseline(site):
    site.configure(windows=["1d"])
    site.add_history(*probabilities(np.random.default_rng(0), 20_000, positive_ratio=0.5), since=100 * DAY)
    metrics = site.poll()
    assert metrics("ledger_rows") <= 29 * 200 + 1
    assert min(metrics.counts(window="baseline")) >= 500


def test_a_first_load_reaches_further_back_for_a_baseline_of_rare_positives(site):
    site.configure(windows=["1d"])
    site.add_history([0] * 9 + [1] + ([0] * 9 + [1]) * 999, 0.5, since=100 * DAY)
    metrics = site.poll()
    assert 500 <= metrics("positives", window="baseline") <= 501
    assert metrics("baseline_end_timestamp_seconds") == pytest.approx((site.now - DAY) / SECOND, abs=3600)


def test_segments_show_their_commonest_values_and_pool_the_rest(site):
    site.create(shop=sa.String(10))
    site.configure(segments=["shop"], max_segment_values=2, windows=["1d"])

    def shown():
        return {sample.labels["segment_value"]: sample.value for sample in site.poll().every("segment_negatives")}

    site.add([0] * 149, 0.5, shop=["a"] * 100 + ["b"] * 49)
    assert shown() == {"a": 100, "(other)": 49}
    site.add([0], 0.5, shop=" b ")
    assert shown() == {"a": 100, "b": 50}
    site.now += HOUR
    site.add([0] * 80, 0.5, shop=None)
    assert shown() == {"a": 100, "(none)": 80, "(other)": 50}
    site.now += DAY - MINUTE
    assert shown() == {"(none)": 80}


def test_a_flood_of_unique_values_hides_no_common_one_and_is_not_kept(site):
    site.create(email=sa.String(30))
    site.configure(segments=["email"])
    site.add([0] * 12_000, 0.5, email=["staff" if n % 100 == 0 else f"u{n}@example.com" for n in range(12_000)])
    metrics = site.poll()
    assert (
        metrics("segment_negatives", segment_value="staff"),
        metrics("segment_negatives", segment_value="(other)"),
    ) == (120, 11_880)
    site.stop()
    assert b"@example.com" not in (site.folder / "aucmon.db").read_bytes() + metrics.text.encode()


def test_versions_that_are_not_served_leave_when_their_windows_empty_or_past_the_limit(site):
    site.create(release=sa.String(10))
    site.configure(columns={"version": "release"}, windows=["1d"], max_versions=2)
    site.add([1] * 4, 0.5, age=[2 * DAY, 20 * HOUR, 10 * HOUR, HOUR], release=["1", "2", "3", "4"])

    def shown(after):
        return {sample.labels["model_version"] for sample in site.poll(after).every("positives")}

    assert (shown(0), shown(15 * HOUR), shown(DAY)) == ({"3", "4"}, {"4"}, {"4"})


def test_rejected_rows_have_one_reason_each(site):
    site.create(w=sa.Double, predicted_at=sa.String(30))
    site.configure(columns={"weight": "w"})
    times = [str(site.at(SECOND))] * 5 + ["soon"]
    site.add(
        [1, 7, 7, 1, 1, 1],
        [0.5, 0.5, None, 0.5, 0.5, 0.5],
        w=[1, 1, 1, -1, 1, 1],
        id=[1, 2, 3, 4, None, 6],
        predicted_at=times,
    )
    for _ in range(2):
        metrics = site.poll()
        assert {sample.labels["reason"]: sample.value for sample in metrics.every("rejected_rows")} == dict.fromkeys(
            ["id", "time", "score", "weight", "label"], 1
        )
        site.stop()
    assert metrics.counts() == (1, 0)


def test_labels_of_1_0_and_minus_1_must_be_explained(site):
    site.add([1, 0] * 200 + [-1] * 3, 0.5)
    assert site.poll().counts() == (200, 203)
    site.add([-1] * 197, 0.5)
    for _ in range(2):
        with pytest.raises(AucmonError, match="200 rows have the label 0 and 200 have -1"):
            site.poll(after=SECOND)
    for classes, negatives in (({"ignore": [-1]}, 200), ({"negative": [0, -1]}, 400)):
        site.configure(classes=classes)
        assert site.poll().counts() == (200, negatives)


def test_a_probability_may_be_rounded_past_1(site):
    site.add([1, 0], [1.0000001, 0.2])
    assert (site.poll()("brier_score"), site.poll()("precision")) == (pytest.approx(0.02), 1)

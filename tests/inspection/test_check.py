"""What `check` says about a model."""

import re

import numpy as np
import pytest
import sqlalchemy as sa
from sklearn.metrics import roc_auc_score

from monitor.inspection import volume
from monitor.times import DAY, HOUR, MINUTE, SECOND
from tests.daemon.servers import execute
from tests.support.site import TIME, Site
from tests.support.streams import probabilities


def history(site, rows=2000, since=20 * DAY, turned=False, **columns):
    labels, scores = probabilities(np.random.default_rng(5), rows, positive_ratio=0.4)
    site.add_history(labels, 1 - scores if turned else scores, since, **columns)
    return labels, scores


def drop(line):
    return float(re.findall(r"\d\.\d{3}", line)[-1])


def test_a_sound_model_gets_the_daemons_own_figures_and_no_warning(any_site, check):
    any_site.configure(windows=["7d", "all"])
    labels, scores = history(any_site, 4000, label_age=np.linspace(20 * DAY, 0, 4000, endpoint=False) - 5 * MINUTE)
    checked = check(any_site)
    assert (checked.status, "warning" in checked.text) == (0, False)
    assert checked.line("rows") == "4,000 to count, from 2026-02-10 12:20 UTC to 2026-03-02 12:12 UTC"
    assert checked.line("classes") == f"{labels.sum():,} positive, {4000 - labels.sum():,} negative"
    assert checked.line("label") == "delay half of the labels come within 5m, 90% within 5m"
    assert f"{roc_auc_score(labels, scores):.3f}" in checked.line("all")
    assert checked.line("baseline").startswith("2026-02-16 12:00 UTC to 2026-02-23 12:00 UTC, AUC 0.8")
    assert drop(checked.line("7d")) == round(any_site.poll()("detectable_auc_drop", window="7d"), 3)


def test_without_a_baseline_the_least_drop_is_estimated_close_to_what_it_will_be(site, check):
    site.configure(windows=["1h", "1d"])
    random = np.random.default_rng(6)
    site.add_history(*probabilities(random, 2000, positive_ratio=0.3), 4 * DAY)
    checked = check(site)
    assert "no baseline yet" in checked.text
    assert "under 20 labels" in checked.line("1h")
    assert "an estimate" in checked.line("1d")
    site.add_history(*probabilities(random, 3000, positive_ratio=0.3), 10 * DAY, 4 * DAY)
    assert drop(checked.line("1d")) == pytest.approx(site.poll()("detectable_auc_drop", window="1d"), rel=0.2)


def test_rejected_rows_come_with_examples_and_remedies(site, check):
    site.create(label=sa.Text, score=sa.Text)
    site.configure()
    site.add(["1", "0", "1", "0", "maybe", "maybe", "1"], ["0.9", "0.1", "0.8", "0.3", "0.5", "0.5", "0,7"])
    checked = check(site)
    assert checked.status == 0
    assert "3 of 7 rows are rejected" in checked.text
    assert re.search(r"2 for an unknown label: list it under classes.*'maybe'", checked.text)
    assert re.search(r"1 for .* non-numeric score: check columns.score.*'0,7'", checked.text)
    site.add(["maybe"] * 2, "0.5")
    assert check(site).status == 1


@pytest.mark.parametrize("kind", [TIME, sa.Text], ids=["timestamp", "text"])
def test_the_statements_for_missing_indexes_mend_them(any_site, check, kind):
    defined = sa.Column("id", sa.Integer), sa.Column("label", sa.Integer), sa.Column("Labeled at", kind)
    labels = sa.Table("My labels", sa.MetaData(), *defined)
    labels.create(any_site.engine)
    any_site.execute(
        labels.insert(), [{"id": id_, "label": id_ % 2, "Labeled at": any_site.at(id_)} for id_ in range(300)]
    )
    any_site.configure(label_source={"table": "My labels", "columns": {"labeled_at": "labeled at"}})
    history(any_site, 300)
    next(index for index in any_site.table.indexes if "predicted_at" in index.columns).drop(any_site.engine)
    statements = re.findall(r"(?:CREATE INDEX|ALTER TABLE) .*", check(any_site).text)
    assert sum("CREATE INDEX" in statement for statement in statements) == 2
    for statement in statements:
        execute(any_site.url, statement)
    assert "index" not in check(any_site).text


def test_a_view_gets_no_statement_that_would_fail(site, check):
    columns = "id, score, label, datetime(predicted_at) AS predicted_at, labeled_at"
    site.execute(sa.text(f"CREATE VIEW v AS SELECT {columns} FROM {site.table.name}"))
    site.configure(source={"table": "v"})
    text = check(site).text
    assert ("pass them through unchanged" in text, "CREATE INDEX" in text) == (True, False)


@pytest.mark.parametrize(
    ("turned", "means", "cause"),
    [(True, "positive", "set higher_score_means: negative"), (False, "negative", "without higher_score_means")],
)
def test_an_auc_below_a_half_gets_its_likely_cause(site, check, turned, means, cause):
    site.configure(higher_score_means=means)
    history(site, turned=turned)
    assert re.search(rf"the AUC is 0\.1\d\d, below 0\.5: .*{cause}", check(site).text)


def test_swapped_class_columns_are_named(site, check):
    site.create(score=None, a=sa.Double, b=sa.Double, c=sa.Double)
    site.configure(columns={"score": {"0": "a", "1": "c", "2": "b"}})
    random = np.random.default_rng(7)
    shares = random.dirichlet([1, 1, 1], 900)
    site.add([int(random.choice(3, p=row)) for row in shares], **dict(zip("abc", shares.T, strict=True)))
    assert re.findall(r"AUC of class (\d) is .* its own column", check(site).text) == ["1", "2"]


def test_local_times_read_as_utc_show_as_the_future(site, check):
    history(site, since=DAY, until=-9 * HOUR)
    assert re.search(r"predicted_at is in the future in 5\d\d rows, by up to 9h: .*source.timezone", check(site).text)
    site.configure(source={"timezone": "Asia/Tokyo"})
    assert "future" not in check(site).text


def test_a_stray_date_is_not_blamed_on_the_zone(site, check):
    site.add([1, 0, None], 0.5, age=[HOUR, HOUR, -900 * DAY])
    assert "such rows wait" in check(site).text


def test_ids_that_repeat_are_pointed_out_unless_versions_part_them(site, check):
    site.create(version=sa.Integer)
    site.configure()
    history(site, 400, id=np.arange(400) // 2, version=np.arange(400) % 2)
    assert "400 rows have 200 ids" in check(site).text
    site.configure(columns={"version": "version"}, champion="3")
    text = check(site).text
    assert ("ids repeat" in text, "champion's version, 3" in text) == (False, True)


def test_ids_that_repeat_only_from_one_large_batch_to_the_next(site, check):
    site.add([0, 1], 0.5, age=[2 * DAY, DAY], id=0)
    counter = "WITH RECURSIVE ids(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ids WHERE n < 59999)"
    copies = f"SELECT n, label, score, predicted_at FROM {site.table.name}, ids ORDER BY predicted_at"
    site.execute(sa.text(f"{counter} INSERT INTO {site.table.name} (id, label, score, predicted_at) {copies}"))
    assert "120,000 rows have 60,000 ids" in check(site).text


def test_labels_that_match_no_prediction(site, check):
    labels = site.new_table(id=sa.Integer, label=sa.Integer, labeled_at=TIME)
    site.execute(labels.insert(), [{"id": 9000, "label": 1, "labeled_at": site.at(0)}])
    site.configure(label_source={"table": str(labels.name)})
    history(site, 50)
    assert "check that label_source.columns.id" in check(site).text


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"windows": ["1d"]}, "set maturity: 3d"),
        ({"unlabeled": "negative", "maturity": "1d"}, "raise maturity to about 3d"),
    ],
)
def test_labels_slower_than_the_config_allows(site, check, settings, advice):
    site.configure(**settings)
    ages = np.linspace(9 * DAY, 0, 300)
    site.add([None if age < 3 * DAY else 1 for age in ages], 0.5, age=ages, label_age=ages - 3 * DAY)
    assert advice in check(site).text


def test_an_empty_source_and_an_old_one_are_usable_but_say_so(site, check):
    site.configure(windows=["1d"])
    assert "the source has no rows yet" in check(site).text
    history(site, since=400 * DAY, until=300 * DAY)
    checked = check(site)
    assert (checked.status, "add the window all" in checked.text) == (0, True)


def test_a_large_table_is_read_in_part_and_scaled_up(any_site, check):
    any_site.configure(windows=["1d", "30d"], maturity="5d")
    history(any_site, 8000, since=40 * DAY)
    checked = check(any_site, max_rows=1000)
    assert "only the newest, and the newest mature ones, were read" in checked.line("bounded")
    assert (checked.status, checked.traffic.rows_read) == (0, 1000)
    assert checked.line("1d").startswith("200 ")
    assert int(re.sub(r"\D", "", checked.line("30d").split()[0])) == pytest.approx(6000, rel=0.01)
    assert checked.line("30d").startswith("~")
    assert checked.line("baseline").startswith("likely to be found")


@pytest.mark.parametrize(("time", "status"), [("2026-03-02 12:00", 0), ("01/02/2024", 1)])
def test_a_large_table_whose_rows_share_one_time_is_bounded_too(site, check, time, status):
    site.create(predicted_at=sa.Text)
    site.configure()
    site.add([0, 1] * 2000, 0.5, predicted_at=time)
    checked = check(site, max_rows=500)
    assert (checked.status, checked.traffic.rows_read) == (status, 500)
    assert "~" not in checked.text.partition("scaled up")[2]


def test_a_mass_of_rows_without_a_time_is_left_unread(site, check):
    site.add([0, 1] * 1000, 0.5, predicted_at=None)
    history(site, 600)
    checked = check(site, max_rows=500)
    assert ("none without a readable time" in checked.line("bounded"), checked.traffic.rows_read) == (True, 500)


@pytest.mark.parametrize(("window", "words"), [("1d", "2026-02-22 12:00 UTC to"), ("30d", "likely to be found")])
def test_a_baseline_among_some_rows_is_given_only_if_the_daemon_would_choose_it(site, check, window, words):
    site.configure(windows=[window])
    history(site, 12_000, since=40 * DAY)
    assert check(site, max_rows=3000).line("baseline").startswith(words)


def test_a_large_label_table_is_bounded_too(site, check):
    labels = site.new_table(id=sa.Integer, label=sa.Integer, labeled_at=TIME)
    ages = np.linspace(40 * DAY, SECOND, 4000)
    site.add([None] * 4000, 0.5, age=ages)
    rows = [{"id": id_, "label": id_ % 2, "labeled_at": site.at(age)} for id_, age in enumerate(ages, 1)]
    site.execute(labels.insert(), rows)
    site.configure(label_source={"table": str(labels.name)})
    checked = check(site, max_rows=500)
    assert checked.line("classes") == "250 positive, 250 negative"
    assert checked.traffic.rows_read < 1200


def test_heavy_volume_gets_the_aggregate_hint_where_the_mode_exists(any_site, check, monkeypatch):
    history(any_site, 2000, since=2 * DAY)
    assert "aggregate" not in check(any_site, max_rows=500).text
    monkeypatch.setattr(volume, "HEAVY_ROWS_A_DAY", 900)
    assert ("set mode: aggregate" in check(any_site, max_rows=500).text) == any_site.url.startswith("postgresql")


def test_aggregate_mode_is_tried_on_the_newest_period(tmp_path, postgres_url, check):
    with Site(tmp_path, postgres_url) as site:
        site.configure(source={"mode": "aggregate"})
        site.add([1, 0, 1], [0.9, 0.1, 0.4], age=[MINUTE, MINUTE, DAY])
        checked = check(site)
    assert (checked.status, checked.line("classes")) == (0, "2 positive, 1 negative")
    assert checked.line("aggregate") == "the source counted 2 rows in the period from 2026-03-02 12:00 UTC"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"columns": {"decision": "action"}}, "no row's decision counts as flagged"),
        ({"columns": {"decision": "action"}, "decisions": {"flagged": "hold", "blocked": "deny"}}, "the decision deny"),
        ({"columns": {"amount": "action"}}, "no row has an amount above 0"),
    ],
)
def test_decisions_and_amounts_that_would_count_for_nothing_are_named(site, check, settings, said):
    site.create(action=sa.Text)
    site.configure(**settings)
    history(site, 200, action=["Hold", "denied"] * 100)
    assert said in " ".join(check(site).text.split())

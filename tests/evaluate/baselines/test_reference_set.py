"""A test set is a baseline from a model's first hour."""

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from pytest import approx
from sklearn.metrics import roc_auc_score

from monitor.errors import SourceError
from monitor.export.page.documents import Documents
from monitor.times import DAY, HOUR
from tests.support.site import Site
from tests.support.streams import probabilities


def write_set(site, auc=0.85, rows=6000, **columns):
    labels, scores = probabilities(np.random.default_rng(7), rows, auc, 0.2)
    pd.DataFrame({"label": labels, "score": scores, **columns}).to_csv(site.folder / "test.csv", index=False)
    return approx(roc_auc_score(labels, scores), abs=0.001)


def judged(got, **labels):
    return got.firing("alert_ready", window="1d", **labels)


def test_it_serves_every_alert_from_the_first_hour(traffic, site):
    auc = write_set(site)
    site.configure(windows=["1d"], baseline={"file": "test.csv"})
    traffic.past(HOUR, rate=3000)
    got = site.poll()
    assert judged(got) == {sample.labels["alert"] for sample in got.every("alert", window="1d")}
    assert (got.firing(), got("roc_auc", window="baseline")) == (set(), auc)
    assert got("baseline_start_timestamp_seconds") is None
    assert "auc_drop" in traffic.run(HOUR, rate=6000, auc=0.65)[-1].firing()


def test_it_outlives_its_file_and_follows_a_new_one(traffic, site):
    auc = write_set(site)
    traffic.past(HOUR, rate=3000, auc=0.7)
    for _ in range(2):
        site.configure(windows=["1d"], baseline={"file": "test.csv"})
        got = site.poll()
        assert ("auc_drop" in got.firing(), got("roc_auc", window="baseline")) == (True, auc)
        (site.folder / "test.csv").unlink(missing_ok=True)
    auc = write_set(site, auc=0.7)
    site.stop()
    got = site.poll()
    assert (got.firing(), got("roc_auc", window="baseline")) == (set(), auc)


def test_a_query_is_read_once(any_site):
    site, (labels, scores) = any_site, probabilities(np.random.default_rng(0), 1000, 0.85, 0.3)
    site.add_history(labels, scores, HOUR)
    for _ in range(2):
        site.configure(windows=["1d"], baseline={"query": f"SELECT label, score FROM {site.table.name}"})
        assert site.poll()("roc_auc", window="baseline") == approx(roc_auc_score(labels, scores))
        site.add_history(1 - labels, scores, HOUR)


def test_segments_are_held_to_their_own_rows_also_when_they_come_later(traffic, site):
    site.create(country=sa.String(2), channel=sa.String(3))
    write_set(site, country=["DE", "ES"] * 3000)
    site.configure(windows=["1d"], segments=["channel", "country"], baseline={"file": "test.csv"})
    traffic.past(HOUR, rate=3000, country="DE", channel="web")
    site.poll()
    [got] = traffic.run(HOUR, rate=1500, auc=0.65, country="ES", channel="web")
    assert {sample.labels["segment_value"] for sample in got.every("segment_alert") if sample.value} == {"ES"}
    assert got("segment_positives", window="baseline", segment_value="ES") > 500


def test_a_later_release_is_ranked_against_it_but_keeps_its_own_scale(traffic, site):
    site.create(release=sa.String(2))
    write_set(site)
    site.configure(windows=["1d"], columns={"version": "release"}, baseline={"file": "test.csv"})
    traffic.past(HOUR, rate=2000, release="a")
    assert "score_drift" in judged(site.poll(), model_version="a")
    site.now += DAY
    [got] = traffic.run(HOUR, rate=2000, scores=np.sqrt, release="b")
    assert judged(got, model_version="b") & {"auc_drop", "score_drift"} == {"auc_drop"}
    assert got.firing() <= {"predictions_stale", "labels_stale"}


def test_each_model_of_a_fleet_is_held_to_its_own_rows(traffic, site):
    site.create(shop=sa.String(2))
    write_set(site, shop=["a", "a", "b"] * 2000)
    site.configure(windows=["1d"], for_each="shop", baseline={"file": "test.csv"})
    for shop in "abc":
        traffic.past(HOUR, rate=300, shop=shop)
    site.runner.poll()
    baselines = {one.name: one.findings.versions[0].baseline for one in site.runner.snapshots}
    rows = {name: one and one.labeled.total.predictions[0] for name, one in baselines.items()}
    assert rows == {"m/a": 4000, "m/b": 2000, "m/c": None}


def test_aggregate_mode_with_versions_in_columns(tmp_path, postgres_url):
    with Site(tmp_path, postgres_url) as site:
        site.create(p_new=sa.Double)
        labels, scores = probabilities(np.random.default_rng(0), 2000, 0.85, 0.2)
        site.add_history(labels, scores, HOUR, p_new=np.roll(scores, 1))
        write_set(site, p_new=0.5)
        columns = {"score_by_version": {"a": "score", "b": "p_new"}}
        site.configure({"mode": "aggregate"}, windows=["1d"], columns=columns, baseline={"file": "test.csv"})
        got = site.poll()
        assert "auc_drop" in judged(got, model_version="a") - got.firing(model_version="a")
        assert "version_regression" in got.firing(model_version="b")


def test_bare_figures_name_the_alerts_that_they_leave_unready(traffic, site):
    site.configure(windows=["1d"], baseline={"roc_auc": 0.85})
    traffic.past(8 * DAY, rate=20)
    got = site.poll()
    unready = {sample.labels["alert"] for sample in got.every("alert_ready", window="1d") if not sample.value}
    reason = Documents().model(site.runner.snapshot)["baseline"]["reason"]
    assert set(reason.split("cannot serve ")[1].split(":")[0].split(", ")) == unready


def test_a_reset_replaces_it(traffic, site):
    write_set(site)
    site.configure(windows=["1d"], baseline={"file": "test.csv"})
    traffic.past(HOUR, rate=3000, auc=0.7)
    site.poll()
    site.runner.reset_baseline()
    site.stop()
    assert site.poll()("roc_auc", window="baseline") == approx(0.7, abs=0.03)


@pytest.mark.parametrize(
    ("text", "said"),
    [(None, "test.csv"), ("label,p\n1,0.5\n", "no column score"), ("label,score\nbad,0.5\n", "unknown label")],
)
def test_one_that_cannot_be_used_says_why(site, text, said):
    if text:
        (site.folder / "test.csv").write_text(text)
    site.configure(baseline={"file": "test.csv"})
    with pytest.raises(SourceError, match=f"reference set.*{said}"):
        site.poll()

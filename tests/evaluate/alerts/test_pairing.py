"""Versions that score the same ids are compared row by row."""

import numpy as np
import pytest
import sqlalchemy as sa
from pytest import approx

import aucmon
from monitor.evaluate.windows import samples
from monitor.times import DAY, HOUR
from tests.evaluate.alerts.test_versions import regressed
from tests.export.page.browser import card, chromium, new_tab
from tests.support.streams import probabilities


def rivals(rows, loss, ratio=0.1, seed=0):
    """Labels and two scores that agree as real versions do. The second ranks the positives lower by `loss`."""
    labels, scores = probabilities(random := np.random.default_rng(seed), rows, positive_ratio=ratio)
    odds = np.log(scores / (1 - scores)) - [[0], [loss]] * labels + random.normal(0, 0.15, (2, rows))
    return labels, *1 / (1 + np.exp(-odds))


@pytest.fixture
def add(site):
    site.create(release=sa.String(10))
    site.configure(windows=["1d"], columns={"version": "release"}, champion="a")

    def added(release, labels, scores, first_id=0, since=12 * HOUR):
        site.add_history(labels, scores, since, release=release, id=list(range(first_id, first_id + len(labels))))

    return added


def difference(got):
    return [got(f"version_auc_difference{end}", model_version="b") for end in ("", "_standard_error")]


def verdict(site):
    return site.runner.snapshot.findings.versions[-1].windows[0].rivalry.verdict


@pytest.mark.parametrize("shared", [2000, 900])
def test_shared_ids_give_delongs_paired_figures(site, add, shared):
    labels, old, new = rivals(2000, loss=0.35)
    add("a", labels, old)
    add("b", labels[:shared], new[:shared])
    got, exact = site.poll(), aucmon.compare(labels[:shared], old[:shared], new[:shared])
    assert difference(got) == approx([exact.difference, exact.standard_error])
    assert regressed(got) == {"b"}
    assert verdict(site).startswith("Worse than a: AUC -0.0")


def test_few_shared_ids_fall_back_to_all_rows(site, add):
    labels, old, new = rivals(3950, loss=0.35)
    add("a", labels[:2000], old[:2000])
    add("b", labels[1950:], new[1950:], first_id=1950)
    got = site.poll()
    a, b = ([got(name, model_version=version) for name in ("roc_auc", "roc_auc_standard_error")] for version in "ab")
    assert difference(got) == approx([b[0] - a[0], np.hypot(a[1], b[1])])


@pytest.mark.parametrize(
    ("rows", "loss", "said"),
    [(2000, -0.3, "Better than a"), (4000, 0, "As good as a"), (300, 0, "more labels"), (60, 0, "20 labels")],
)
def test_the_verdict(site, add, rows, loss, said):
    labels, old, new = rivals(rows, loss)
    add("a", labels, old)
    add("b", labels, new)
    assert regressed(site.poll()) == set()
    assert said in verdict(site)


def test_the_verdict_is_in_reports_and_on_the_page(site, add):
    site.use_real_time()
    labels, old, new = rivals(2000, loss=-0.3)
    add("a", labels, old)
    add("b", labels, new)
    assert "Version b, window 1d: Better than a" in site.command("report").stdout
    with chromium() as browser, new_tab(browser) as tab:
        tab.set_content(site.command("report", "--format", "html").stdout)
        assert "b: Better than a" in card(tab, "Versions").first.inner_text()


def test_a_sample_follows_the_window_and_is_refilled_when_that_drains(site, add, monkeypatch):
    monkeypatch.setattr(samples, "MOST_ROWS", 500)
    labels, old, new = rivals(6000, loss=0.35, ratio=0.3)
    add("a", labels, old)
    add("b", labels, new)
    (value, error), exact = difference(site.poll()), aucmon.compare(labels, old, new)
    assert exact.standard_error < error < 3 * exact.standard_error
    assert value == approx(exact.difference, abs=3 * error)

    site.now += DAY
    labels, old, new = rivals(400, loss=-0.3, ratio=0.3, seed=1)
    add("a", labels, old, first_id=10_000)
    add("b", labels, new, first_id=10_000)
    exact = aucmon.compare(labels, old, new)
    assert difference(site.poll()) == approx([exact.difference, exact.standard_error])


def test_versions_in_columns_side_by_side(any_site):
    site, (labels, old, new) = any_site, rivals(1500, loss=0.35)
    site.create(p_new=sa.Double)
    site.configure(windows=["1d"], columns={"score_by_version": {"z": "score", "b": "p_new"}})
    site.add_history(labels, old, HOUR, p_new=[None] * 300 + new[300:].tolist())
    got, exact = site.poll(), aucmon.compare(labels[300:], old[300:], new[300:])
    assert difference(got) == approx([exact.difference, exact.standard_error])
    assert [got("predictions", model_version=version) for version in "zb"] == [1500, 1200]
    assert got("rejected_ratio") == 0


def test_ids_that_are_reused_after_a_purge_are_paired_once(site, add):
    labels, old, new = rivals(2500, loss=0.35)
    for rows, since in ((slice(1000), 20 * HOUR), (slice(1000, 2000), 8 * HOUR)):
        for release, scores in (("a", old), ("b", new)):
            ids = range(rows.start or 0, rows.stop)
            site.add_history(labels[rows], scores[rows], since, since - 6 * HOUR, release=release, id=ids)
    site.poll()
    site.execute(site.table.delete().where(site.table.c.id < 1000))
    site.audit()
    site.now += HOUR
    add("a", labels[2000:], old[2000:], since=HOUR)
    add("b", labels[2000:], new[2000:], since=HOUR)
    got = site.poll()
    assert got("predictions", model_version="b", window="1d") == 2500
    assert difference(got)[0] == approx(aucmon.compare(labels, old, new).difference, abs=0.01)

"""`aucmon explain` on a configured model."""

import io
import json
from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa
from playwright.sync_api import expect
from pytest import approx

from monitor.cli.logs import as_text
from monitor.export.page import documents
from monitor.export.page.documents import Documents
from monitor.export.report.document import model_report
from monitor.export.report.terminal import Terminal
from monitor.inspection.explain import sampling
from monitor.inspection.explain.models import Choice, explain_model
from monitor.runner.loading import LoadedModel
from monitor.sync.base import Traffic
from monitor.times import DAY, HOUR, Span
from tests.export.page.browser import chromium, new_tab
from tests.support.drifting import ages, calibrated, scramble
from tests.support.site import TIME, Site

AGE = ages(4, 100)
BROKEN = AGE < 30 * HOUR


def fill(site, types=None, **columns):
    """Four days, in the last 30 hours of which the scores of one device mean nothing."""
    random = np.random.default_rng(5)
    (labels, scores), device = calibrated(random, len(AGE)), random.choice(["app", "web", "till"], len(AGE))
    scramble(random, scores, BROKEN & (device == "web"))
    site.create(device=sa.Unicode(9), **types or {})
    site.add(labels, scores, AGE, device=device, **{name: make(scores) for name, make in columns.items()})
    return labels


def explained(site, choice=None, **settings):
    if settings or not site.store:
        dates = {"from": site.at(4 * DAY).isoformat(), "to": site.at(2 * DAY).isoformat()}
        site.configure(windows=["1d"], baseline=dates, **settings)
        site.poll()
    with closing(LoadedModel("m", site.runner.snapshot.model, site.store, Traffic())) as loaded:
        found = explain_model(loaded, site.runner.snapshot, choice or Choice())
    return found, [one["where"] for one in found["slices"]]


def test_weights_and_a_release_with_another_score_scale(site):
    types = {"w": sa.Double, "release": sa.Unicode(9), "raw": sa.Double}
    more = {"raw": lambda scores: np.where(BROKEN, 900 * scores**2, scores), "w": lambda _: 1 + AGE % 3}
    fill(site, types, release=lambda _: np.where(BROKEN, "b", "a"), **more)
    found, named = explained(site, Choice(by=["DEVICE"]), columns={"score": "raw", "weight": "w", "version": "release"})
    assert (found["version"], found["cause"], named) == ("b", "model", [{"device": "web"}])
    assert found["began"]["coincides_with"] == ["the release of b"]


@pytest.mark.parametrize("mode", ["rows", "aggregate"])
def test_both_modes_on_postgres(tmp_path, postgres_url, mode):
    with Site(tmp_path, postgres_url) as site:
        fill(site)
        found, named = explained(site, source={"mode": mode})
    assert (found["cause"], named) == ("model", [{"device": "web"}])
    assert found["began"]["earliest"] <= site.at(30 * HOUR).isoformat() <= found["began"]["latest"]


def test_many_classes(site):
    fill(site, {"other": sa.Double}, other=lambda scores: 1 - scores)
    assert explained(site, columns={"score": {"0": "other", "1": "score"}})[1] == [{"device": "web"}]


def test_a_label_table_and_a_bounded_sample(site, monkeypatch):
    monkeypatch.setattr(sampling, "_ENOUGH_LABELS", 600)
    monkeypatch.setattr(sampling, "_ROWS_OF_A_LABEL", 600)
    labels = fill(site, {"label": None, "labeled_at": None})
    table = site.new_table(id=sa.BigInteger, label=sa.Integer, labeled_at=TIME)
    rows = enumerate(zip(labels.tolist(), AGE, strict=True), 1)
    site.execute(table.insert(), [{"id": n, "label": label, "labeled_at": site.at(age)} for n, (label, age) in rows])
    found, named = explained(site, label_source={"table": str(table.name)})
    assert named == [{"device": "web"}]
    assert found["slices"][0]["share_of_rows"] == approx(1 / 3, abs=0.05)


def test_a_column_that_only_marks_the_time_since_the_change_is_not_named(site):
    random = np.random.default_rng(7)
    labels, scores = calibrated(random, len(AGE))
    scramble(random, scores, AGE < 12 * HOUR)
    site.create(batch=sa.Unicode(9), added=sa.Double)
    added = np.where(AGE < 13 * HOUR, random.random(len(AGE)), None)
    site.add(labels, scores, AGE, batch=np.where(AGE // (12 * HOUR) % 2, "a", "b"), added=added)
    found, named = explained(site)
    assert (found["cause"], named) == ("model", [])
    assert all(f"{name}, which is tied to the time" in found["notes"][0] for name in ("batch", "added"))


def test_a_past_span(site):
    fill(site)
    assert explained(site, Choice(span=Span(site.now - 2 * DAY, site.now - 30 * HOUR)))[0]["cause"] is None
    assert explained(site, Choice(span=Span(site.now - 30 * HOUR, site.now)))[1] == [{"device": "web"}]


def test_a_purged_baseline_leaves_the_segments(site):
    fill(site)
    explained(site, segments=["device"])
    site.execute(site.table.delete().where(site.table.c.predicted_at < site.at(40 * HOUR)))
    found, named = explained(site)
    assert named == [{"device": "web"}]
    assert "baseline's rows are purged" in found["notes"][0]


def test_the_command_says_what_is_missing(site):
    fill(site.use_real_time())
    site.configure(windows=["1d"])
    [found] = json.loads(site.command("explain", "--format", "json").stdout)["models"]
    assert found["missing"] == "no baseline has enough labels"


def test_the_report_and_the_command_show_the_sentences_in_a_browser(site):
    fill(site.use_real_time())
    explained(site, segments=["device"])
    with chromium() as browser, new_tab(browser) as tab:
        for command in ("explain", "report"):
            (path := site.folder / f"{command}.html").write_text(site.command(command, "--format", "html").stdout)
            tab.goto(path.as_uri())
            expect(tab.locator(".explanation")).to_contain_text("Where: device = web")
        expect(tab.locator(".summary")).to_contain_text("Where: device = web")
        tab.get_by_role("group", name="Rows").get_by_role("button", name="device = web").click()
        expect(tab.locator(".legend", has_text="Began")).to_contain_text("device = web")


def test_the_terminal_keeps_to_its_width_and_loses_no_figure(site):
    fill(site)
    explained(site, segments=["device"], top_shares=[0.01, 0.1])
    text, report = io.StringIO(), model_report(site.runner.snapshot, with_charts=False)
    report["versions"][0]["explanations"][0]["sentences"][0] += " And more." * 20
    Terminal(as_text, text).show({"models": [report], "is_past": False}, None)
    assert max(map(len, text.getvalue().splitlines())) <= 120
    assert "\\n" not in text.getvalue()
    assert all(words in text.getvalue() for words in ("Where: device = web", "Recall in top 0.1", "Top lift"))


def test_the_broken_class_is_named_and_shown_first(site):
    random, names = np.random.default_rng(6), ["cat", "dog", "fox"]
    truth = random.integers(3, size=len(AGE))
    odds = np.exp(random.normal(size=(len(AGE), 3)) + 2 * np.eye(3)[np.where(BROKEN & (truth == 2), 1, truth)])
    site.create(score=None, label=sa.Text, **dict.fromkeys(names, sa.Double))
    site.add(np.array(names)[truth], None, AGE, **dict(zip(names, odds.T / odds.sum(axis=1), strict=True)))
    found, _ = explained(site, columns={"score": {name: name for name in names}})
    assert "The class that moved most is fox" in found["sentences"][2]
    assert Documents().detail(site.runner.snapshot, documents.Choice())["class"] == "fox"


def test_a_broken_segment_is_drawn_for_a_model_with_amounts_and_decisions(site):
    more = {"amount": lambda _: 1.0 + AGE % 7, "action": lambda scores: np.where(scores > 0.5, "review", "pay")}
    fill(site, {"amount": sa.Double, "action": sa.Unicode(9)}, **more)
    columns = {"amount": "amount", "decision": "action"}
    explained(site, segments=["device"], columns=columns, decisions={"flagged": "review"}, costs={"fn": "amount"})
    [version] = Documents().model(site.runner.snapshot)["versions"]
    periods = [one for one in version["segment_timelines"]["device = web"] if one["auc"] is not None]
    assert np.mean([one["auc"] for one in periods]) == approx(0.5, abs=0.1)

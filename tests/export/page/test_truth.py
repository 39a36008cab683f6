"""The page says no more, and no less, than the data does."""

import re
from importlib.resources import files

import numpy as np
import pytest
from playwright.sync_api import expect

from monitor.evaluate.snapshot import AlertId, AlertStatus, Blindness, Part
from monitor.export.alert_kinds import ALERT_KINDS, leaders
from monitor.export.page.documents import Choice, Documents
from monitor.export.report import rounding
from monitor.settings.alerts import Alerts
from monitor.times import DAY, HOUR, spell_instant
from tests.export.page.browser import card, drawn, new_tab
from tests.export.page.models import HASHES, polled, with_findings
from tests.support.streams import logits, probabilities, sigmoid

NORTH = Part("shop", "north")


def firing(snapshot, *alerts, evidence="Evidence."):
    return with_findings(
        snapshot, alerts=[AlertStatus(alert, True, snapshot.findings.at, evidence) for alert in alerts]
    )


@pytest.mark.parametrize(
    ("alerts", "expected"),
    [
        (
            ["score_collapse", "ks_drop", "auc_drop"],
            {"auc_drop": None, "score_collapse": "auc_drop", "ks_drop": "auc_drop"},
        ),
        (["score_drift", "score_collapse"], {"score_collapse": None, "score_drift": "score_collapse"}),
        (
            ["estimated_auc_drop", "auc_drop", "inverted"],
            {"inverted": None, "auc_drop": "inverted", "estimated_auc_drop": "inverted"},
        ),
        (["labels_stale", "score_drift"], {"labels_stale": None, "score_drift": None}),
    ],
)
def test_the_alert_that_explains_most_leads(alerts, expected):
    assert [(alert.name, leader) for alert, leader in leaders(map(AlertId, alerts)).items()] == list(expected.items())


def test_an_alert_explains_nothing_in_another_version_or_beyond_its_segment():
    apart = [AlertId("auc_drop", "a"), AlertId("ks_drop", "b"), AlertId("auc_drop", "b", part=NORTH)]
    assert leaders(apart) == dict.fromkeys(apart)
    assert leaders([*apart, AlertId("inverted", "b", part=NORTH)])[apart[-1]] == "inverted"


def test_alerts_explain_only_real_ones_that_come_after_them():
    order = list(ALERT_KINDS)
    for place, name in enumerate(order):
        assert {name, *ALERT_KINDS[name].explains} <= Alerts.model_fields.keys() - order[:place]


def test_a_plain_fall_leads_with_the_auc_and_times_are_in_one_zone(browser, daemon, made):
    snapshot = made("troubled").snapshot
    alerts = [AlertId(name, "v1", "1d") for name in ("score_collapse", "auc_drop")]
    daemon.show(firing(snapshot, *alerts, evidence=f"Since {spell_instant(snapshot.findings.at - HOUR)}."))
    with new_tab(browser, timezone_id="Asia/Kolkata") as tab:
        tab.clock.set_fixed_time("2026-03-03")
        tab.goto(daemon.url)
        (entry := tab.locator(".alerts li")).wait_for()
        expect(entry).to_have_text(re.compile(r"^AUC has dropped.*fired Mar 2, 17:50.*Since Mar 2, 16:50\."))
        expect(entry.get_by_text("The scores have collapsed")).to_be_hidden()
        expect(entry.locator("summary")).to_have_text("Following from it: score_collapse")
        expect(tab.locator(".alerts")).to_contain_text("can differ from those below")
        expect(tab.locator("body")).not_to_contain_text(re.compile("UTC|AUC cannot see"))


def test_checks_show_a_segments_alert_and_blindness_shows_beside_it(tab, daemon, made):
    snapshot = firing(made("troubled").snapshot, AlertId("auc_drop", "v1", "1d", NORTH))
    quiet = [AlertStatus(AlertId("auc_drop", "v1", window), True) for window in ("1h", "1d", "2d")]
    alerts = [*quiet, *snapshot.findings.alerts]
    daemon.show(with_findings(snapshot, alerts=alerts, blindness=Blindness.LABELS_STALE))
    tab.goto(daemon.url)
    expect(card(tab, "Checks").locator(".badge")).to_have_text(["OK", "In part", "OK"])
    expect(tab.locator(".notice")).to_contain_text("labels have stopped coming")


def test_spans_versions_and_the_baseline_are_told_apart(browser, daemon, made):
    daemon.show(snapshot := made("releases").snapshot)
    with new_tab(browser, timezone_id="UTC") as tab:
        tab.clock.set_fixed_time("2026-03-03")
        tab.goto(f"{daemon.url}#window=7d&version={HASHES[-2]}")
        dates = tab.locator(".dates")
        expect(dates).to_contain_text("Predictions and PSI: Feb 23, 12:20 to Mar 2, 12:20")
        expect(dates).to_contain_text("need labels: Feb 22, 12:20 to Mar 1, 12:20")
        expect(dates).to_contain_text(snapshot.findings.baseline.reason)
        expect(dates).to_contain_text("no longer served")
        expect(tab.locator(".tiles > div").nth(-2)).to_have_text(re.compile(r"Predictions1,(199|200)mature or not"))
        expect(tab.locator(".tiles > div").last).to_have_text(re.compile(r"Mature rows1,(799|800)100\.0% labeled"))
        expect(card(tab, "Windows").locator("tbody th").first).to_have_text("2dFeb 27, 12:20 to Mar 1, 12:20")
        chart = drawn(card(tab, "AUC by prediction period"))
        assert len({series["colour"] for label, series in chart.items() if label.startswith("Version")}) == 9
        assert tab.get_by_role("group", name="Versions").evaluate("(table) => table.scrollWidth <= table.clientWidth")


def test_a_period_with_one_positive_is_no_collapse_and_no_band_is_clipped(tab, daemon, site):
    site.configure(windows=["60d"])
    site.add_history(*probabilities(np.random.default_rng(1), 500, positive_ratio=0.4), since=9 * DAY, until=4 * DAY)
    site.add([1] + [0] * 99, np.linspace(0, 1, 100), age=2 * DAY)
    daemon.show(snapshot := polled(site))
    tab.goto(daemon.url)
    chart = drawn(card(tab, "AUC by prediction period"))
    *earlier, last = Documents().model(snapshot)["versions"][0]["timeline"]
    band = [period[end] for period in earlier if period["enough_labels"] for end in ("auc_low", "auc_high")]
    assert (last["auc"], chart["AUC"]["y"][-1], chart["Few labels"]["y"][-1]) == (0, None, chart["ends"][0])
    assert 0.5 < chart["ends"][0] <= min(band) < max(band) <= chart["ends"][1]


def test_log_calibration_keeps_the_groups_that_have_no_positives(tab, daemon, site):
    labels, z = logits(np.random.default_rng(1), 3000, auc=0.97, positive_ratio=0.02)
    site.add_history(labels, sigmoid(2.7 * z - 8), since=DAY)
    daemon.show(snapshot := polled(site))
    tab.goto(daemon.url)
    chart, rates = (
        drawn(card(tab, "Calibration")),
        Documents().detail(snapshot, Choice())["calibration"]["positive_ratio"],
    )
    assert (chart["scale"], len(chart["All time"]["y"])) == ("logarithmic", len(rates))
    assert chart["No positives"]["y"] == [chart["ends"][0]] * rates.count(0) != []


def test_no_threshold_is_advised_that_is_worse_than_chance(site):
    labels, scores = probabilities(np.random.default_rng(1), 1000, positive_ratio=0.3)
    site.add_history(labels, 1 - scores, since=DAY)
    advice = {row["rule"]: row for row in Documents().detail(polled(site), Choice())["advice"]}
    assert advice.keys() == {"configured 0.5", "FPR <= 0.01", "FPR <= 0.1"}


def test_tied_deciles_are_named_for_the_tenths_that_they_hold(tab, daemon, site):
    site.add_history([1, 0] * 500, np.repeat([0.9, 0.7, 0.3], [60, 640, 300]), since=DAY)
    daemon.show(polled(site))
    tab.goto(daemon.url)
    expect(card(tab, "Deciles").locator("tbody th")).to_have_text(["1", "2\u20137", "8\u201310"])


def test_equal_scores_have_no_gap(site):
    site.add_history(np.arange(1000) % 7 == 0, 0.37, since=DAY)
    assert Documents().model(polled(site))["versions"][0]["windows"][0]["mean_score_gap"] == 0


def test_rounding_hides_no_side_of_a_limit_and_no_width_of_an_interval():
    rates = [rounding.percent(rate, [0.01]) for rate in (0.00996, 0.01, 0.01004, 0.0123, 0.99996, 1)]
    assert rates == ["0.996%", "1.0%", "1.004%", "1.2%", "99.996%", "100.0%"]
    assert rounding.interval(0.99962, 0.99998) == ("0.9996", "1.0000")
    assert rounding.fixed(-1e-9) == "0.000"


def test_the_page_rounds_as_the_terminal_does(tab):
    random = np.random.default_rng(1)
    wide = random.choice([-1, 1], 500) * 10 ** random.uniform(-3, 7, 500)
    shares = [*10 ** random.uniform(-9, 0, 500), *(np.arange(65) / 64), *(0.01 + random.normal(0, 1e-5, 50))]
    tab.add_script_tag(content=(files("monitor.export.page") / "static/common/numbers.js").read_text("utf-8"))
    for name, values in {
        "fixed": [*wide, *shares],
        "significant": [*wide, *shares],
        "amount": [*wide, 0, 2500.5],
    }.items():
        assert tab.evaluate(f"(all) => all.map((one) => {name}(one))", values) == list(
            map(getattr(rounding, name), values)
        )
    in_page = tab.evaluate("(all) => all.map((one) => percent(one, [0.01]))", shares)
    assert in_page == [rounding.percent(share, [0.01]) for share in shares]
    assert tab.evaluate("interval({ auc_low: 0.99962, auc_high: 0.99998 })") == "0.9996 to 1.0000"


def test_a_threshold_next_to_a_tied_score_is_spelled_by_that_score():
    above, below = np.nextafter(0.32017, [1, 0]).tolist()
    assert [rounding.threshold(one, flags_higher=True) for one in (above, 0.32017, below, 5e-324)] == [
        "> 0.32017",
        "0.32017",
        repr(below),
        "> 0",
    ]
    assert [rounding.threshold(one, flags_higher=False) for one in (above, below, 0.0)] == [
        repr(above),
        "< 0.32017",
        "0",
    ]

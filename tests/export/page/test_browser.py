"""The page in Chromium."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from sklearn.metrics import brier_score_loss, f1_score, precision_score, recall_score

from monitor.evaluate.snapshot import Health
from monitor.times import SECOND
from tests.export.page.browser import card, new_tab, refresh, threshold_field
from tests.export.page.models import MARKUP, polled


def test_trouble_is_told_in_plain_words_and_markup_stays_text(tab, daemon, made):
    daemon.show(replace(made("spread").snapshot, name="calm"), replace(made("troubled").snapshot, name=MARKUP))
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(daemon.url)
    expect(tab.locator(".models strong")).to_have_text([MARKUP, "calm"])
    expect(tab.locator(".models .badge")).to_have_text(["Alerting", "Cannot tell yet"])
    expect(tab.locator(".alerts")).to_contain_text("AUC has dropped")
    expect(card(tab, "Segments").locator("tbody th").first).to_contain_text(MARKUP)
    expect(card(tab, "Versions").locator("tbody tr")).to_have_count(2)
    expect(card(tab, "History")).to_contain_text(f"shop = {MARKUP}")
    expect(tab.locator("canvas")).to_have_count(6)
    expect(tab.locator("img")).to_have_count(0)
    assert all(url.startswith(daemon.url) for url in requests)


def test_many_models_get_a_line_each_with_the_worst_first(tab, daemon, made):
    calm = [replace(made("spread").snapshot, name=f"m/{number}") for number in range(12)]
    daemon.show(*calm, replace(made("troubled").snapshot, name="m/worst"))
    tab.goto(daemon.url)
    lines = tab.locator(".models a")
    expect(lines).to_have_count(13)
    expect(lines.first).to_contain_text(re.compile(r"m/worst.*Alerting.*0\.\d{3}"))
    expect(lines.first.locator(".figure b")).to_be_visible()
    assert lines.first.bounding_box()["height"] < 50


def test_brier_score_and_log_loss_are_shown_for_probabilities_alone(tab, daemon, made):
    model = made("spread")
    daemon.show(model.snapshot)
    tab.goto(daemon.url)
    brier = f"{brier_score_loss(model.labels, model.scores):.3g}"
    expect(tab.locator(".tiles > div", has_text="Brier score")).to_contain_text(brier)
    expect(card(tab, "Windows")).to_contain_text("Log loss")
    daemon.show(made("logits").snapshot)
    refresh(tab)
    expect(tab.locator(".tiles > div")).to_have_count(6)
    expect(card(tab, "Windows")).not_to_contain_text("Log loss")


def test_the_page_takes_its_figures_from_the_data(tab, daemon, made):
    def with_another_tile(route):
        document = route.fetch().json()
        next(figure for figure in document["figures"] if figure["key"] == "recall_at_fpr")["shown"].append("tile")
        route.fulfill(json=document)

    daemon.show(made("spread").snapshot)
    tab.route(re.compile(r"/api/model\?"), with_another_tile)
    tab.goto(daemon.url)
    tiles = tab.locator(".tiles > div", has_text="Recall at FPR")
    expect(tiles).to_have_text([re.compile(r"FPR 0\.01\d+\.\d%"), re.compile(r"FPR 0\.1\d+\.\d%")])


@pytest.mark.parametrize(("today", "shown"), [("2026-03-09", "Mar 2, 12:19"), ("2027-03-09", "Mar 2, 2026, 12:19")])
def test_a_date_has_its_year_unless_it_is_recent(browser, daemon, made, today, shown):
    daemon.show(made("spread").snapshot)
    with new_tab(browser, timezone_id="UTC") as tab:
        tab.clock.set_fixed_time(today)
        tab.goto(daemon.url)
        expect(tab.locator(".facts")).to_contain_text(f"newest prediction {shown}")


@pytest.mark.parametrize("shape", ["squeezed", "scorecard"])
def test_the_matrix_is_that_of_the_threshold_shown(tab, daemon, made, shape):
    daemon.show((model := made(shape)).snapshot)
    tab.goto(daemon.url)
    slider, seen = tab.get_by_role("slider", name="Threshold"), set()
    for key in ("Home", "PageUp", "ArrowRight", "End", "PageDown"):
        slider.press(key)
        seen.add(threshold := float(threshold_field(tab).input_value()))
        chosen = model.scores <= threshold if shape == "scorecard" else model.scores >= threshold
        cells = {"tp": (True, 1), "fp": (True, 0), "fn": (False, 1), "tn": (False, 0)}
        for outcome, (is_flagged, label) in cells.items():
            rows = (chosen == is_flagged) & (model.labels == label)
            shown = float(tab.locator(f"[data-outcome={outcome}] b").text_content().replace(",", ""))
            assert shown == (rows.sum() if model.weights is None else pytest.approx(rows @ model.weights, abs=0.5))
    assert len(seen) == 5


def test_the_sliders_rates_are_those_of_scikit_learn(tab, daemon, made):
    daemon.show((model := made("spread")).snapshot)
    tab.goto(daemon.url)
    tab.get_by_role("slider", name="Threshold").press("PageDown")
    flagged = model.scores >= float(threshold_field(tab).input_value())
    expect(tab.locator(".rates > div")).to_have_text(
        [
            f"Recall{recall_score(model.labels, flagged):.1%}",
            f"FPR{flagged[model.labels == 0].mean():.1%}",
            f"Precision{precision_score(model.labels, flagged):.1%}",
            f"F1{f1_score(model.labels, flagged):.3f}",
            f"Flagged{flagged.mean():.1%}",
        ]
    )


def test_models_and_classes_are_chosen_by_keyboard(tab, daemon, made):
    daemon.show(made("constant").snapshot, replace(made("multiclass").snapshot, name="pets"))
    tab.goto(daemon.url)
    expect(tab.locator("h2")).to_have_text("m")
    for key in ("Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("h2")).to_have_text("pets")
    tab.get_by_role("button", name="fox", exact=True).press("Space")
    expect(tab.get_by_role("button", name="fox", exact=True)).to_have_attribute("aria-pressed", "true")


def test_each_state_says_what_it_is(tab, daemon, made, site):
    good, empty = made("spread").snapshot, polled(site)
    site.add([7, 7, None], 0.5)
    states = {
        "1,234 rows read": replace(good, findings=None, health=Health(SECOND, polls=1, progress=0.4, rows_read=1234)),
        "Nothing has been counted yet": replace(good, findings=None, health=Health(SECOND, polls=1, poll_failures=1)),
        "The figures are from": replace(good, health=replace(good.health, source_up=False, poll_failures=1)),
        "No predictions yet": empty,
        "2 of 3 rows cannot be used": polled(site),
        "there is no baseline": good,
    }
    daemon.show(active=False)
    tab.goto(daemon.url)
    expect(tab.locator(".notice")).to_contain_text("Standing by")
    for words, snapshot in states.items():
        daemon.show(snapshot)
        refresh(tab)
        expect(tab.locator(".notice")).to_contain_text(words)

    tab.route("**/api/**", lambda route: route.abort())
    refresh(tab)
    expect(tab.get_by_role("status").first).to_contain_text("aucmon does not answer")
    expect(tab.locator("canvas")).to_have_count(6)
    tab.unroute("**/api/**")
    refresh(tab)
    expect(tab.get_by_role("status").first).to_be_empty()


def test_it_fits_a_phone_in_the_dark(browser, daemon, made):
    daemon.show(replace(made("troubled").snapshot, name="long_name" * 20))
    with new_tab(browser, viewport={"width": 360, "height": 740}, color_scheme="dark") as tab:
        tab.goto(daemon.url)
        expect(tab.locator("canvas")).to_have_count(6)
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        expect(tab.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")


@pytest.mark.parametrize("prefix", ["tools/aucmon/", "tools/aucmon"])
def test_it_works_behind_a_path_prefix(tab, daemon, made, prefix):
    def proxy(route):
        _, found, rest = route.request.url.partition("/tools/aucmon")
        route.fulfill(response=route.fetch(url=daemon.url + rest.lstrip("/"))) if found else route.abort()

    daemon.show(made("spread").snapshot)
    tab.route("**/*", proxy)
    tab.goto(daemon.url + prefix)
    expect(tab.locator("canvas")).to_have_count(6)
    tab.unroute_all(behavior="ignoreErrors")

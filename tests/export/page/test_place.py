"""The page keeps the reader's place, and its address holds what they chose."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.export.page.browser import card, new_tab, refresh, threshold_field
from tests.export.page.models import MARKUP, without_alerts

FLAGGED = (
    "[...document.querySelectorAll('[data-outcome$=p] b')].reduce((sum, b) => sum + +b.textContent.replace(',', ''), 0)"
)


def pick(tab, name):
    tab.locator(".picker").get_by_role("button", name=name, exact=True).click()
    expect(tab.locator(".picker").get_by_role("button", name=name, exact=True)).to_have_attribute(
        "aria-pressed", "true"
    )


def test_nothing_moves_when_an_alert_arrives(browser, daemon, made):
    troubled, calm = made("releases").snapshot, replace(made("spread").snapshot, name="calm")

    def stays(element):
        daemon.show(calm, troubled)
        before = element.bounding_box()
        refresh(tab)
        expect(tab.locator(".alerts")).to_be_attached()
        assert element.bounding_box() == pytest.approx(before, abs=1)

    def calm_down():
        daemon.show(calm, without_alerts(troubled))
        refresh(tab)
        expect(tab.locator(".alerts")).not_to_be_attached()

    with new_tab(browser, viewport={"width": 700, "height": 800}) as tab:
        daemon.show(calm, without_alerts(troubled))
        tab.goto(f"{daemon.url}#model=m")
        for control in (tab.get_by_role("combobox"), tab.get_by_role("slider")):
            control.focus()
            stays(control)
            expect(control).to_be_focused()
            calm_down()

        table = tab.get_by_role("group", name="Windows")
        table.click(position={"x": 2, "y": 2})
        table.evaluate(
            "(table) => { table.scrollLeft = 120; getSelection().selectAllChildren(table.querySelector('b')); }"
        )
        selected = tab.evaluate("String(getSelection())")
        stays(table)
        assert (table.evaluate("(table) => table.scrollLeft"), tab.evaluate("String(getSelection())")) == (
            120,
            selected,
        )
        assert re.fullmatch(r"0\.\d{3}", selected)

        (tile := tab.locator(".models a", has_text="AUC over 2d")).focus()
        calm_down()
        expect(tile).to_be_focused()


def test_a_threshold_stays_through_a_refresh_that_moves_the_bins(tab, daemon, made):
    daemon.show(made("spread").snapshot)
    tab.goto(daemon.url)
    tab.get_by_role("slider").press("PageUp")
    threshold = threshold_field(tab).input_value()
    threshold_field(tab).select_text()
    daemon.show(made("both ends").snapshot)
    refresh(tab)
    expect(card(tab, "Threshold")).to_contain_text("share a bin")
    selected = threshold_field(tab).evaluate("(field) => field.value.slice(field.selectionStart, field.selectionEnd)")
    assert selected == threshold
    assert len(threshold) > 10


@pytest.mark.parametrize(("shape", "typed"), [("spread", "0.43"), ("spread", "-1e3"), ("scorecard", "633.5")])
def test_any_threshold_can_be_typed_and_says_how_sure_its_counts_are(tab, daemon, made, shape, typed):
    daemon.show((model := made(shape)).snapshot)
    tab.goto(daemon.url)
    threshold_field(tab).clear()
    threshold_field(tab).press_sequentially(typed)
    expect(threshold_field(tab)).to_have_value(typed)
    doubt = re.search(r"up to ([\d.]+) more", tab.locator(".doubt").text_content())
    exact = (model.scores <= 633.5) @ model.weights if shape == "scorecard" else (model.scores >= float(typed)).sum()
    assert -1 <= exact - tab.evaluate(FLAGGED) <= (float(doubt[1]) if doubt else 0) + 1 < 20
    assert not (doubt and shape == "scorecard")


def test_the_arrow_keys_reach_every_bin_edge(tab, daemon, made):
    daemon.show(made("spread").snapshot)
    edges = sorted(
        filter(None, tab.request.get(f"{daemon.url}api/model?name=m").json()["detail"]["curve"]["threshold"])
    )
    tab.goto(daemon.url)
    for key, edge in (("End", edges[-1]), ("ArrowLeft", edges[-2]), ("ArrowLeft", edges[-3])):
        tab.get_by_role("slider").press(key)
        assert float(threshold_field(tab).input_value()) == edge
    assert len(edges) > 400


def test_each_class_has_its_own_threshold_in_the_address(tab, daemon, made):
    daemon.show(made("multiclass").snapshot)
    tab.goto(daemon.url)
    threshold_field(tab).fill("0.7")
    pick(tab, "dog")
    expect(threshold_field(tab)).to_have_value("0.5")
    threshold_field(tab).fill("0.2")
    expect(tab).to_have_url(re.compile(r"threshold\.cat=0\.7&threshold\.dog=0\.2"))
    tab.reload()
    expect(threshold_field(tab)).to_have_value("0.2")
    for title in ("ROC curve", "Precision and recall", "Scores by class", "KS plot", "Calibration", "Deciles"):
        expect(card(tab, f"{title}: dog")).to_be_attached()
    pick(tab, "cat")
    expect(threshold_field(tab)).to_have_value("0.7")


def test_back_undoes_a_choice_and_choosing_nothing_new_adds_no_step(tab, daemon, made):
    daemon.show(made("troubled").snapshot)
    tab.goto(daemon.url)
    for window in ("2d", "1h", "1h"):
        pick(tab, window)
    tab.locator(".models a").click()
    expect(tab).to_have_url(re.compile("window=1h"))
    tab.go_back()
    expect(card(tab, "Threshold")).to_contain_text("rows of 2d")


def test_a_link_to_what_is_not_there_says_so(tab, daemon, made):
    daemon.show(made("troubled").snapshot)
    tab.goto(f"{daemon.url}#model=gone")
    expect(tab.locator(".notice")).to_contain_text("There is no model “gone”")
    expect(tab.locator(".model")).not_to_be_attached()
    tab.goto(f"{daemon.url}#model=m&version=v9&window=9d")
    expect(tab.locator(".notice")).to_have_text([re.compile("“v9”.*version =v2 instead"), re.compile("“9d”")])
    pick(tab, "v1")
    expect(tab.locator(".notice")).to_have_count(1)


def test_a_segments_chip_leads_to_the_segment(tab, daemon, made):
    daemon.show(made("troubled").snapshot)
    tab.goto(daemon.url)
    tab.locator(".alerts summary", has_text="Also in").first.click()
    tab.locator(".chip:visible", has_text=MARKUP).last.click()
    row = card(tab, "Segments").locator("tr[aria-current=true]")
    expect(row).to_contain_text(MARKUP)
    expect(row).to_be_in_viewport()
    expect(tab.get_by_role("group", name="Segments")).to_be_focused()

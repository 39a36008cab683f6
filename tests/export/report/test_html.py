"""The HTML report as a reviewer meets it: of a past period, on paper and on a phone."""

import csv
import io
import json
import re

import numpy as np
import pytest
import sqlalchemy as sa
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score

from monitor.export.report.rounding import version_name
from monitor.times import DAY, to_datetime
from tests.config.programs import program, run
from tests.export.page.browser import card, chromium, new_tab
from tests.export.page.models import HASHES, add_releases, add_troubled_history
from tests.support.site import Site
from tests.support.streams import probabilities

SHORT = [version_name(name).replace("..", "…") for name in HASHES]
A4_POINTS, MARGIN_POINTS = 596, 34


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """A site whose state has lost the past, its rows, and the options for ten past days that three versions served."""
    with Site(tmp_path_factory.mktemp("releases")).use_real_time() as site:
        rows = add_releases(site)
        site.configure(windows=["1d"], segments=["shop"], columns={"version": "release"})
        first, past = (to_datetime(site.now - int(days * DAY)).isoformat() for days in (32.5, 22.5))
        yield site, rows, ("--from", first, "--to", past)


def written(site, *options):
    (path := site.folder / f"report{len(options)}.html").write_text(
        site.command("report", *options, "--format", "html").stdout
    )
    return path.as_uri()


@pytest.fixture(scope="module")
def past(releases):
    site, _, period = releases
    return written(site, *period)


def test_a_past_period_has_its_own_segments(releases):
    site, (labels, scores, shops), period = releases
    table = csv.DictReader(io.StringIO(site.command("report", *period, "--format=csv", "--table=segments").stdout))
    found = {row["value"]: float(row["auc"]) for row in table if row["version"] == HASHES[3]}
    served = np.arange(len(labels)) // 3000 == 3
    exact = {
        shop: roc_auc_score(labels[rows], scores[rows]) for shop in set(shops) for rows in [served & (shops == shop)]
    }
    assert found == pytest.approx(exact, abs=0.002)


def test_it_opens_with_a_summary_and_contents_and_its_tables_sort(browser, releases, past):
    _, (labels, scores, _), _ = releases
    with new_tab(browser) as tab:
        tab.goto(past)
        expect(tab.locator("main > .card h3")).to_have_text(["Summary", "Contents"])
        expect(card(tab, "Summary")).to_contain_text(f"Version {HASHES[3]}: 3,000 predictions")
        expect(card(tab, "Summary")).to_contain_text(f"AUC {roc_auc_score(labels[9000:12000], scores[9000:12000]):.3f}")
        expect(card(tab, f"Segments, version {SHORT[3]}").locator("tbody tr")).to_have_count(3)
        expect(tab.locator(".model")).to_have_count(1)
        card(tab, "Contents").get_by_role("link", name="Calibration").click()
        expect(card(tab, "Calibration")).to_be_in_viewport()

        versions = card(tab, "Versions")
        expect(versions.locator("tbody th")).to_contain_text(SHORT[4:1:-1])
        for is_descending in (False, True):
            versions.get_by_role("button", name="Positives").click()
            expect(versions.locator("[aria-sort]")).to_have_attribute(
                "aria-sort", "descending" if is_descending else "ascending"
            )
            counts = [int(text.replace(",", "")) for text in versions.locator("td:nth-last-child(2)").all_inner_texts()]
            assert counts == sorted(counts, reverse=is_descending)
        assert min(counts) < 1000 < max(counts)


def test_a_phone_shows_the_deciding_columns_and_pins_the_first(browser, past):
    with new_tab(browser, viewport={"width": 375, "height": 700}) as tab:
        tab.goto(past)
        for name, heading in {"Versions": "vs baseline", "Cohorts": "vs baseline", "Deciles": "Positive rate"}.items():
            table = tab.get_by_role("group", name=name, exact=True).first
            frame, column = table.bounding_box(), table.get_by_role("columnheader", name=heading).bounding_box()
            assert column["x"] + column["width"] <= frame["x"] + frame["width"] <= 375
            assert table.evaluate("(table) => { table.scrollLeft = 1000; return table.scrollLeft; }") > 100
            assert table.locator("tbody th").first.bounding_box()["x"] == pytest.approx(frame["x"], abs=1)


def word_boxes(pdf):
    """For each page, by [word, side]: left, top, right and bottom."""
    for page in run(program("pdftotext"), "-bbox", pdf, "-").split("<page")[1:]:
        yield np.array(re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)"', page), float)


def test_paper_has_everything_within_its_margins_and_no_chart_over_text(browser, site):
    add_troubled_history(site.use_real_time())
    site.add_history([0, 1] * 30, np.linspace(0, 1, 60), since=30 * DAY, until=10 * DAY, release="v1")
    with new_tab(browser) as tab:
        tab.goto(written(site, "--by", "day"))
        cohorts, folded = tab.locator(".cohorts details").count(), tab.locator(".alerts details p").count()
        expect(tab.locator("details[open]")).to_have_count(2)
        tab.pdf(path=(pdf := site.folder / "report.pdf"), format="A4")
        expect(tab.locator("details[open]")).to_have_count(2)
    text = " ".join(run(program("pdftotext"), "-raw", pdf, "-").split())
    assert len(re.findall("Decile Lift", text)) >= cohorts > 36
    assert text.partition("Also in")[2].partition("An alert holds")[0].count(" against ") >= folded > 0

    # Charts are printed as drawings, so their labels are words too, and one out of its place shows as such a word.
    assert "False positive rate" in text
    for boxes in word_boxes(pdf):
        assert boxes[:, 2].max() <= A4_POINTS - MARGIN_POINTS
        starts_before_end = (boxes[:, None, :2] + 2 < boxes[None, :, 2:]).all(axis=2)
        assert not np.triu(starts_before_end & starts_before_end.T, 1).any()


def test_a_multiclass_period_and_an_empty_one(browser, site):
    random = np.random.default_rng(1)
    site.use_real_time().create(score=None, label=sa.Text, cat=sa.Double, dog=sa.Double)
    site.configure(windows=["1h"], columns={"score": {"cat": "cat", "dog": "dog"}})
    scores = random.random(300)
    site.add_history(random.choice(["cat", "dog"], 300), None, since=9 * DAY, until=5 * DAY, cat=scores, dog=1 - scores)
    with new_tab(browser) as tab:
        tab.goto(written(site, "--by", "month"))
        expect(card(tab, "Classes").locator("tbody tr")).to_have_count(2)
        tab.locator(".cohorts").get_by_role("button", name="dog", exact=True).click()
        expect(card(tab, "ROC curve: dog")).to_be_visible()
        tab.goto(written(site, "--from", "2020-01-01", "--to", "2020-02-01"))
        expect(card(tab, "Summary")).to_contain_text("There are no predictions in this period")


def test_a_second_run_finds_the_counts_of_the_first(site):
    site.use_real_time().configure(windows=["1d"])
    site.add_history(*probabilities(np.random.default_rng(1), 12_000, positive_ratio=0.4), since=60 * DAY)
    first, second = (json.loads(site.command("report", "--format", "json").stdout)["models"][0] for _ in range(2))
    assert first["rows"] == second["rows"] < 12_000


def test_the_terminal_shortens_hashes_and_shows_the_periods_segments(releases):
    site, _, period = releases
    shown = site.command("report", *period).stdout
    assert re.search(rf"{version_name(HASHES[3])} +total +shop +north", shown)
    assert f"The predictions are from {period[1][:10]}" in shown
    assert "The baseline is" in shown
    assert max(map(len, shown.splitlines())) <= 120

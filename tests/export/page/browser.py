"""Chromium, for the page and for HTML reports."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.config.programs import program

expect.set_options(timeout=20_000)


@contextmanager
def chromium():
    path = program("chromium", "chromium-browser")
    options = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=options)


@contextmanager
def new_tab(browser, **options):
    """Fails on any script error or breach of the Content-Security-Policy."""
    tab, faults = browser.new_page(**options), []
    tab.on("pageerror", lambda error: faults.append(error.stack))
    tab.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    try:
        yield tab
    finally:
        tab.close()
    assert not faults


def card(tab, title):
    return tab.locator(".card").filter(has=tab.get_by_role("heading", name=title, exact=True))


def refresh(tab):
    """Have the page ask again now, rather than at its next turn."""
    tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def threshold_field(tab):
    return tab.get_by_label("Flag when score")


def drawn(where):
    """What the chart in a card has drawn: its series by label, and the ends of its y axis."""
    return where.locator("canvas").evaluate(
        """(canvas) => {
          const { data, scales } = Chart.getChart(canvas);
          const series = data.datasets.map(({ label, borderColor, data }) => [
            label, { colour: borderColor, y: data.map(({ y }) => y) },
          ]);
          return { ...Object.fromEntries(series), ends: [scales.y.min, scales.y.max], scale: scales.y.type };
        }"""
    )

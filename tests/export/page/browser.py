"""Chromium, for the page and for HTML reports."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.config.programs import program


@contextmanager
def chromium():
    path = program("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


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

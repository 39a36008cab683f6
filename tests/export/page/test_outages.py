"""What the page and its tab say when the source, the daemon or the token fails."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from monitor.settings.schema import Http
from monitor.times import DAY, HOUR
from tests.daemon.servers import Relay
from tests.export.page.browser import card, refresh
from tests.export.page.conftest import Daemon
from tests.export.page.models import polled, without_alerts
from tests.support.site import Site
from tests.support.streams import probabilities


def test_the_tab_counts_trouble_while_it_is_hidden_and_while_the_source_is_down(tab, daemon, made):
    troubled = made("troubled").snapshot
    daemon.show(without_alerts(troubled))
    tab.clock.install()
    tab.goto(daemon.url)
    expect(tab).to_have_title("m · aucmon")
    tab.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    down = replace(troubled, health=replace(troubled.health, source_up=False, poll_failures=1))
    for count in (1, 2):
        daemon.show(*[down, replace(troubled, name="other")][:count])
        tab.clock.run_for(10_000)
        expect(tab).to_have_title(f"({count}) m · aucmon")


def test_with_the_daemon_down_nothing_reads_healthy(tab, daemon, made):
    daemon.show(without_alerts(made("troubled").snapshot))
    tab.goto(daemon.url)
    expect(tab.locator(".models .badge")).to_have_text("Healthy")
    tab.route("**/api/**", lambda route: route.abort())
    refresh(tab)
    expect(tab).to_have_title("No answer · m · aucmon")
    expect(tab.locator(".models .badge")).to_have_text("Unknown")
    expect(tab.locator(".badge.good")).to_have_count(0)
    tab.route("**/api/**", lambda route: route.fulfill(status=500))
    refresh(tab)
    expect(tab).to_have_title("Error · m · aucmon")


def test_a_rotated_token_is_no_outage_and_prompts_only_on_request(tab, made, tmp_path):
    (token := tmp_path / "token").write_text("sesame")
    guarded = Daemon(http := Http.model_construct(token_file=token))
    guarded.show(made("spread").snapshot)
    tab.goto(guarded.url.replace("//", "//anyone:sesame@"))
    expect(tab.locator("canvas")).to_have_count(6)
    token.write_text("rotated")
    guarded.server.read_secrets(http)
    with tab.expect_response(lambda response: response.status == 401) as refusal:
        refresh(tab)
    assert "Basic" not in refusal.value.header_value("WWW-Authenticate")
    expect(tab.get_by_role("status")).to_contain_text("The token is no longer accepted")
    expect(tab.get_by_role("button", name="Give the new token")).to_be_visible()
    assert "Basic" in tab.request.get(guarded.url).headers["www-authenticate"]


def test_a_hung_postgres_in_aggregate_mode_reads_as_down_until_it_answers(tab, daemon, tmp_path, postgres_url):
    with Relay(postgres_url) as relay, Site(tmp_path, postgres_url) as site, ThreadPoolExecutor(1) as thread:
        site.configure({"url": relay.url, "mode": "aggregate", "period": "1h"}, windows=["1d"])
        site.add_history(*probabilities(np.random.default_rng(1), 4000, positive_ratio=0.4), since=10 * DAY)
        daemon.show(polled(site))
        tab.goto(daemon.url)
        expect(tab.locator(".models .badge")).to_have_text("Healthy")
        expect(tab.locator("canvas")).to_have_count(6)
        expect(card(tab, "Deciles").locator("tbody tr")).to_have_count(10)

        relay.mode = "hung"
        site.now += HOUR
        poll = thread.submit(site.runner.poll)
        try:
            assert relay.holds_a_request.wait(30)
            site.now += HOUR
            daemon.show(site.runner.snapshot)
            refresh(tab)
            expect(tab.locator(".notice")).to_contain_text("The source cannot be read")
            expect(tab.locator(".badge.good")).to_have_count(0)
            expect(tab).to_have_title("(1) m · aucmon")
        finally:
            relay.mode = "up"
        poll.result(30)
        daemon.show(site.runner.snapshot)
        refresh(tab)
        expect(tab.locator(".notice.warn")).to_have_count(0)

"""The page in Firefox."""

import asyncio

from tests.config.programs import program, run
from tests.export.page.firefox import firefox_tab
from tests.export.page.models import without_alerts

FIELD = "document.querySelector('.rule input')"
HAS_INK = "(c) => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"


def test_it_draws_takes_a_threshold_keeps_its_place_and_prints(daemon, made, tmp_path):
    troubled = made("troubled").snapshot

    async def visit():
        async with firefox_tab(tmp_path) as tab:
            daemon.show(without_alerts(troubled))
            await tab.goto(daemon.url)
            await tab.until(f"[...document.querySelectorAll('canvas')].filter({HAS_INK}).length === 6")
            await tab.evaluate(f"{FIELD}.focus(), {FIELD}.select()")
            await tab.type("0.25")
            await tab.until("location.hash.endsWith('threshold=0.25')")
            top = await tab.evaluate(f"{FIELD}.getBoundingClientRect().top")

            daemon.show(troubled)
            await tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
            await tab.until("document.querySelector('.alerts')")
            assert await tab.evaluate(f"document.activeElement === {FIELD} && {FIELD}.value") == "0.25"
            assert abs(await tab.evaluate(f"{FIELD}.getBoundingClientRect().top") - top) <= 1
            (tmp_path / "page.pdf").write_bytes(await tab.pdf())

    asyncio.run(visit())
    printed = " ".join(run(program("pdftotext"), "-raw", tmp_path / "page.pdf", "-").split())
    folded = printed.partition("Also in")[2].partition("An alert holds")[0]
    assert "AUC is" in folded

"""What depends on the terminal: colors, its width and its encoding."""

import io
import unicodedata

import pytest
import sqlalchemy as sa

from monitor.cli.logs import as_text
from monitor.export.report.document import model_report
from monitor.export.report.terminal import Terminal
from tests.export.page.models import polled


class Screen(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def report(site):
    site.create(shop=sa.Text)
    site.configure(segments=["shop"])
    site.add([1, 1, 0, 0] * 30, [0.9, 0.4, 0.5, 0.1] * 30, shop=["東京都", "north"] * 60)
    return {"models": [model_report(polled(site), with_charts=False)], "is_past": False}


def shown(report, file, table=None):
    Terminal(as_text, file).show(report, table)
    file.seek(0)
    return file.read()


def test_only_a_terminal_that_wants_colors_gets_them(report, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[" in shown(report, Screen())
    assert "\x1b" not in shown(report, io.StringIO())
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in shown(report, Screen())


def test_columns_that_do_not_fit_go_on_in_another_table(report, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "70")
    narrow, wide = (shown(report, file, "figures") for file in (Screen(), io.StringIO()))
    assert max(map(len, narrow.splitlines())) <= 70 < max(map(len, wide.splitlines()))
    assert {word for word in wide.split() if "--" not in word} <= set(narrow.split())


def test_wide_letters_keep_the_columns_in_line(report):
    lines = shown(report, io.StringIO(), "segments").strip().splitlines()[-4:]
    widths = {sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line) for line in lines}
    assert "東京都" in "".join(lines)
    assert len(widths) == 1


def test_an_ascii_terminal_gets_a_plain_rule(report):
    assert "-" * 20 in shown(report, io.TextIOWrapper(io.BytesIO(), "ascii"), "figures")

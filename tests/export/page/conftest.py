from functools import cache

import pytest

from monitor.export.metrics import Process
from monitor.export.server import Server
from monitor.settings.schema import Http
from monitor.settings.values import Address
from tests.export.page import models
from tests.export.page.browser import chromium, new_tab
from tests.support.site import Site


class Daemon:
    """The real server, showing what a test gives it."""

    def __init__(self, http=None):
        self.show()
        self.server = Server(Address("127.0.0.1", 0), http or Http(), self)
        self.server.start()
        self.url = self.server.url

    def show(self, *snapshots, **process):
        self.process, self._snapshots = Process("test", **process), snapshots

    def snapshots(self):
        return self._snapshots


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def tab(browser):
    with new_tab(browser) as opened:
        yield opened


@pytest.fixture(scope="session")
def daemon():
    return Daemon()


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """The model of a shape, or `multiclass`, `troubled` or `releases`."""
    histories = {"troubled": models.add_troubled_history, "releases": models.add_releases}

    @cache
    def make(kind):
        folder = tmp_path_factory.mktemp("model")
        if kind not in histories:
            return models.multiclass(folder) if kind == "multiclass" else models.shaped(folder, kind)
        with Site(folder) as site:
            rows = histories[kind](site)
            return models.Made(models.polled(site), *rows[:2])

    return make

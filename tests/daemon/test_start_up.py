"""Signals and requests that come before the daemon is up."""

import json

from tests.daemon import daemons
from tests.support.site import COMMAND

HANGING_UP_AT_THE_FIRST_IMPORT = """
import os, runpy, signal, sys
def hang_up(event, details):
    if event == "import" and details[0] == "click":
        os.kill(os.getpid(), signal.SIGHUP)
sys.addaudithook(hang_up)
runpy.run_module("monitor", run_name="__main__")
"""
SLOW_TO_TAKE_THE_STATE = """
import runpy, time
from monitor.state.store import Store
take = Store.become_writer
Store.become_writer = lambda store: time.sleep(0.3) or take(store)
runpy.run_module("monitor", run_name="__main__")
"""


def test_a_sighup_during_the_imports_is_acted_on_later(site, monkeypatch):
    monkeypatch.setattr(daemons, "COMMAND", [COMMAND[0], "-c", HANGING_UP_AT_THE_FIRST_IMPORT])
    daemons.configure(site)
    daemon = daemons.Daemon(site)
    daemon.says("the config was reloaded")
    daemon.terminate()


def test_the_first_answer_of_the_writer_has_its_models(site, monkeypatch):
    monkeypatch.setattr(daemons, "COMMAND", [COMMAND[0], "-c", SLOW_TO_TAKE_THE_STATE])
    daemons.configure(site)
    overview = json.loads(daemons.Daemon(site).get("api/models")[1])
    assert (overview["active"], [model["name"] for model in overview["models"]]) == (True, ["m"])

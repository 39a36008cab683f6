"""The demo's story is true."""

import json
import re
from contextlib import closing
from urllib.request import urlopen

from monitor.cli.demo_source import CONFIG, DemoSource
from monitor.export.page.status import state_of
from monitor.runner.runner import Runner
from monitor.settings.loader import load_config
from monitor.state.store import Store
from monitor.times import SECOND
from tests.config.programs import eventually, running
from tests.support.site import COMMAND, ENVIRONMENT, START


def test_each_model_does_what_the_story_says_within_a_minute(tmp_path):
    now = START
    (path := tmp_path / "aucmon.yaml").write_text(CONFIG)
    config, source = load_config(path, {}), DemoSource(tmp_path / "source.db", lambda: now)
    with closing(Store(config.state)) as store:
        assert store.become_writer()
        runners = {name: Runner(name, model, store, lambda: now, SECOND) for name, model in config.models.items()}
        states = []
        for seconds in range(0, 61, 5):
            now = START + seconds * SECOND
            source.catch_up()
            for runner in runners.values():
                runner.poll()
            states.append([state_of(runner.snapshot) for runner in runners.values()])
        for runner in runners.values():
            runner.close()
    fired = {name: [event.id for event in runner.snapshot.events] for name, runner in runners.items()}
    assert (states[0], states[-1]) == (["healthy", "firing", "healthy"], ["healthy", "firing", "firing"])
    assert fired["churn"] == []
    assert {str(alert.part) for alert in fired["fraud"] if alert.name == "auc_drop"} >= {"None", "country = Brazil"}
    assert "score_collapse" not in {alert.name for alert in fired["fraud"]}
    of_the_scale = {"score_collapse", "miscalibration", "score_drift", "estimated_auc_drop"}
    assert {alert.name for alert in fired["credit"]} == of_the_scale


def test_the_command_prints_the_address_of_a_page_with_an_alert(tmp_path):
    log = tmp_path / "demo.log"
    with running(*COMMAND, "demo", "--listen", "127.0.0.1:0", log=log, env=ENVIRONMENT) as demo:
        url = eventually(lambda: re.search(r"The page: +(\S+)", log.read_text()), "the address")[1]

        def alerting():
            with urlopen(f"{url}api/models", timeout=30) as response:
                return [model["name"] for model in json.load(response)["models"] if model["state"] == "firing"]

        assert eventually(lambda: "fraud" in alerting(), "an alert on fraud")
    assert demo.returncode == 0

"""The JSON over HTTP, and the state that each model is said to be in."""

import json
from dataclasses import replace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest

from monitor.errors import SourceError
from monitor.evaluate.alerts.rules import RULES
from monitor.export.alert_kinds import ALERT_KINDS
from monitor.export.page.documents import Choice, Documents
from monitor.export.page.status import state_of
from monitor.settings.alerts import Alerts
from monitor.settings.schema import Http
from monitor.times import DAY
from tests.export.page.conftest import Daemon
from tests.export.page.models import polled
from tests.support.streams import probabilities


def get(url, **headers):
    with urlopen(Request(url, headers=headers), timeout=30) as response:
        return response.read().decode()


def test_a_failing_source_is_shown_without_its_message(site, daemon):
    site.add_history(*probabilities(np.random.default_rng(1), 3000, positive_ratio=0.4), since=9 * DAY)
    assert state_of(polled(site)) == "healthy"
    site.table.drop(site.engine)
    with pytest.raises(SourceError):
        site.runner.poll()
    daemon.show(snapshot := site.runner.snapshot)
    answers = [get(daemon.url + path) for path in ("", "api/models", "api/model?name=m")]
    for secret in (snapshot.health.problem, site.table.name, "source.db"):
        assert not any(secret in answer for answer in answers)
    model = json.loads(answers[-1])
    assert (model["state"], model["rows"]) == ("source_down", 3000)
    assert {alert["state"] for alert in model["alerts"]} == {"not_ready"}


@pytest.mark.parametrize(
    ("labels", "scores", "state"),
    [
        ([], [], "empty"),
        ([None] * 3, [0.1, 0.2, 0.3], "not_ready"),
        ([1, 1, 1], [0.1, 0.2, 0.3], "not_ready"),
        ([0, 1, 1], [-1e300, 0, 1e300], "not_ready"),
        ([0, 1, 0, 1], [0.0, 1.0, 5e-324, 1.0], "not_ready"),
        ([7, 7, 1], [0.1, 0.2, 0.3], "rejected"),
    ],
)
def test_a_model_with_little_to_say_is_never_healthy(site, labels, scores, state):
    assert state_of(site.runner.snapshot) == "loading"
    if labels:
        site.add(labels, scores)
    snapshot, documents = polled(site), Documents()
    written = documents.model(snapshot) | {"detail": documents.detail(snapshot, Choice())}
    assert json.loads(json.dumps(written, allow_nan=False))["state"] == state


def test_any_name_can_be_asked_for(made, daemon):
    daemon.show(replace(made("spread").snapshot, name="a/b & é"))
    assert json.loads(get(daemon.url + "api/model?name=a%2Fb+%26+%C3%A9"))["detail"]["window"] == "all"
    for query in ("", "?name=other", "?name=%ff"):
        with pytest.raises(HTTPError, match="404: No such model"):
            get(f"{daemon.url}api/model{query}")


def test_the_page_and_its_json_need_the_token(tmp_path):
    (token := tmp_path / "token").write_text("sesame")
    guarded = Daemon(Http.model_construct(token_file=token))
    for path in ("", "api/models", "api/model?name=m"):
        with pytest.raises(HTTPError, match="401"):
            get(guarded.url + path)
    assert json.loads(get(guarded.url + "api/models", Authorization="Bearer sesame"))["models"] == []


def test_the_policy_allows_only_the_pages_own_code(daemon):
    with urlopen(daemon.url, timeout=30) as response:
        policy = response.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; script-src 'sha256-")
    assert "unsafe" not in policy


def test_every_alert_has_plain_words():
    assert ALERT_KINDS.keys() == Alerts.model_fields.keys() >= {rule.name for rule in RULES}

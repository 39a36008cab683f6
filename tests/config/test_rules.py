"""The shipped rules under `promtool test rules`, and the routes that their alerts take."""

import re

import pytest
import yaml

from monitor.export.alert_kinds import ALERT_KINDS
from monitor.settings.alerts import Alerts
from tests.config.programs import CONFIG, ROOT, program, run

RULES = CONFIG / "prometheus/rules/aucmon.yml"
ALL_RULES = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
ALERT_RULES = [rule for rule in ALL_RULES if "alert" in rule]
PAGES = {
    "AucmonQualityLoss",
    "AucmonDown",
    "AucmonSourceDown",
    "AucmonStateDown",
    "AucmonPollsStalled",
    "AucmonNothingReady",
}


@pytest.mark.parametrize("cases", sorted((ROOT / "tests/config/rules").glob("*.yml")), ids=lambda path: path.stem)
def test_rules_fire_as_their_cases_say(cases):
    assert "SUCCESS" in run(program("promtool"), "test", "rules", cases)


def test_prometheus_accepts_the_compose_config():
    assert "1 rule files found" in run(program("promtool"), "check", "config", CONFIG / "prometheus/prometheus.yml")


@pytest.mark.parametrize("rule", ALERT_RULES, ids=lambda rule: rule["alert"])
def test_only_lost_quality_and_blindness_reach_the_pager(rule):
    labels = [f"alertname={rule['alert']}", f"severity={rule['labels']['severity']}"]
    config = f"--config.file={CONFIG}/alertmanager/alertmanager.yml"
    receiver = run(program("amtool"), "config", "routes", "test", config, *labels).strip()
    assert receiver == ("pager" if rule["alert"] in PAGES else "warnings")


def test_each_rule_links_to_its_own_runbook_section():
    sections = re.findall(r"^### (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    links = {rule["alert"]: rule["annotations"]["runbook"].rpartition("}}")[2] for rule in ALERT_RULES}
    assert links == {name: f"docs/runbook.md#{name.lower()}" for name in sections}


def test_the_runbook_explains_each_kind_of_alert():
    runbook = (ROOT / "docs/runbook.md").read_text()
    assert [kind for kind in Alerts.model_fields if f"| `{kind}` |" not in runbook] == []


@pytest.mark.parametrize(
    ("record", "pages"), [("model_alert:aucmon_quality_loss:max", True), ("model_alert:aucmon_labels:group", False)]
)
def test_the_rules_page_and_warn_as_the_table_of_alerts_says(record, pages):
    [expression] = [rule["expr"] for rule in ALL_RULES if rule.get("record") == record]
    listed = (
        re.search(r'alert=~"(.+)"', expression)[1].split("|") if pages else re.findall(r'"alert", "(\w+)"', expression)
    )
    assert sorted(listed) == sorted(name for name, kind in ALERT_KINDS.items() if kind.pages == pages)

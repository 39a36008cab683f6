"""The shipped dashboards, as Grafana would read them."""

import json
from string import Template

from tests.config.programs import CONFIG

FOLDER = CONFIG / "grafana/dashboards"
DASHBOARDS = [json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))]
PANELS = [panel for dashboard in DASHBOARDS for panel in dashboard["panels"] if panel["type"] != "row"]


def with_variables(query, model):
    return Template(query).substitute(model=model, version=".*", window="1d", __rate_interval="1m")

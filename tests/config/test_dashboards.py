import sys

import pytest

from tests.config.dashboards import DASHBOARDS, FOLDER, PANELS
from tests.config.programs import CONFIG, run


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_the_json_is_what_the_generator_writes(tmp_path):
    run(sys.executable, CONFIG / "grafana/generate.py", tmp_path)
    assert contents(tmp_path) == contents(FOLDER), "run `make dashboards`"


def test_each_panel_explains_itself_and_follows_the_chosen_datasource():
    assert PANELS
    for panel in PANELS:
        assert all([panel["title"], panel["description"], panel["fieldConfig"]["defaults"]["unit"]]), panel
        assert panel["datasource"]["uid"] == "${datasource}"


@pytest.mark.parametrize("dashboard", DASHBOARDS, ids=lambda dashboard: dashboard["uid"])
def test_panels_fit_the_grid_without_overlapping(dashboard):
    boxes = [panel["gridPos"] for panel in dashboard["panels"]]
    cells = [(box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"])]
    assert len(cells) == len(set(cells))
    assert max(x for x, _ in cells) < 24

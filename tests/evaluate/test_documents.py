"""A stored document of the wrong shape is reported as a corrupt state."""

import json
import sqlite3
from contextlib import closing

import pytest

from monitor.errors import StateUnfitError


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("versions", {"0": "soon"}),
        ("baselines", {"default": {"span": [1], "reason": "LATEST", "labels": 0}}),
        ("baselines", {"reset": {"span": [1, 2], "reason": "whim", "labels": 0}}),
        ("alerts", {"firing": [{"id": 5}]}),
        ("alerts", {"waits": {"labels_stale": []}}),
        ("rejections", {"undated_by_hour": 3}),
    ],
)
def test_the_wrong_shape_is_a_message(site, name, document):
    site.add([0, 1], [0.2, 0.8])
    site.poll()
    site.stop()
    with closing(sqlite3.connect(site.folder / "aucmon.db")) as state, state:
        state.execute("REPLACE INTO aucmon_documents VALUES ('m', ?, ?)", (name, json.dumps(document)))
    with pytest.raises(StateUnfitError, match="corrupt"):
        site.poll()

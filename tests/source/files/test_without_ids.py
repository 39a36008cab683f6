"""Tables with no id, or no time."""

import pytest
import sqlalchemy as sa

from monitor.errors import ConfigError
from monitor.times import DAY, MINUTE, WEEK


@pytest.mark.parametrize("columns", [{"id": None}, {"id": None, "predicted_at": None}])
def test_equal_rows_all_count_and_a_late_label_counts_once(any_site, columns):
    any_site.create(country=sa.String(8))
    any_site.configure(columns=columns, segments=["country"])
    any_site.add([None] * 4 + [0], 0.5, age=DAY, country=["de", "de", "de", "fr", "fr"])
    assert any_site.poll().counts() == (0, 1)
    for count, row in enumerate((3, 4, 1), 1):
        any_site.update(any_site.table.c.id == row, label=1, labeled_at=any_site.at(0))
        metrics = any_site.poll(after=20 * MINUTE)
        assert (metrics.counts(), metrics("predictions")) == ((count, 1), 5)
    assert any_site.audit().total == 0


def test_rows_without_times_are_followed_and_never_stale(site):
    site.create(predicted_at=None, labeled_at=None)
    site.configure(columns={"predicted_at": None, "labeled_at": None})
    site.add([1, 0] * 600, [0.9, 0.1] * 600)
    site.poll()
    site.add([1], 0.9)
    assert site.poll(after=MINUTE).counts() == (601, 600)
    site.execute(site.table.delete().where(site.table.c.id <= 10))
    metrics = site.poll(after=WEEK)
    assert (metrics.counts(), metrics.firing()) == ((596, 595), set())


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ({"columns": {"predicted_at": None}, "windows": ["1d"]}, "windows.*goes by time"),
        ({"columns": {"id": None}, "label_source": {"table": "labels"}}, "needs an id"),
        ({"source": {"file": "a.csv"}}, "cannot stand beside file"),
    ],
)
def test_settings_that_cannot_work(site, model, said):
    site.configure(**model)
    with pytest.raises(ConfigError, match=said):
        site.poll()

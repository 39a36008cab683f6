"""A table without NULLs holds a default in place of a label, and a stand-in for its time."""

import pytest

from monitor.records.layout import NO_LABEL
from tests.source.tables import NOW, at


@pytest.mark.parametrize(
    ("kind", "stand_ins", "real"),
    [
        ("TIME", ["1970-01-01 00:00:00", "1900-01-01 00:00:00"], [at(NOW), None]),
        ("date", ["1970-01-01", "0001-01-01"], ["2026-02-16", None]),
        ("double precision", [0, -1], [NOW // 10**6, None]),
        ("varchar(30)", ["1970-01-01T00:00:00Z", "0000-00-00"], [" ", None]),
    ],
)
def test_a_label_has_not_come_if_its_time_is_a_stand_in_but_has_if_it_is_null(source, kind, stand_ins, real):
    source.create(labeled_at=kind)
    source.add(label=0, labeled_at=stand_ins + real)
    assert (source.read()["label"] == NO_LABEL).tolist() == [True, True, False, False]


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
def test_postgres_tells_minus_infinity_from_null(postgres, kind):
    postgres.create(labeled_at=kind)
    postgres.add(label=0, labeled_at=["-infinity", None])
    assert (postgres.read()["label"] == NO_LABEL).tolist() == [True, False]

from contextlib import closing

import pytest

from monitor.inspection.sample import read_sample
from monitor.settings import sources
from monitor.settings.urls import DatabaseUrl
from monitor.source.catalog import describe
from monitor.source.database import Database
from monitor.source.databases import packing
from monitor.times import MINUTE
from tests.inspection.logs import ID, SCORE


@pytest.mark.parametrize("largest_page", [299, 300, 301])
def test_a_sample_has_each_row_once_and_in_order_whether_or_not_it_fits_a_page(any_desk, monkeypatch, largest_page):
    monkeypatch.setattr(packing, "PAGE_ROWS", 64)
    monkeypatch.setattr(packing, "MAX_PAGE_ROWS", largest_page)
    any_desk.store("t", {"id": ID, "score": SCORE})
    with closing(Database(DatabaseUrl.parse(any_desk.url, any_desk.path.parent), MINUTE)) as database:
        relation = describe(database, sources.Relation(table="t"))
        with database.session() as session:
            ids, scores = read_sample(session, relation, relation.columns, 300, last_by="id")
    assert ids.numbers.tolist() == ID[::-1][:300].tolist()
    assert scores.numbers == pytest.approx(SCORE[::-1][:300])
    assert len(ids.pages) == 1 or largest_page <= 300

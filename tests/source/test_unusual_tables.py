"""Keys, encodings, grants and epoch units that real tables have."""

import uuid
from contextlib import closing

import pytest
import sqlalchemy as sa

from monitor.records.layout import Flaw
from monitor.source.catalog import describe, table_names
from monitor.source.database import Database
from monitor.source.databases import packing
from monitor.times import ALWAYS, MINUTE, SECOND, UNDATED, Span
from tests.source.tables import NOW, Source, ids
from tests.support.site import Site

UNTIMED = {"query": "SELECT * FROM labels", "columns": {"labeled_at": None}}


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(packing, "PAGE_ROWS", 16)


@pytest.fixture
def sql_ascii(postgres):
    url = postgres.engine.url
    with postgres.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as server:
        server.exec_driver_sql(f"CREATE DATABASE {url.database}_a ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
        named = url.set(database=f"{url.database}_a").update_query_dict({"client_encoding": "utf8"})
        with Source(named.render_as_string(False)) as source:
            yield source
        server.exec_driver_sql(f"DROP DATABASE {url.database}_a WITH (FORCE)")


def count_labels(source):
    """Gives up on a read that goes round in circles."""
    batches = source.feed(labels=True, label_source=UNTIMED).read([ALWAYS])
    return len(ids(batch for _, batch in zip(range(50), batches, strict=False)))


@pytest.mark.parametrize(
    ("server", "kind", "value"),
    [
        ("postgres", "uuid", "md5(n::text)::uuid"),
        ("postgres", "bytea", "decode(md5(n::text), 'hex')"),
        ("postgres", "text", "'it''s \\ ü' || n"),
        ("sql_ascii", "text", "E'it''s \\\\ \\xfc' || n"),
        ("mariadb", "binary(16)", "left(unhex(sha2(n, 256)), 16)"),
        ("mariadb", "varchar(40) CHARACTER SET latin1", "concat('ü', n)"),
        ("mariadb", "bit(16)", "n * 301"),
        ("mariadb", "float", "16000001 + n * 3"),
    ],
)
def test_a_large_label_table_is_read_along_any_kind_of_id(request, server, kind, value):
    source = request.getfixturevalue(server)
    numbers = "WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 200)"
    source.execute(
        f"CREATE TABLE labels (id {kind} PRIMARY KEY, label integer)",
        f"INSERT INTO labels {numbers} SELECT {value}, 1 FROM s",
    )
    assert count_labels(source) == 200


@pytest.mark.parametrize(
    ("server", "latin1", "rows"),
    [
        ("sql_ascii", r"E'Z\xfcrich'", 2),
        ("sql_ascii", r"E'Z\xfcrich'", 40),
        ("sqlite", "CAST(x'5afc72696368' AS text)", 2),
    ],
)
def test_a_byte_that_is_no_utf8_is_spelled_out(request, server, latin1, rows):
    source = request.getfixturevalue(server)
    source.create(town="text", indexed=False)
    source.add(town=["Köln"] * rows)
    source.execute(f"UPDATE p SET town = {latin1} WHERE id = 1")
    [batch] = source.feed({"query": "SELECT * FROM p"}, segments=["town"]).read([ALWAYS])
    assert set(batch.names["segment:town"].values()) == {"Köln", r"Z\xfcrich"}


@pytest.mark.parametrize("server", ["postgres", "mariadb"])
def test_a_role_with_grants_on_columns_alone_suffices(request, server):
    source = request.getfixturevalue(server)
    source.create(id="bigint PRIMARY KEY", secret="integer")
    source.add(id=list(range(100)))
    name = f"reader_{uuid.uuid4().hex[:12]}"
    if server == "postgres":
        source.execute(f"CREATE USER {name} PASSWORD 'reader'")
        source.callback(source.execute, f"DROP OWNED BY {name}", f"DROP USER {name}")
    else:
        source.execute(f"CREATE USER {name} IDENTIFIED BY 'reader'")
        source.callback(source.execute, f"DROP USER {name}")
    source.execute(f"GRANT SELECT (id, score, label, predicted_at, labeled_at), INSERT (secret) ON p TO {name}")
    url = sa.make_url(source.url).set(username=name, password="reader").render_as_string(False)
    assert len(source.read({"url": url})) == 100


def test_materialized_views_and_foreign_tables_are_listed(postgres):
    postgres.create()
    postgres.execute(
        "CREATE MATERIALIZED VIEW kept AS TABLE p",
        "CREATE FOREIGN DATA WRAPPER nothing",
        "CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing",
        "CREATE FOREIGN TABLE far (id integer) SERVER nowhere",
    )
    database = Database(postgres.model().source.url, MINUTE)
    postgres.callback(database.close)
    with database.session() as session:
        assert table_names(session) == ["far", "kept", "p"]


@pytest.mark.parametrize("kind", ["bigint", "double precision", "decimal(24, 3)", "varchar(30)"])
def test_epoch_numbers_of_every_unit_may_share_a_column(source, kind):
    source.create(predicted_at=kind)
    dated = {NOW // SECOND: NOW, NOW // 1000 + 1: NOW + 1000, NOW + 7: NOW + 7, (NOW + 9) * 1000 - 200: NOW + 9}
    values = [*dated, 20260216, 2**63 - 1]
    source.add(predicted_at=list(map(str, values)) if "char" in kind else values)
    for row, instant in enumerate(dated.values(), 1):
        assert source.read(spans=[Span(instant, instant + 1)])[["id", "time"]].tolist() == [(row, instant)]
    assert source.read(spans=[UNDATED])[["id", "flaw"]].tolist() == [(5, Flaw.TIME), (6, Flaw.TIME)]


def test_aggregate_mode_spells_out_a_byte_that_is_no_utf8(sql_ascii, tmp_path):
    sql_ascii.create(town="text", label="text")
    sql_ascii.add(town=["Köln"] * 400, label=["0", "1"] * 200, score=[row / 400 for row in range(400)])
    sql_ascii.execute(r"UPDATE p SET town = E'Z\xfcrich' WHERE id > 200")
    with Site(tmp_path, sql_ascii.url) as site:
        site.configure({"table": "p", "mode": "aggregate"}, segments=["town"])
        towns = {sample.labels.get("segment_value") for sample in site.poll().samples}
    assert towns == {None, "Köln", r"Z\xfcrich"}


def test_looking_up_the_columns_reads_no_rows(mariadb):
    mariadb.create()
    mariadb.add(id=list(range(1000)))
    source = mariadb.model().source
    with closing(Database(source.url, source.timeout)) as database:
        describe(database, source)
        with database.session() as session:
            [[_, rows]] = session.rows("SHOW SESSION STATUS LIKE 'Rows_read'")
    assert int(rows) < 100

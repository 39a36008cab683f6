"""What `check` makes of PostgreSQL's indexes, row security and grants."""

import re
import uuid

import pytest
import sqlalchemy as sa

from monitor.inspection.check.surroundings import check_surroundings
from monitor.settings.loader import load_config
from tests.daemon.servers import execute, spelled
from tests.support.site import Site

COLUMNS = "id bigint, score float8, label int, predicted_at timestamp, labeled_at timestamp"
FILL = """INSERT INTO p SELECT n, n % 7 / 7.0, n % 2, at, at
    FROM generate_series(1, 300) n, LATERAL (SELECT timestamp '2026-03-02' - n * interval '1 s' AS at) t"""


@pytest.fixture
def site(tmp_path, postgres_url):
    with Site(tmp_path, postgres_url) as site:
        site.configure({"table": "p"})
        yield site


@pytest.fixture
def reader(postgres_url):
    """The url of a role that has been granted nothing."""
    name = f"reader_{uuid.uuid4().hex[:12]}"
    execute(postgres_url, f"CREATE USER {name} PASSWORD 'reader'", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    yield sa.make_url(postgres_url).set(username=name, password="reader")
    execute(postgres_url, f"DROP OWNED BY {name}", f"DROP USER {name}")


@pytest.mark.parametrize("table", ["p", "renamed"])
@pytest.mark.parametrize(
    ("index", "serves"),
    [
        ("(labeled_at)", True),
        ("USING brin (labeled_at)", True),
        ("(labeled_at) WHERE labeled_at IS NOT NULL", True),
        ("(labeled_at) WHERE labeled_at > '2026-01-01'", True),
        ("(labeled_at) WHERE label = 1", False),
        ("USING hash (labeled_at)", False),
        ("(id)", False),
    ],
)
def test_an_index_counts_if_a_poll_can_use_it(site, check, table, index, serves):
    view = "CREATE VIEW renamed AS SELECT id, score, label, predicted_at, labeled_at AS known_at FROM p"
    indexes = "CREATE INDEX ON p (predicted_at)", f"CREATE INDEX ON p {index}"
    execute(site.url, f"CREATE TABLE p ({COLUMNS})", FILL, *indexes, view, "ANALYZE p")
    site.configure({"table": table}, columns={"labeled_at": "labeled_at" if table == "p" else "known_at"})
    assert ("no index serves" not in check(site).text) == serves


def test_the_statements_for_a_partitioned_table_let_writes_go_on(site, check):
    execute(
        site.url,
        f"CREATE TABLE p ({COLUMNS}) PARTITION BY RANGE (id)",
        "CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (100)",
        'CREATE TABLE "The rest" PARTITION OF p DEFAULT',
        FILL,
    )
    statements = re.findall(r"CREATE INDEX .*", check(site).text)
    assert ["CONCURRENTLY" in statement for statement in statements] == [True, True, False] * 2
    execute(site.url, *statements)
    assert "index" not in check(site).text
    assert execute(site.url, "SELECT count(*) FROM pg_indexes WHERE tablename = 'low'") == [(2,)]


@pytest.mark.parametrize("relation", [{"table": "p"}, {"query": "SELECT * FROM p"}], ids=["table", "query"])
def test_a_role_that_row_security_shows_nothing_is_not_ready(site, check, reader, relation):
    execute(site.url, f"CREATE TABLE p ({COLUMNS})", FILL, f"GRANT SELECT ON p TO {reader.username}")
    site.configure({"url": spelled(reader), **relation})
    assert "row security" not in check(site).text
    execute(site.url, "ALTER TABLE p ENABLE ROW LEVEL SECURITY")
    assert ((checked := check(site)).status, "row security shows this user no rows" in checked.text) == (1, True)
    execute(site.url, "CREATE POLICY few ON p USING (id < 100)")
    assert ((checked := check(site)).status, "only the rows that this user may see" in checked.text) == (0, True)


def test_a_large_table_is_checked_with_grants_on_columns_alone(site, check, reader):
    granted = f"GRANT SELECT (id, score, label, predicted_at, labeled_at) ON p TO {reader.username}"
    execute(site.url, f"CREATE TABLE p ({COLUMNS}, secret text)", FILL, "UPDATE p SET predicted_at = NULL", granted)
    site.configure({"url": spelled(reader), "table": "p"})
    text = check(site, max_rows=20).text
    assert ("of over 20 rows" in text, "permission denied" in text) == (True, False)


def test_a_state_that_cannot_be_written_is_not_ready(site, reader):
    def state(url):
        site.configure(top={"state": url})
        note = next(check_surroundings(load_config(site.path, {})))
        return note.exit_status, note.text

    def is_refused(url, remedy):
        status, text = state(url)
        return status == 1 and remedy in text

    read_only = sa.make_url(site.url).update_query_dict({"options": "-c default_transaction_read_only=on"})
    assert is_refused(spelled(reader), "grant its user CREATE")
    assert is_refused(spelled(read_only), "a primary that takes writes")
    assert is_refused(f"sqlite:///{site.folder}", "cannot be written")
    assert is_refused("sqlite:////proc/aucmon.db", "cannot be written")
    assert state(site.url)[0] == 0
    site.poll()
    execute(site.url, f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {reader.username}")
    assert is_refused(spelled(reader), "all on aucmon's tables")
    assert state(site.url) == (0, "in PostgreSQL, in the format of this release")

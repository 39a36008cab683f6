"""The tables: 28 days of predictions, 5% of them positive, with an AUC of about 0.85, made by the database itself."""

import os
import sqlite3
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa

DATABASE = "aucmon_bench"
DAYS = 28

_SERVERS = {
    "postgres": ("AUCMON_TEST_POSTGRES", "postgresql+psycopg://127.0.0.1/postgres"),
    "mariadb": ("AUCMON_TEST_MARIADB", "mysql+pymysql://root@127.0.0.1/mysql"),
}
_NOW = {"postgres": "now()", "mariadb": "utc_timestamp(6)", "sqlite": "strftime('%Y-%m-%d %H:%M:%f', 'now')"}


class Database:
    """A scratch database on one of the servers, or a SQLite file."""

    def __init__(self, kind: str, folder: Path, name: str = DATABASE) -> None:
        self.kind = kind
        self._name = name
        self.url = f"sqlite:///{folder}/source.db"
        if kind == "sqlite":
            sqlite3.connect(folder / "source.db").execute("PRAGMA journal_mode = WAL").close()
            return
        server = sa.make_url(os.environ.get(*_SERVERS[kind]))
        self._server = sa.create_engine(server, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        self.url = server.set(database=name).render_as_string(hide_password=False)
        with self._server.connect() as connection:
            listing = "SELECT datname FROM pg_database" if kind == "postgres" else "SHOW DATABASES"
            if name not in connection.exec_driver_sql(listing).scalars().all():
                connection.exec_driver_sql(f"CREATE DATABASE {name}")

    @cached_property
    def engine(self) -> sa.Engine:
        return sa.create_engine(self.url, isolation_level="AUTOCOMMIT")

    def run(self, *statements: str) -> None:
        with self.engine.connect() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    def value(self, query: str) -> object:
        with self.engine.connect() as connection:
            return connection.exec_driver_sql(query, execution_options={"no_parameters": True}).scalar()

    def drop(self) -> None:
        self.engine.dispose()
        if self.kind != "sqlite":
            with self._server.connect() as connection:
                connection.exec_driver_sql(f"DROP DATABASE {self._name}" + " WITH (FORCE)" * (self.kind == "postgres"))


@dataclass(frozen=True)
class Table:
    """Made when first asked for, unless a run with `--keep` has left it."""

    database: Database
    rows: int
    uuids: bool = False
    texts: bool = False
    """With text for ids, and weights."""
    sliced: bool = False
    """With two segment columns of 20 values, and three versions."""
    shuffled: bool = False
    indexed: bool = True
    days: int = DAYS
    purpose: str = "p"

    @cached_property
    def name(self) -> str:
        flags = [flag for flag in ("uuids", "texts", "sliced", "shuffled", "indexed") if getattr(self, flag)]
        name = "_".join([self.purpose, str(self.rows), f"{self.days}d", *flags])
        if not sa.inspect(self.database.engine).has_table(name):
            self._create(name)
        return name

    def add(self, count: int, score: str = "score") -> None:
        """New predictions, labeled at once."""
        if self.database.kind == "postgres":
            first = f"nextval('{self.name}_ids')"
            self.database.run(f"INSERT INTO {self.name} {self._select(count, first, 'clock_timestamp()', score)}")
        else:
            first, now = self.database.value(f"SELECT max(id) FROM {self.name}"), _NOW[self.database.kind]
            self.database.run(f"INSERT INTO {self.name} {self._select(count, f'{first} + n', now, score)}")

    def correct(self, numbers: list[int]) -> None:
        """Flip the labels of the rows that were made with these numbers."""
        self.database.run(
            f"UPDATE {self.name} SET label = 1 - label, labeled_at = {_NOW[self.database.kind]} "
            f"WHERE id IN ({', '.join(self._id(str(number)) for number in numbers)})"
        )

    def _id(self, number: str) -> str:
        if self.texts:
            return f"'order-' || left(md5(({number})::text), 20)"
        return f"md5(({number})::text)::uuid" if self.uuids else number

    def _create(self, name: str) -> None:
        kind, seconds = self.database.kind, f"({self.rows} - n + 1) * {self.days * 86400 / self.rows}"
        time_type, time = {
            "postgres": ("timestamptz", f"now() - {seconds} * interval '1 second'"),
            "mariadb": ("datetime(6)", f"utc_timestamp(6) - INTERVAL {seconds} * 1000000 MICROSECOND"),
            "sqlite": ("text", f"strftime('%Y-%m-%d %H:%M:%f', julianday('now') - {seconds} / 86400)"),
        }[kind]
        id_type = "uuid" if self.uuids else "text" if self.texts else "integer" if kind == "sqlite" else "bigint"
        columns = f"score double precision, label integer, predicted_at {time_type}, labeled_at {time_type}"
        columns += ", country text, channel text, release text" * self.sliced + ", amount double precision" * self.texts
        key = " PRIMARY KEY" * (kind != "postgres")
        self.database.run(
            f"CREATE TABLE {name} (id {id_type}{key}, {columns})",
            f"INSERT INTO {name} {self._select(self.rows, 'n', time)}" + " ORDER BY random()" * self.shuffled,
            *(f"CREATE INDEX {name}_{at[0]} ON {name} ({at})" for at in ("predicted_at", "labeled_at") if self.indexed),
        )
        if kind == "postgres":
            sequence = f"CREATE SEQUENCE {name}_ids START {self.rows + 1} OWNED BY {name}.id"
            self.database.run(f"ALTER TABLE {name} ADD PRIMARY KEY (id)", sequence, f"VACUUM ANALYZE {name}")

    def _select(self, count: int, number: str, time: str, score: str = "score") -> str:
        uniform, numbers = {
            "postgres": ("random()", f"generate_series(1, {count}) n"),
            "mariadb": ("rand()", f"(SELECT seq AS n FROM seq_1_to_{count}) numbers"),
            "sqlite": (
                "(random() / 1.8446744073709552e19 + 0.5)",
                f"(WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up LIMIT {count}) SELECT n FROM up)",
            ),
        }[self.database.kind]
        label = "CASE WHEN (n * 7919) % 10007 < 500 THEN 1 ELSE 0 END"
        logit = f"2 * ({uniform} + {uniform} + {uniform}) - 6 + 1.47 * {label}"
        slices = ", 'c' || (n * 31) % 1009 % 20, 'h' || (n * 17) % 1013 % 20, 'v' || n % 3" * self.sliced
        weight = f", 1 + 99 * {uniform}" * self.texts
        score = score.replace("score", f"1 / (1 + exp(-({logit})))")
        numbers = numbers.replace("generate_series(1,", "generate_series(1::bigint,")
        return f"SELECT {self._id(number)}, {score}, {label}, {time}, {time}{slices}{weight} FROM {numbers}"

"""What columns may hold."""

from datetime import datetime, timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from monitor.records.fields import WEIGHT
from monitor.records.layout import BLANK, NO_LABEL, ROW_PRESENT, UNDATED_LABEL, UNKNOWN_LABEL, Flaw, Layout, text_code
from monitor.settings.values import MAX_TEXT
from monitor.source.decoding.cells import Cells, shortest_decimals
from monitor.source.decoding.instants import UNREADABLE, read_instants
from monitor.source.relation import Kind
from monitor.times import ALWAYS, DAY, HOUR, MINUTE, NO_TIME, SECOND, UNDATED, Span, to_instant
from tests.source.tables import NOW, at, gathered
from tests.source.test_ids import SOME_UUID, id_of

SECONDS = NOW // SECOND
TEXT_TIMES = {
    "2026-02-16T12:00:00Z": NOW,
    "2026-02-16 12:00:00": NOW,
    "2026-02-16t12:00z": NOW,
    "2026-02-16 12:00:00 UTC": NOW,
    "2026-02-16 12:00:00.5": NOW + SECOND // 2,
    "2026-02-16T12:00:00,123456789": NOW + 123_456,
    "2026-02-16T04:00:00-08:00": NOW,
    "2026-02-17T02:00:00+14:00": NOW,
    "2026-02-15T23:30:00-12:00": NOW - 30 * MINUTE,
    "2026-02-16 17:30:00+0530": NOW,
    "2026-02-16 13:00:00+01": NOW,
    "2026-02-16": NOW - 12 * HOUR,
    "2024-02-29 12:00": NOW - 718 * DAY,
    f"{SECONDS}": NOW,
    f"{SECONDS}.25": NOW + SECOND // 4,
    f"{SECONDS}123": NOW + 123_000,
    **dict.fromkeys(["", " ", "0", "0000-00-00 00:00:00", "1970-01-01T00:00:00Z", "0001-01-01", "-infinity"], NO_TIME),
    **dict.fromkeys(["01/02/2024", "2026-02-30", "2026-13-01", "2026-02-16 24:00:00", "2026-02-16 12:61"], UNREADABLE),
    **dict.fromkeys(["now", "2026", "20260216", "12:00:00", "2026-02-16 später", "2026-02-16" + "x" * 50], UNREADABLE),
}


def spellings(records, model):
    names = {NO_LABEL: None, UNKNOWN_LABEL: "?"} | dict(enumerate(Layout.of(model).spellings, 1))
    return [names[code] for code in records["label"]]


def test_each_spelling_of_a_time_alone_and_among_others():
    def read(texts):
        return read_instants(Cells.of_texts(texts, Kind.TEXT), ZoneInfo("UTC")).tolist()

    assert {text: read([text])[0] for text in TEXT_TIMES} == TEXT_TIMES
    assert read(list(TEXT_TIMES)) == list(TEXT_TIMES.values())


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Asia/Kolkata"])
def test_local_times_agree_with_the_standard_library_through_a_year(zone):
    moments = [datetime.fromisoformat("2018-01-01") + timedelta(minutes=minutes) for minutes in range(0, 525_600, 29)]
    instants = read_instants(Cells.of_objects(moments, Kind.LOCAL_TIME), ZoneInfo(zone))
    assert instants.tolist() == [to_instant(moment.replace(tzinfo=ZoneInfo(zone))) for moment in moments]


def test_four_byte_floats_become_their_shortest_decimals():
    rng = np.random.default_rng(0)
    any_bits = rng.integers(0, 0x7F000000, 20_000, np.uint32).view(np.float32)
    reals = np.concatenate([any_bits, rng.normal(size=50_000), np.arange(1001) / 1000], dtype=np.float32)
    assert (shortest_decimals(reals) == reals.astype(str).astype(float)).all()


def test_text_times_are_found_by_exactly_the_spans_that_hold_them(source):
    source.create(predicted_at="varchar(80)")
    source.add(predicted_at=[*TEXT_TIMES, None])
    times = np.array([*TEXT_TIMES.values(), NO_TIME])
    times[times == UNREADABLE] = NO_TIME
    feed = source.feed()
    for span in [ALWAYS, UNDATED, Span(NO_TIME, NOW), *(Span(time, time + 1) for time in set(times.tolist()))]:
        records = gathered(feed.read([span]))
        inside = np.flatnonzero((times >= span.start) & (times < span.end))
        assert (records["id"].tolist(), records["time"].tolist()) == ((inside + 1).tolist(), times[inside].tolist())


def test_sqlite_may_mix_numbers_and_text(sqlite):
    sqlite.create()
    sqlite.add(predicted_at=[SECONDS, at(NOW), SECONDS + 0.5, SECONDS * 1000, b"\xff"], score=[1, "0.5", 0.25, "x", 0])
    records = sqlite.read()
    assert records["time"].tolist() == [NOW, NOW, NOW + SECOND // 2, NOW, NO_TIME]
    assert records["score"].ravel().tolist() == [1, 0.5, 0.25, 0, 0]
    assert sqlite.read(spans=[UNDATED])["id"].tolist() == [5]


def test_times_without_an_offset_are_in_the_configured_zone(source):
    source.create(labeled_at="date")
    local = ["2026-03-29 02:30:00", "2026-03-29 03:10:00", "2026-10-25 02:30:00", "2026-10-25 03:00:00"]
    source.add(predicted_at=local, labeled_at="2026-07-01")
    feed = source.feed({"timezone": "Europe/Berlin"})
    for row, utc in enumerate(["2026-03-29 01:30", "2026-03-29 01:10", "2026-10-25 00:30", "2026-10-25 02:00"], 1):
        instant = to_instant(datetime.fromisoformat(utc + "Z"))
        [record] = gathered(feed.read([Span(instant, instant + 1)]))
        assert (record["id"], at(int(record["labeled_at"]))) == (row, "2026-06-30 22:00:00")


def test_postgres_instants_and_infinities(postgres):
    postgres.create(predicted_at="timestamptz", labeled_at="date")
    postgres.add(predicted_at=["2026-02-16 13:00+01", "infinity", "-infinity"], labeled_at=[None, "infinity", None])
    records = postgres.read({"timezone": "Asia/Tokyo"})
    assert records[["time", "label"]].tolist() == [(NOW, NO_LABEL), (NO_TIME, UNDATED_LABEL), (NO_TIME, NO_LABEL)]
    assert postgres.read(spans=[UNDATED])["id"].tolist() == [2, 3]


def test_mariadb_instants_and_zero_dates(mariadb):
    mariadb.create(predicted_at="timestamp NULL")
    mariadb.execute(
        "SET time_zone = '+01:00', sql_mode = ''",
        "INSERT INTO p VALUES (1, 0.5, NULL, '2026-02-16 13:00', 0), (2, 0.5, NULL, 0, 0)",
    )
    records = mariadb.read({"timezone": "Asia/Tokyo"}, [UNDATED, Span(NOW, NOW + 1)])
    assert records[["time", "labeled_at", "label"]].tolist() == [(NOW, NO_TIME, 0), (NO_TIME, NO_TIME, 0)]


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("integer", [1, 0, -1, 7, None], ["1", "0", "-1", "?", None]),
        ("smallint", [1, 1], ["1", "1"]),
        ("double precision", [1.0, -0.0, 0.5, None], ["1", "0", "?", None]),
        ("decimal(3, 2)", [1, 0, None], ["1", "0", None]),
        ("varchar(9)", [" Yes", "NO", "1.0", " ", "maybe", None], ["yes", "no", "1", None, "?", None]),
    ],
)
def test_labels(source, kind, values, expected):
    source.create(label=kind)
    source.add(label=values)
    assert spellings(source.read(), source.model()) == expected


def test_postgres_booleans_bits_and_enums(postgres):
    postgres.execute("CREATE TYPE verdict AS ENUM ('Yes', 'no')")
    postgres.create(label="boolean", bit="bit(1)", verdict="verdict")
    postgres.add(label=[True, False, None], bit=["1", "0", None], verdict=["Yes", "no", None])
    for column, expected in {"label": ["true", "false"], "bit": ["1", "0"], "verdict": ["yes", "no"]}.items():
        assert spellings(postgres.read(columns={"label": column}), postgres.model()) == [*expected, None]


def test_mariadb_bits_and_enums(mariadb):
    mariadb.create(label="bit(1)", verdict="enum('no', 'Yes') CHARACTER SET latin1", spot="point", extra="json")
    mariadb.add(label=[1, 0, None], verdict=["Yes", "no", None])
    for column, expected in {"label": ["1", "0"], "verdict": ["yes", "no"]}.items():
        assert spellings(mariadb.read(columns={"label": column}), mariadb.model()) == [*expected, None]


@pytest.mark.parametrize("kind", ["float4", "double precision", "decimal(9, 8)", "varchar(20)"])
def test_scores_read_as_they_were_written(source, kind):
    source.create(score=kind)
    source.add(score=[0.7, 0.12345678, -0.0, None])
    records = source.read()
    assert records["score"].tobytes() == np.array([0.7, 0.12345678, 0, 0]).tobytes()
    assert records["flaw"].tolist() == [0, 0, 0, Flaw.SCORE]


def test_floats_of_any_size_are_read_exactly(source):
    rng = np.random.default_rng(0)
    scores = [*(rng.normal(size=200) * 10.0 ** rng.integers(-300, 300, 200)).tolist(), 5e-324, 1.7976931348623157e308]
    source.create()
    source.add(score=scores)
    assert source.read()["score"].ravel().tolist() == scores


def test_mariadb_fixed_scales_and_unsigned_ids(mariadb):
    mariadb.create(id="bigint unsigned", score="double(5, 2)")
    mariadb.add(id=[7, 2**64 - 1], score=1.14)
    records = mariadb.read()
    assert records["score"].ravel().tolist() == [1.14, 1.14]
    assert set(records["id"].tolist()) == {7, id_of(str(2**64 - 1))}


def test_a_row_has_its_first_flaw_and_the_batch_has_examples(source):
    source.create(score="varchar(9)", predicted_at="varchar(30)", labeled_at="varchar(30)", w="double precision")
    source.add(id=1, score="high", w=-1, label=7)
    source.add(id=2, score="inf", w=1, predicted_at="yesterday")
    source.add(id=3, w=None, label=1, labeled_at="soon")
    source.add(id=[None, None], score=["0.1", "0.2"], w=2)
    [batch] = source.feed(columns={"weight": "w"}).read([ALWAYS])
    by_flaw = {Flaw.SCORE: [0], Flaw.TIME: [1], WEIGHT.flaw: [0], Flaw.ID: [2, 2]}
    assert {flaw: batch.records["weight"][batch.records["flaw"] == flaw].tolist() for flaw in by_flaw} == by_flaw
    assert batch.records["label"][batch.records["id"] == 3] == [UNDATED_LABEL]
    assert len(set(batch.records["id"].tolist())) == 5
    assert batch.examples["label"] == ["7"]
    assert set(batch.examples["score"]) == {"high", "inf"}
    assert set(batch.examples["time"]) == {"yesterday", "soon"}


def test_versions_and_segments_are_the_same_text_in_every_database(source):
    text = "varchar(300)" + " CHARACTER SET utf8mb4" * (source.backend == "mysql")
    source.create(v="double precision", town=text, tier="decimal(4, 2)", since="date")
    long = "x" * 250
    towns = [" Zoë 🌍 ", "zoë", " ", long + "a", long + "b"]
    source.add(v=[1.0, 1.5, None, 1e-7, 1], town=towns, tier=[10, 2.5, None, 0, 0], since="2026-02-16")
    [batch] = source.feed(columns={"version": "v"}, segments=["town", "tier", "since"]).read([ALWAYS])

    def texts(key, codes):
        return [None if code == BLANK else batch.names[key][code] for code in codes.tolist()]

    town, tier, since = batch.records["segment"].T
    assert texts("version", batch.records["version"]) == ["1", "1.5", None, "0.0000001", "1"]
    assert texts("segment:tier", tier) == ["10", "2.5", None, "0", "0"]
    assert texts("segment:since", since) == ["2026-02-16"] * 5
    *short, first, second = texts("segment:town", town)
    assert short == ["Zoë 🌍", "zoë", None]
    assert (len(first), len(second), text_code(first)) == (MAX_TEXT, MAX_TEXT, town[3])
    assert first != second


def test_ids_are_the_same_in_every_database_and_type(source):
    raw = {"postgresql": "bytea", "mysql": "binary(16)", "sqlite": "blob"}[source.backend]
    native = "char(36)" if source.is_mysql_itself else "uuid"
    source.create(id="decimal(12, 2)", native=native, raw=raw, spelled="char(40)")
    source.add(id=123, native=str(SOME_UUID), raw=SOME_UUID.bytes, spelled=SOME_UUID.hex.upper())
    for column in ("native", "raw", "spelled"):
        assert source.read(columns={"id": column})["id"].tolist() == [id_of(SOME_UUID)]
    assert source.read(columns={"id": ["id", "raw"]})["id"].tolist() == [id_of(123, SOME_UUID)]


def test_the_nil_uuid_is_an_id_and_null_is_not(postgres):
    postgres.create(id="uuid")
    postgres.add(id=[UUID(int=0), None])
    assert sorted(postgres.read()["flaw"].tolist()) == [Flaw.NONE, Flaw.ID]


def test_each_class_has_its_score(source):
    source.create(cat="double precision", dog="double precision", label="varchar(9)")
    source.add(cat=[0.25, 0.5], dog=[0.75, None], label="Dog")
    records = source.read(columns={"score": {"dog": "dog", "cat": "cat"}})
    assert (records["score"].tolist(), records["flaw"].tolist()) == ([[0.75, 0.25], [0, 0.5]], [0, Flaw.SCORE])


def test_updated_at_stands_in_for_a_missing_label_time(source):
    source.create(labeled_at=None, loaded_at="TIME")
    source.add(loaded_at=at(NOW + 5))
    assert source.read(columns={"labeled_at": None, "updated_at": "loaded_at"})["labeled_at"].tolist() == [NOW + 5]


def test_a_label_table_in_another_database(source, sqlite):
    sqlite.create(label=None, labeled_at=None)
    sqlite.add(id=5)
    source.execute("CREATE TABLE chargebacks (payment varchar(9), created varchar(30))")
    source.add("chargebacks", payment=["5", None], created=at(NOW))
    columns = {"id": "payment", "label": None, "labeled_at": "created"}
    labels = {"url": source.url, "table": "chargebacks", "timezone": "Asia/Tokyo", "columns": columns}
    settings = {"label_source": labels, "unlabeled": "negative", "maturity": "1d"}
    [label] = gathered(sqlite.feed(labels=True, **settings).read([ALWAYS]))
    assert label[["id", "label", "flaw"]].tolist() == (5, ROW_PRESENT, Flaw.LABEL_ONLY)
    assert label["time"] == label["labeled_at"] == NOW - 9 * HOUR
    assert sqlite.read(**settings)[["id", "label", "labeled_at"]].tolist() == [(5, NO_LABEL, NO_TIME)]

"""Whatever happens to the source, the figures equal those worked out from its rows by brute force."""

import itertools
import uuid
from functools import partial

import numpy as np
import pytest
import sqlalchemy as sa

from monitor.state import pages, spill
from monitor.sync import by_id, rows
from monitor.times import DAY, HOUR, MINUTE, SECOND
from tests.support.oracle import assert_curves, assert_ranking, reader
from tests.support.site import TIME, Site

FEATURES = ("weights", "segments", "versions", "label table", "uuids", "implied negatives", "classes")
WINDOWS = {"1h": HOUR, "1d": DAY, "3d": 3 * DAY}
CLASSES = ("a", "b", "c")
COMBINATIONS = [
    (),
    *((feature,) for feature in FEATURES),
    ("weights", "segments", "versions", "label table", "uuids"),
    ("weights", "segments", "versions", "label table", "implied negatives"),
    ("weights", "segments", "versions", "label table", "classes"),
]


@pytest.fixture(autouse=True)
def tiny_sizes(monkeypatch):
    """So that a few hundred rows split pages, spill to disk, merge journals and count as a large poll."""
    monkeypatch.setattr(pages, "PAGE_BYTES", 500)
    monkeypatch.setattr(spill, "RUN_BYTES", 4000)
    monkeypatch.setattr(spill, "CHUNK_BYTES", 8000)
    monkeypatch.setattr(spill, "_STRIDE", 4)
    monkeypatch.setattr(by_id, "_MERGE_ROWS", 60)
    monkeypatch.setattr(rows, "_LARGE_POLL", 100)


class World:
    """A source that changes at random. A step that a poll cannot see returns True, and is followed by an audit."""

    def __init__(self, site, features, seed):
        self.site, self.random, self.has = site, np.random.default_rng(seed), set(features).__contains__
        self.maturity = 2 * HOUR if self.has("implied negatives") else 0
        self.score_columns = [f"p_{name}" for name in CLASSES] if self.has("classes") else ["score"]
        self.serial = itertools.count(1)
        id_type, labeled = (
            sa.String(40) if self.has("uuids") else sa.BigInteger,
            {"label": sa.String(8), "labeled_at": TIME},
        )
        own_labels = dict.fromkeys(labeled) if self.has("label table") else labeled
        scores = {"score": None} | dict.fromkeys(self.score_columns, sa.Double)
        site.create(
            serial=sa.Integer, id=id_type, w=sa.Double, shop=sa.String(8), release=sa.String(8), **scores, **own_labels
        )
        self.labels = site.table
        if self.has("label table"):
            self.labels = site.new_table(serial=sa.Integer, id=id_type, **labeled)
        columns = {
            "score": dict(zip(CLASSES, self.score_columns, strict=True)) if self.has("classes") else "score",
            "weight": "w" if self.has("weights") else None,
            "version": "release" if self.has("versions") else None,
        }
        site.configure(
            columns=columns,
            windows=list(WINDOWS),
            segments=["shop"] if self.has("segments") else [],
            classes={"ignore": ["skip"]},
            label_source={"table": str(self.labels.name)} if self.has("label table") else None,
            maturity=f"{self.maturity // HOUR}h",
            unlabeled="negative" if self.has("implied negatives") else "ignore",
        )
        # With an older row in each table, no deletion passes for a purge.
        self.insert(1, ages=[400 * DAY], label_age=400 * DAY, labels=[self.label()])
        self.insert(250, ages=self.random.integers(0, 4 * DAY, 250))

    def label(self):
        known = CLASSES if self.has("classes") else ("1", "0", " No")
        return str(self.random.choice([*known * 6, "skip", "?"]))

    def new_id(self):
        return str(uuid.UUID(bytes=self.random.bytes(16))) if self.has("uuids") else next(self.serial)

    def prediction(self, row_id, age, release):
        scores = {
            name: None if self.random.random() < 0.02 else self.random.integers(0, 101) / 100
            for name in self.score_columns
        }
        shop = self.random.choice(["north", "north", "south", "south", None, "kiosk"] + ["north", "south"] * 4)
        row = {"id": row_id, "predicted_at": self.site.at(age), "release": release, "shop": shop}
        return row | scores | {"serial": next(self.serial), "w": 10 ** self.random.uniform(-2, 3)}

    def insert(self, count=None, ages=None, label_age=0, labels=None):
        count = count or int(self.random.choice([1, 5, 30, 400], p=[0.3, 0.35, 0.3, 0.05]))
        ages = self.random.integers(-HOUR // 2, 9 * MINUTE, count) if ages is None else ages
        labels = labels or [self.label() if self.random.random() < 0.7 else None for _ in range(count)]
        predictions, label_rows = [], []
        for age, label in zip(ages, labels, strict=True):
            row_id, known = self.new_id(), {"label": label, "labeled_at": self.site.at(label_age) if label else None}
            releases = self.random.permutation(["1.9", "1.10"])[: self.random.integers(1, 2 + self.has("versions"))]
            predictions += [self.prediction(row_id, age, str(release)) | known for release in releases]
            label_rows += [{"serial": next(self.serial), "id": row_id} | known] * (label is not None)
        self.write(self.site.table, predictions)
        if self.has("label table"):
            self.write(self.labels, label_rows)

    def write(self, table, new_rows):
        if new_rows:
            self.site.execute(table.insert(), [{name: row[name] for name in table.c.keys()} for row in new_rows])  # noqa: SIM118

    def read(self, table):
        with self.site.engine.connect() as connection:
            return [row._asdict() for row in connection.execute(table.select().order_by(table.c.serial))]

    def some(self, table):
        candidates = self.read(table)[1:]
        return [candidates[index] for index in self.random.choice(len(candidates), 6, replace=False)]

    def set_label(self, row, **values):
        self.site.execute(self.labels.update().filter_by(serial=row["serial"]).values(**values))

    def relabel(self):
        for row in self.some(self.labels):
            label = self.label() if self.random.random() < 0.7 else None
            self.site.now += 1
            self.set_label(row, label=label, labeled_at=self.site.at(0))

    def add_a_second_row(self):
        """Some commit late, with a time that may or may not be the latest for their id."""
        known = (
            {"label": self.label(), "labeled_at": self.site.at(self.random.integers(9 * MINUTE))}
            for _ in itertools.count()
        )
        self.write(
            self.labels, [row | next(known) | {"serial": next(self.serial)} for row in self.some(self.site.table)]
        )

    def label_before_predicting(self):
        if self.has("label table"):
            row_id = self.new_id()
            self.write(
                self.labels,
                [{"serial": next(self.serial), "id": row_id, "label": self.label(), "labeled_at": self.site.at(0)}],
            )
            self.site.poll()
            self.site.now += HOUR
            self.write(self.site.table, [self.prediction(row_id, 0, "1.9")])

    def delete(self):
        for table in {self.site.table, self.labels}:
            self.site.execute(table.delete().where(table.c.serial.in_([row["serial"] for row in self.some(table)])))
        return True

    def edit_silently(self):
        table = self.site.table
        for row in self.some(table):
            edited = self.prediction(row["id"], self.random.integers(4 * DAY), row["release"])
            field = str(self.random.choice(["predicted_at", "w", "shop", self.score_columns[0]]))
            self.site.update(
                sa.and_(table.c.id == row["id"], table.c.release == row["release"]), **{field: edited[field]}
            )
        for row in self.some(self.labels)[:2]:
            self.set_label(row, label=self.label())
        return True

    def wait(self):
        self.site.now += int(self.random.choice([SECOND, 11 * MINUTE, HOUR, 14 * HOUR]))

    def restart(self):
        self.site.stop()

    def standing_rows(self):
        """The row that stands for each prediction, with its label."""

        def latest(candidates, key):
            ordered = sorted(candidates, key=lambda row: (row["labeled_at"] is not None, row["labeled_at"] or 0))
            return {key(row): row for row in ordered}

        if not self.has("label table"):
            return latest(self.read(self.site.table), lambda row: (row["id"], row["release"])).values()
        labels = latest(self.read(self.labels), lambda row: row["id"])
        return [row | {"label": labels.get(row["id"], {}).get("label")} for row in self.read(self.site.table)]

    def check(self, metrics):
        usable = [
            row for row in self.standing_rows() if row["label"] != "?" and None not in map(row.get, self.score_columns)
        ]
        for version, (window, length) in itertools.product(
            ("1.9", "1.10") if self.has("versions") else ("",), WINDOWS.items()
        ):
            own = [row for row in usable if version in ("", row["release"])]

            def ending(age, own=own, length=length):
                return [row for row in own if self.site.at(age + length) < row["predicted_at"] <= self.site.at(age)]

            figure = partial(reader, metrics, window=window, model_version=version)
            assert (figure()("predictions") or 0) == len(ending(0))
            if figure()("predictions") is not None:
                self.check_window(figure, [row for row in ending(self.maturity) if row["label"] != "skip"], metrics)

    def check_window(self, figure, in_window, metrics):
        labeled = [row for row in in_window if row["label"] or self.has("implied negatives")]
        assert figure()("unlabeled") == len(in_window) - len(labeled)

        def arrays(chosen, positive="1", column="score"):
            weights = np.array([row["w"] for row in chosen]) if self.has("weights") else None
            return [row["label"] == positive for row in chosen], [row[column] for row in chosen], weights

        if self.has("classes"):
            for name in CLASSES:
                assert_ranking(figure("class_", **{"class": name}), *arrays(labeled, name, f"p_{name}"), exact=True)
            return
        assert_ranking(figure(), *arrays(labeled), exact=True)
        assert_curves(figure(), *arrays(labeled), exact=True)
        values = {sample.labels["segment_value"] for sample in metrics.every("segment_positives")}
        assert self.has("segments") or not values
        for value in values - {"(other)"}:
            members = [row for row in labeled if (row["shop"] or "(none)") == value]
            assert_ranking(figure("segment_", segment_value=value), *arrays(members), exact=True)


def live(site, features, seed, steps):
    world = World(site, features, seed)
    moves = [world.insert, world.relabel, world.wait] * 2
    moves += [world.add_a_second_row, world.label_before_predicting, world.delete, world.edit_silently, world.restart]
    world.check(site.poll())
    for _ in range(steps):
        if moves[world.random.integers(len(moves))]():
            site.audit()
        world.check(site.poll(after=SECOND))
    assert site.audit().total == 0


@pytest.mark.parametrize("features", COMBINATIONS, ids=lambda features: "+".join(features) or "plain")
def test_any_history(site, features):
    live(site, features, seed=COMBINATIONS.index(features), steps=25)


def test_any_history_on_each_database(any_site):
    live(any_site, COMBINATIONS[-3], seed=100, steps=15)


def test_any_history_with_the_state_in_postgresql(tmp_path, postgres_url):
    with Site(tmp_path) as site:
        site.configure = partial(site.configure, top={"state": postgres_url})
        live(site, ("uuids",), seed=101, steps=20)
    assert not (tmp_path / "aucmon.db").exists()

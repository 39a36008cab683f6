"""A model whose records lie in memory, for tests of figures that need many rows and no database."""

import numpy as np

from monitor.evaluate.evaluator import Evaluator
from monitor.evaluate.snapshot import Health, Snapshot
from monitor.evaluate.windows.chunks import RecordReader
from monitor.export.exposition import Exposition
from monitor.export.metrics import Process
from monitor.records.batch import Batch
from monitor.records.layout import NO_LABEL, Layout, text_code
from monitor.records.names import Names, segment_field
from monitor.records.operations import join, sort_by
from monitor.settings.schema import Model
from tests.support.site import START, Metrics


class InMemory:
    def __init__(self, **settings):
        self.model = Model.model_validate(
            {"source": {"url": "sqlite:///unused.db", "table": "t"}, "windows": ["all"]} | settings
        )
        self.layout, self.names, self.now = Layout.of(self.model), Names({}), START
        self.records = self.layout.zeros()
        self.evaluator = Evaluator(self.model, RecordReader(self.model, self.layout), self, self.names, {})

    def scan(self, span, sample=False):
        start, end = self.records["time"].searchsorted(span)
        for first in range(start, end, 25_000):
            yield self.records[first : min(end, first + 25_000) : 3 if sample else 1]

    def add(self, labels, score, age=0, weight=1, segment=None):
        new = self.layout.zeros(len(labels))
        codes = {spelling: 1 + index for index, spelling in enumerate(self.layout.spellings)} | {"None": NO_LABEL}
        new["id"], new["label"] = len(self.records) + np.arange(len(new)), [codes[str(label)] for label in labels]
        new["time"] = new["labeled_at"] = self.now - age
        new["score"] = np.reshape(score, (-1, len(self.layout.scores)))
        if self.layout.weighted:
            new["weight"] = weight
        if segment is not None:
            code_of = {text: text_code(text) for text in set(segment.tolist())}
            new["segment"][:, 0] = [code_of[text] for text in segment.tolist()]
            texts = {segment_field(self.layout.segments[0]): {code: text for text, code in code_of.items()}}
            self.names.learn(Batch(new, texts, {}), self.layout)
        self.records = sort_by(join([self.records, new]), "time")
        self.evaluator.apply(self.layout.zeros(), new, self.now)

    def evaluate(self, after=0):
        self.now += after
        snapshot = Snapshot("m", self.model, Health(1, source_up=True), self.evaluator.evaluate(self.now))
        return Metrics(Exposition().text(Process("test"), [snapshot]).decode())

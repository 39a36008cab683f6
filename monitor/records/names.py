"""The text behind version and segment codes. A column of unique values must not fill memory or the state."""

from collections import Counter

import numpy as np

from monitor.arrays import Ints
from monitor.json_types import Json
from monitor.records import fields
from monitor.records.batch import Batch
from monitor.records.layout import BLANK, Layout

VERSION = fields.VERSION.name

_CAPACITY = 4096
_ALWAYS_SAVED = 512


def segment_field(column: str) -> str:
    return f"segment:{column}"


class Names:
    """Past its capacity it forgets the rarest values, in Misra and Gries's way: any value common enough stays."""

    def __init__(self, saved: Json) -> None:
        self._texts = {field: {int(code): text for code, text in texts.items()} for field, texts in saved.items()}
        self._credit = {field: Counter(dict.fromkeys(texts, 2)) for field, texts in self._texts.items()}

    def of(self, field: str) -> dict[int, str]:
        return {BLANK: ""} | self._texts.get(field, {})

    def learn(self, batch: Batch, layout: Layout) -> None:
        for name in (each.name for each in layout.fields if each.name in batch.names):
            self._learn(name, batch.records[name], batch.names[name])
        for index, column in enumerate(layout.segments):
            if (field := segment_field(column)) in batch.names:
                self._learn(field, batch.records["segment"][:, index], batch.names[field])

    def to_json(self) -> Json:
        return {
            field: {
                str(code): text
                for code, text in texts.items()
                if len(texts) <= _ALWAYS_SAVED or self._credit[field][code] > 1
            }
            for field, texts in self._texts.items()
        }

    def _learn(self, field: str, codes: Ints, new_texts: dict[int, str]) -> None:
        texts, credit = self._texts.setdefault(field, {}), self._credit.setdefault(field, Counter())
        seen, counts = np.unique(codes, return_counts=True)
        credit.update(dict(zip(seen.tolist(), counts.tolist(), strict=True)))
        texts |= new_texts
        if len(texts) > _CAPACITY:
            toll = sorted(credit.values())[-min(len(credit), _CAPACITY // 2)]
            self._credit[field] = Counter({code: count - toll + 1 for code, count in credit.items() if count > toll})
            self._texts[field] = {code: texts[code] for code in self._credit[field] if code in texts}

"""What a record's label means under the present config, and whether the record counts at all."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats, Mask
from monitor.errors import AucmonError
from monitor.records.fields import FIELDS
from monitor.records.layout import NO_LABEL, ROW_PRESENT, UNDATED_LABEL, Flaw, Layout, Records
from monitor.records.operations import pick
from monitor.settings.spec import IGNORED, POSITIVE, ModelSpec

# Beside the classes of the config, which are `IGNORED` or not negative.
UNLABELED, _UNKNOWN, _UNDATED = -1, IGNORED - 1, IGNORED - 2

_EITHER_NEGATIVE = ("0", "-1")
_COMMON_ROWS, _COMMON_SHARE = 100, 0.01

REASONS = {
    "id": "a NULL or blank id: name a column that identifies each prediction as columns.id",
    "time": (
        "a missing or unreadable time: store native times, ISO 8601 text, or epoch numbers, "
        "and NULL rather than 1970 for a real label that has no time"
    ),
    "score": "a NULL, infinite or non-numeric score: check columns.score, or leave such rows out with where",
    **{field.name: field.rejected_for for field in FIELDS if field.flaw},
    "label": "an unknown label: list it under classes as positive, negative or ignore",
}
"""Why rows are rejected, with the remedy."""
_FLAWS: dict[str, int] = {"id": Flaw.ID, "time": Flaw.TIME, "score": Flaw.SCORE}
_FLAWS |= {field.name: field.flaw for field in FIELDS if field.flaw}


class LabelClasses:
    def __init__(self, model: ModelSpec, layout: Layout) -> None:
        self._spellings = len(layout.spellings)
        self.class_of = np.full(256, _UNKNOWN, np.int8)
        """By the `label` field."""
        self.class_of[1 : 1 + len(layout.spellings)] = [
            model.label_classes.get(spelling, _UNKNOWN) for spelling in layout.spellings
        ]
        self.class_of[[NO_LABEL, ROW_PRESENT, UNDATED_LABEL]] = UNLABELED, POSITIVE, _UNDATED
        listed = {*model.classes.positive, *model.classes.ignore}
        by_default = not model.multiclass and not model.classes.negative and listed.isdisjoint(_EITHER_NEGATIVE)
        self._rival_negatives = [1 + layout.spellings.index(text) for text in _EITHER_NEGATIVE if by_default]

    def refuse_third_label(self, rows_by_label: Floats) -> None:
        """Either of 0 and -1 can mean negative. Where both are common, one is likely to mean "not known yet"."""
        rows = rows_by_label[self._rival_negatives]
        if len(rows) and rows.min() >= max(_COMMON_ROWS, _COMMON_SHARE * rows.sum()):
            raise AucmonError(
                f"{rows[0]:,.0f} rows have the label 0 and {rows[1]:,.0f} have -1, and one may not mean negative: "
                "say what they are under classes, as in {negative: [0], ignore: [-1]}"
            )

    def classes(self, records: Records) -> NDArray[np.int8]:
        return self.class_of.take(records["label"])

    def usable(self, records: Records) -> Mask:
        usable: Mask = (records["flaw"] == Flaw.NONE.value) & (self.classes(records) >= IGNORED)
        return usable

    def ever_usable(self, records: Records) -> Mask:
        """Also under an earlier config's classes, so that a mistake in them can be undone."""
        spelled = (records["flaw"] == Flaw.NONE.value) & (records["label"] <= self._spellings)
        usable: Mask = spelled | self.usable(records)
        return usable

    def rejected(self, records: Records) -> Records:
        return pick(records, ~self.usable(records) & (records["flaw"] != Flaw.LABEL_ONLY.value))

    @staticmethod
    def reasons(rejected: Records, amounts: Floats) -> Counter[str]:
        """`amounts` is how many rows each record stands for."""
        flaws = np.bincount(rejected["flaw"], amounts, 1 + max(_FLAWS.values()))
        undated = int(amounts @ ((rejected["flaw"] == Flaw.NONE) & (rejected["label"] == UNDATED_LABEL)))
        counts = Counter({reason: int(flaws[flaw]) for reason, flaw in _FLAWS.items()})
        counts.update(time=undated, label=int(flaws[Flaw.NONE]) - undated)
        return counts


def explain_reason(reason: str, rows: int, examples: Mapping[str, list[str]]) -> str:
    seen = f" (seen: {', '.join(map(repr, examples[reason]))})" if examples.get(reason) else ""
    return f"{rows:,} for {REASONS[reason]}{seen}"


def explain_rejections(rejected: Mapping[str, int], usable: int, examples: Mapping[str, list[str]]) -> str:
    """How many rows are rejected, why, and what to do; empty if none are."""
    reasons = [
        explain_reason(reason, rows, examples)
        for reason, rows in sorted(rejected.items(), key=lambda item: -item[1])
        if rows
    ]
    total = sum(rejected.values())
    return f"{total:,} of {total + usable:,} rows are rejected: {'; '.join(reasons)}" if reasons else ""

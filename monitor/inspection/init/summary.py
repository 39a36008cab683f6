"""The rows, classes and AUC that a reading gives on its sample."""

from collections.abc import Iterator

import numpy as np

from monitor.arrays import Mask
from monitor.inspection.init.survey import Survey
from monitor.inspection.mapping import evidence

_LISTED_MODELS = 10


def summarize(found: Survey) -> Iterator[str]:
    reading, standing = found.reading, _standing(found)
    table, truth = reading.table, (reading.join or reading.label).name
    scores = ", ".join(values.name for values in reading.classes.scores.values())
    yield f"Read {'all' if table.whole else 'the first'} {table.rows:,} rows of {table.name}: {scores} against {truth}."
    if not (fleet := reading.for_each) or not fleet.categories:
        yield _figures(found, standing) + (f" That pools {fleet.distinct_count:,} models." if fleet else "")
        if (area := sample_auc(found, standing)) is not None and area < 0.5 and not reading.classes.multiclass:
            yield "That is below 0.5. If a high score means the negative class, set higher_score_means: negative."
        return
    for name in list(fleet.categories)[:_LISTED_MODELS]:
        yield f"{name}: {_figures(found, standing & fleet.among([name]))}"
    if (more := len(fleet.categories) - _LISTED_MODELS) > 0:
        yield f"There are {more} more models."


def sample_auc(found: Survey, rows: Mask | None = None) -> float | None:
    """Of many classes, the mean of each against the rest."""
    rows = _standing(found) if rows is None else rows
    labeled, areas = rows & np.any([*found.members.values()], axis=0), []
    for name, values in found.reading.classes.scores.items():
        own = found.members[name or "positive"]
        if (area := evidence.auc(values.numbers, labeled & own, labeled & ~own)) is not None:
            areas.append(area)
    return float(np.mean(areas)) if areas else None


def _figures(found: Survey, rows: Mask) -> str:
    counts = {name: int((members & rows).sum()) for name, members in found.members.items()}
    spelled = [f"{count:,} {name}" for name, count in counts.items()]
    if rest := int(rows.sum()) - sum(counts.values()):
        spelled.append(f"{rest:,} without a class")
    area = sample_auc(found, rows)
    return f"{rows.sum():,} predictions: {', '.join(spelled)}. " + (
        "No AUC yet." if area is None else f"AUC {area:.3f}."
    )


def _standing(found: Survey) -> Mask:
    """The rows that have their scores, and of those with one id the one that changed last."""
    reading = found.reading
    scored: Mask = np.isfinite(np.sum([values.numbers for values in reading.classes.scores.values()], axis=0))
    if not reading.ids or not len(scored):
        return scored
    keys = np.array([values.keys for values in (*reading.ids, *reading.groups)])
    changed = reading.labeled_at or reading.updated_at
    order = np.lexsort([*reversed(found.members.values()), *([changed.instants] if changed else []), *keys])
    last = np.zeros(len(scored), bool)
    last[order] = np.append((np.diff(keys[:, order]) != 0).any(axis=0), True)
    return scored & last & reading.ids[0].present

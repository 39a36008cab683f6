"""Explains a model's window against its baseline, or one set of rows against another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.evaluate.explaining.explainer import Explainer, lack
from monitor.evaluate.explaining.explanation import BAR_FOR_ONE_LOOK, Explanation
from monitor.evaluate.explaining.placements import BASELINE, WINDOW, Placed, Rows
from monitor.evaluate.explaining.slices import Column, search
from monitor.evaluate.windows.totals import HourlyCounts
from monitor.export.page.explanations import explanation_json
from monitor.inspection.explain.columns import column
from monitor.inspection.explain.sampling import Sample, read, rows_of, stretches
from monitor.json_types import Json
from monitor.settings.schema import Model
from monitor.stats.tally import NEGATIVE, POSITIVE
from monitor.sync.base import Traffic
from monitor.sync.reference_set import reference_model
from monitor.times import ALWAYS, UNDATED

_LEAST_PRESENT = 0.9


def explain_sets(
    name: str, model: Model, reference: Model, by: Sequence[str] = (), traffic: Traffic | None = None
) -> Json:
    """All the rows of one source against all those of another. They may name their score and label differently."""
    traffic = traffic or Traffic()
    samples = [read(one, traffic, by) for one in (reference, model)]
    explanation, notes = _compared((reference, model), samples), list[str]()
    if not explanation.missing:
        explanation, notes = _searched(explanation, (reference, model), samples, by)
    return {"name": name, "version": "", **explanation_json(explanation, model), "notes": notes}


def _compared(models: Sequence[Model], samples: Sequence[Sample]) -> Explanation:
    """From all the rows, whose placements are let go before the search begins."""
    normal, own = (rows_of(model, sample.all_read) for model, sample in zip(models, samples, strict=True))
    missing, placed = lack(_rarest(own), _rarest(normal)), _placed(normal, own)
    before, now = np.mean([one.ranking(alike=False).auc for one in placed], axis=0).tolist()
    if missing:
        return Explanation("", now, before, missing=missing)
    rankings = [one.ranking() for one in placed]
    alike = float(np.mean([one.auc[WINDOW] - one.auc[BASELINE] for one in rankings]))
    error = np.mean([np.sqrt(one.auc_variance.sum()) for one in rankings])
    return Explanation(
        "",
        now,
        before,
        labels=now - before - alike,
        population=float(np.mean([one.population() for one in placed])),
        is_real=bool(max(abs(alike), abs(now - before)) >= BAR_FOR_ONE_LOOK * error),
        classes={name: one.auc.tolist() for name, one in zip(models[1].score_columns, rankings, strict=True)},
    )


def with_every_column(
    explanation: Explanation, explainer: Explainer, model: Model, by: Sequence[str], traffic: Traffic
) -> tuple[Explanation, list[str]]:
    """In place of the segments, unless the source no longer has the rows. And what the reader should know."""
    subject, samples, notes = explainer.subject, [], []
    if explanation.missing or subject.baseline is None:
        return explanation, []
    models = reference_model(model) if subject.baseline.span == UNDATED else model, model
    for side, pool, own in zip(("baseline", "window"), (subject.baseline, explainer.rows), models, strict=True):
        versions, spans, expected = [spec.version for spec in pool.specs], [ALWAYS], 0
        if pool.span != UNDATED:
            hourly = HourlyCounts.merged([subject.history.hourly_counts[code] for code in versions])
            spans = stretches(hourly, pool.span)
            expected = np.diff(hourly.rows_before(np.array(spans))).sum()
        samples.append(sample := read(own, traffic, by, spans, versions))
        if lack(_rarest(rows_of(own, sample.records)), np.inf):
            return explanation, [f"The {side}'s rows are purged from the source, so only the segments were searched."]
        if (present := len(sample.all_read)) < _LEAST_PRESENT * expected:
            notes.append(f"Some of the {side}'s rows are purged: {present / expected:.0%} were left to search.")
    explanation, more = _searched(explanation, models, samples, by)
    return explanation, notes + more


def _searched(
    explanation: Explanation, models: Sequence[Model], samples: Sequence[Sample], by: Sequence[str]
) -> tuple[Explanation, list[str]]:
    before, now = samples
    placed = _placed(*(rows_of(model, one.records, one.stands_for) for model, one in zip(models, samples, strict=True)))
    segments = {name.casefold() for name in models[1].segments}
    times = now.records["time"] if models[1].columns.predicted_at else None
    offered = {
        name: column(
            name, before.columns[name] + pages, placed, times, is_asked_for=bool(by) or name.casefold() in segments
        )
        for name, pages in now.columns.items()
        if name in before.columns
    }
    columns = [one for one in offered.values() if isinstance(one, Column)]
    left_out = "; ".join(f"{name}, which is {why}" for name, why in offered.items() if isinstance(why, str))
    notes = [f"Not searched: {left_out}. Name a column with --by to search it."] if left_out else []
    found = search(placed, columns, explanation.search_for, explanation.cause)
    return replace(explanation.located(found, [one.name for one in columns]), has_searched_all=not by), notes


def _placed(baseline: Sequence[Rows], window: Sequence[Rows]) -> list[Placed]:
    return [Placed(*sides) for sides in zip(baseline, window, strict=True)]


def _rarest(rows: Sequence[Rows]) -> int:
    return min(int(np.sum(one.kinds == kind)) for one in rows for kind in (NEGATIVE, POSITIVE))

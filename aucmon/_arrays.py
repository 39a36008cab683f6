"""Figures of arrays in memory. Nothing here imports a database."""

from collections.abc import Iterable, Mapping
from math import erfc, isfinite, sqrt
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from aucmon._counting import Rows
from aucmon._inputs import column, model_of, numbers, rows_by_label, weights_of
from aucmon._results import Comparison, Evaluation
from monitor.evaluate.figure_spec import Basis, On
from monitor.evaluate.figures import figures_on
from monitor.evaluate.snapshot import WindowFigures
from monitor.settings.spec import NEGATIVE, POSITIVE
from monitor.stats.paired import influences
from monitor.times import ALWAYS


def evaluate(
    labels: ArrayLike,
    scores: ArrayLike | Mapping[Any, ArrayLike],
    weights: ArrayLike | None = None,
    *,
    positive: object = None,
    negative: object = None,
    higher_score_means: Literal["positive", "negative"] = "positive",
    thresholds: float | Iterable[float] | None = None,
    max_fpr: float | Iterable[float] | None = None,
    top_shares: float | Iterable[float] | None = None,
) -> Evaluation:
    """Every figure of one model's scores. For many classes, `scores` maps each class to its scores.

    The keywords mean what the config's keys do. Bad input raises `ValueError`.
    """
    by_class = scores if isinstance(scores, Mapping) else {"": scores}
    model = model_of(
        columns={
            "score": dict.fromkeys(scores, "score") if isinstance(scores, Mapping) else None,
            "weight": None if weights is None else "weight",
        },
        classes={"positive": positive, "negative": negative},
        higher_score_means=higher_score_means,
        thresholds=thresholds,
        max_fpr=max_fpr,
        top_shares=top_shares,
    )
    rows = len(labels := column("labels", labels))
    columns = [numbers("scores", values, rows) for values in by_class.values()]
    mass = None if weights is None else weights_of(weights, rows)
    figures = Rows(model, rows_by_label(model, labels), columns, mass).figures()
    window = WindowFigures("all", ALWAYS, figures, figures)
    basis = Basis.of(model, window, probabilities=not figures.total.improbable[0])
    return Evaluation(**{figure.name: figure.values(basis)[0] for figure in figures_on(On.METRICS | On.REPORTS)})


def compare(
    labels: ArrayLike,
    champion: ArrayLike,
    challenger: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    positive: object = None,
    negative: object = None,
    higher_score_means: Literal["positive", "negative"] = "positive",
) -> Comparison:
    """DeLong's exact test of whether two scores of the same rows differ in AUC. Bad input raises `ValueError`."""
    model = model_of(classes={"positive": positive, "negative": negative}, higher_score_means=higher_score_means)
    rows = len(labels := column("labels", labels))
    mass = np.ones(rows) if weights is None else weights_of(weights, rows)
    classes = np.zeros((2, rows), bool)
    for label, members in rows_by_label(model, labels).items():
        if label is not None:
            classes[model.label_classes[label]] |= members & (mass > 0)
    if classes.sum(axis=1).min() < 2:
        raise ValueError("a comparison needs at least two positive and two negative labels")
    used = classes[NEGATIVE] | classes[POSITIVE]
    is_positive = classes[POSITIVE if model.higher_score_means == "positive" else NEGATIVE][used]
    (before, theirs), (after, own) = (
        influences(numbers(name, scores, rows)[used], mass[used], is_positive)
        for name, scores in (("champion", champion), ("challenger", challenger))
    )
    difference, error = after - before, float(np.linalg.norm(own - theirs))
    z = difference / error if error and isfinite(error) else None
    return Comparison(before, after, difference, error, z, None if z is None else erfc(abs(z) / sqrt(2)))

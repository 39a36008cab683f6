"""The slices that a column offers, and the columns that must never be named."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from monitor.arrays import Floats, Indices, Ints, Mask, allowing_nan
from monitor.evaluate.comparing.matching import MIN_LABELS
from monitor.evaluate.explaining.placements import BASELINE, WINDOW, Placed
from monitor.evaluate.explaining.slices import Column, Range, Value
from monitor.inspection.mapping import naming
from monitor.source.decoding.cells import Cells
from monitor.stats.tally import UNLABELED

_MOST_VALUES = 100
"""The commonest, of a text column. The others are one slice that is never named."""
_FEW_NUMBERS = 12
_QUANTILES = np.concatenate([[0.005, 0.02], np.arange(1, 20) / 20, [0.98, 0.995]])
_UNIQUE_SHARE = 0.2
_NO_CATEGORY = re.compile(r"@|^\d{4}-\d\d-\d\d|.{65}|(\S+\s+){6}", re.DOTALL)
"""An address, a date or free text."""
_TELLS_THE_LABEL, _TOLD_BY_THE_SCORE, _TOLD_BY_THE_TIME = 0.25, 0.5, 0.6
_PERIODS = 16
_NEXT_TO_NONE = 0.05


def column(
    name: str, pages: Sequence[Cells], placed: Sequence[Placed], times: Ints | None, *, is_asked_for: bool
) -> Column | str:
    """Or what it is instead of something to slice by. One that the user asked for is taken on trust.

    `times` are those of the window's rows, if they have any.
    """
    filled = np.concatenate([cells.filled() for cells in pages])
    is_numeric = all(
        isinstance(part.values, np.ndarray) or _are_numbers(part.values[:50]) for one in pages for part in one.parts
    )
    numbers = np.concatenate([cells.numbers() for cells in pages]) if is_numeric else np.empty(0)
    known = np.isfinite(numbers)
    distinct = len(np.unique(numbers[known])) if is_numeric and known.sum() == filled.sum() else 0
    is_named_an_id = naming.says(name, naming.ID)
    if distinct > (_MOST_VALUES if is_named_an_id else _FEW_NUMBERS):
        before, now = (numbers[known & (placed[0].sides == side)] for side in range(2))
        counts_up = len(before) and len(now) and np.quantile(before, 0.99) < np.quantile(now, 0.01)
        doubt = "an id or a time" * bool(is_named_an_id or (counts_up and (np.diff(numbers[known]) >= 0).mean() > 0.6))
        codes, values, members = _ranges(numbers)
    else:
        codes, texts = _coded(pages)
        rows = np.bincount(codes, minlength=len(texts))
        common = [code for code in np.argsort(-rows, kind="stable")[:_MOST_VALUES].tolist() if rows[code]]
        odd = sum(rows[code] for code in common if _NO_CATEGORY.search(texts[code]))
        is_varied = len(texts) > _MOST_VALUES and (is_named_an_id or len(texts) > _UNIQUE_SHARE * filled.sum())
        doubt = "an id, a time or free text" * bool(is_varied or 2 * odd > rows[common].sum() - (~filled).sum())
        common = [code for code in common if is_asked_for or not _NO_CATEGORY.search(texts[code])]
        places = np.full(len(texts), len(common))
        places[common] = np.arange(len(common))
        codes, values = places[codes], [texts[code] or None for code in common]
        members = np.eye(len(common), len(common) + 1)
    if not is_asked_for and (doubt := doubt or _derivation(name, codes, placed)):
        return doubt
    if not is_asked_for and times is not None and _marks_the_time(codes[placed[0].sides == WINDOW], times):
        return "tied to the time"
    return Column(name, [codes] * len(placed), values, members) if values else "empty"


def _are_numbers(texts: Sequence[str]) -> bool:
    return all(re.fullmatch(r"\s*(-?(0|[1-9]\d*)?(\.\d*)?(e[-+]?\d+)?|nan)\s*", text, re.IGNORECASE) for text in texts)


def _coded(pages: Sequence[Cells]) -> tuple[Indices, list[str]]:
    seen: dict[str, int] = {}
    return np.concatenate([cells.coded(lambda text: seen.setdefault(text, len(seen))) for cells in pages]), list(seen)


def _ranges(numbers: Floats) -> tuple[Indices, list[Value], Floats]:
    """From and below round quantiles, between some of them, and NULL."""
    known = np.isfinite(numbers)
    quantiles = np.quantile(numbers[known], _QUANTILES, method="higher")
    digits = 2 - int(np.floor(np.log10(np.ptp(quantiles[1:-1]) or 1)))
    cuts = sorted(
        {round(cut, digits) if abs(cut) * 10**digits >= 10 else float(f"{cut:.2g}") for cut in quantiles.tolist()}
    )
    edges, last = [None, *cuts, None], len(cuts) + 1
    ends = [(start, end) for start, end in combinations(range(last + 1), 2) if (start == 0) != (end == last)]
    ends += combinations(range(1, last, 2), 2)
    bins = np.arange(last + 1)
    members = [*((start <= bins) & (bins < end) for start, end in ends), bins == last]
    values: list[Value] = [*(Range(edges[start], edges[end]) for start, end in ends), None]
    return np.where(known, np.searchsorted(cuts, numbers, "right"), last), values, np.array(members, float)


def _derivation(name: str, codes: Indices, placed: Sequence[Placed]) -> str:
    """Judged in the baseline, since in the window a column that tells the label may be just what is looked for."""
    if naming.says_only(name, naming.OUTCOME | naming.OUTPUT):
        return "derived from the outcome or the score"
    for one in placed:
        kinds, normal = one.given.kinds, one.sides == BASELINE
        told = _told(kinds, codes * 16 + one.bins // 4, one.bins // 4, normal & (kinds < UNLABELED))
        if told > _TELLS_THE_LABEL or _marks_the_rare_class(codes, one):
            return "derived from the outcome"
        if _told(codes, one.percentiles, np.zeros_like(codes), normal) > _TOLD_BY_THE_SCORE:
            return "derived from the score"
    return ""


@allowing_nan
def _marks_the_rare_class(codes: Indices, placed: Placed) -> bool:
    """Like a chargeback's reason: some value has next to none of the other class, where the scores promise many."""
    rows = (placed.sides == BASELINE) & (placed.given.kinds < UNLABELED)
    kinds, bins, codes = placed.given.kinds[rows], placed.bins[rows], codes[rows]
    is_common = kinds == np.bincount(kinds, minlength=2).argmax()
    expected = np.bincount(codes, (np.bincount(bins, is_common) / np.bincount(bins))[bins])
    return bool(((expected >= MIN_LABELS) & (np.bincount(codes, is_common) <= _NEXT_TO_NONE * expected)).any())


@allowing_nan
def _marks_the_time(codes: Indices, times: Ints) -> bool:
    """Like a batch's number: the time tells which rows have some value, so that would seem to hold any new change."""
    periods = np.searchsorted(np.quantile(times, np.arange(1, _PERIODS) / _PERIODS), times)
    size = codes.max() + 1
    counts = np.bincount(periods * size + codes, minlength=_PERIODS * size).reshape(_PERIODS, size)
    rows, totals = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    left = np.nansum(counts * (rows - counts) / (rows - 1), axis=0) / (totals * (1 - totals / len(codes)))
    return bool((1 - left > _TOLD_BY_THE_TIME).any())


@allowing_nan
def _told(target: Indices, more: Indices, less: Indices, rows: Mask) -> float:
    """The share of the doubt about `target` that knowing `more` in place of `less` removes, by Gini's impurity."""
    impurities, size = [], target.max(initial=0) + 1
    for given in (more, less):
        counts = np.bincount(given[rows] * size + target[rows], minlength=(given.max() + 1) * size).reshape(-1, size)
        counts = counts[counts.sum(axis=1) > 1]
        sizes = counts.sum(axis=1)
        impurities.append(((sizes**2 - (counts**2).sum(axis=1)) / (sizes - 1)).sum() / sizes.sum())
    return float(1 - impurities[0] / impurities[1])

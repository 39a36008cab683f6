"""A tally with many groups and few rows holds only its occupied cells, and gives the same figures."""

import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from monitor.stats import counts
from monitor.stats.grid import Grid
from monitor.stats.summary import summarize
from monitor.stats.tally import KINDS, POSITIVE, Scores, Tally, row_sums, weighed

THRESHOLDS = np.array([0.3, 0.5])


def rows_of(rng, size, groups, *, weighted=False, digits=6):
    values, kinds = rng.random(size).round(digits), rng.choice(KINDS, size, p=[0.5, 0.3, 0.15, 0.05])
    weights = rng.choice([0, 0.1, 1, 7.3], size) if weighted else None
    sums = weighed(row_sums(values, values, kinds == POSITIVE), None, weights)
    # Groups of very unequal size, the last of them empty.
    members = np.array([np.zeros(size, int), 1 + (rng.random(size) ** 3 * (groups - 2)).astype(int)])
    return Scores(values, lambda: sums, None, weights, None if weights is None else weights**2), kinds, members


def counted(rows, groups, *, exact, leaving=0):
    scores, kinds, members = rows
    grid = Grid([THRESHOLDS] if exact else [THRESHOLDS, np.linspace(0, 1, 1500)])
    tally = Tally(grid, THRESHOLDS, groups=groups, weighted=scores.weights is not None, exact=exact)
    for start in range(0, len(kinds), 1000):
        part = slice(start, start + 1000)
        tally.add(scores, part, kinds[part], members[:, part])
    tally.add(scores.negated, slice(leaving), kinds[:leaving], members[:, :leaving])
    return tally


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("groups", "form"), [(300, counts.Sparse), (6, counts.Dense)])
def test_either_form_gives_the_figures_of_a_full_array(monkeypatch, weighted, exact, groups, form):
    rows = rows_of(np.random.default_rng(0), 8000, groups, weighted=weighted, digits=3 if exact else 6)
    tally = counted(rows, groups, exact=exact, leaving=3000)
    monkeypatch.setattr(counts, "_ALWAYS_DENSE", np.inf)
    full = counted(rows, groups, exact=exact, leaving=3000)
    assert (type(tally.counts), type(full.counts)) == (form, counts.Dense)
    got, expected = summarize(tally), summarize(full)
    for name in set(got._fields) - {"ks_threshold"}:
        np.testing.assert_allclose(getattr(got, name), getattr(expected, name), atol=1e-9, err_msg=name)
    np.testing.assert_array_equal(got.ks_threshold[got.ks > 1e-9], expected.ks_threshold[got.ks > 1e-9])
    for own, other in zip(tally.layers(slice(2, 5)), full.layers(slice(2, 5)), strict=True):
        np.testing.assert_allclose(own, other, atol=1e-9)
    np.testing.assert_allclose(tally.counts.totals(), full.counts.totals(), atol=1e-9)


def test_thousands_of_groups_take_the_memory_of_their_rows_and_keep_their_bounds():
    scores, kinds, members = rows = rows_of(np.random.default_rng(1), 30_000, 2000)
    tracemalloc.start()
    summary = summarize(counted(rows, 2000, exact=False))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6, "a full array takes 96 MB"
    for group in range(1, 40):
        own = (members[1] == group) & (kinds <= POSITIVE)
        assert (
            abs(roc_auc_score(kinds[own], scores.values[own]) - summary.auc[group]) <= summary.auc_bound[group] + 1e-12
        )


def test_a_copy_is_left_alone_by_later_rows():
    scores, kinds, members = rows = rows_of(np.random.default_rng(2), 1000, 300)
    tally = counted(rows, 300, exact=False)
    twin = tally.copy()
    tally.add(scores.negated, slice(None), kinds, members)
    assert (summarize(tally).predictions[0], summarize(twin).predictions[0]) == (0, 1000)


@pytest.mark.parametrize("at_once", [1, 7, 20_000, 70_000])
def test_a_cell_holds_more_rows_than_two_bytes_can(at_once):
    tally, counted = Tally(Grid([THRESHOLDS]), THRESHOLDS, sums=0, exact=False), 0
    for rows in (32_760, at_once, at_once, -at_once, 40_000, -32_760):
        tally.add(Scores(np.array([0.9]), np.empty(0), np.array([float(rows)])), slice(None), np.array([POSITIVE]))
        counted += rows
        assert summarize(tally).tp[0].tolist() == [counted, counted]


def test_a_square_that_overflows_leaves_the_other_kinds_sums_alone():
    values, kinds = np.array([0.25, 0.5, 1e308]), np.arange(3)
    tally = Tally(Grid([values]), np.empty(0), exact=False)
    tally.add(Scores(values, lambda: row_sums(values, values, kinds == POSITIVE)), slice(None), kinds)
    assert tally.sums[1, 0].tolist() == [0.0625, 0.25, np.inf, 0]
    assert not tally.lost_precision()

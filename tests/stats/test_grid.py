import numpy as np
import pytest

from monitor.stats.grid import _WORTH_A_TABLE, Grid

LARGEST = np.finfo(float).max
SHAPES = {
    "uniform": lambda z: z % 1,
    "signed": lambda z: z,
    "near 0": lambda z: np.exp(8 * z - 30),
    "negative": lambda z: -np.exp(3 * z),
    "narrow": lambda z: 0.3 + 1e-15 * z,
    "denormal": lambda z: 1e-321 * z,
    "huge": lambda z: np.tanh(z) * LARGEST,
    "few": lambda z: np.round(z),
}


@pytest.mark.parametrize("learned_on", SHAPES)
def test_the_table_finds_the_bin_that_a_binary_search_does(learned_on):
    z = np.random.default_rng(0).normal(size=3000)
    known = SHAPES[learned_on](z)
    grid = Grid([known[:1500], np.array([0.5])], [known[1500:1600]])
    finite_edges = grid.edges[np.isfinite(grid.edges)]
    scores = np.concatenate([finite_edges, [0.0, -0.0, LARGEST, -LARGEST], *(shape(z) for shape in SHAPES.values())])
    assert len(scores) >= _WORTH_A_TABLE
    assert np.array_equal(grid.locate(scores), np.searchsorted(grid.edges, scores, "right"))

"""Histograms over percentiles in place of scores. AUC and KS stay as they are, and any score scales fit together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Indices, Mask, allowing_nan, dot
from monitor.stats.summary import Summary, ranking
from monitor.stats.tally import NEGATIVE, POSITIVE, UNLABELED

# Even in log-odds, so that the tail in which a rare class lies is resolved down to one row in 8,000.
_CUTS = np.concatenate([[0], 1 / (1 + np.exp(-np.linspace(-9, 9, 127))), [1]])

_WEIGHTS, _SQUARES, _SCORES, _CHANCES, _FLAGGED = slice(3), slice(3, 5), 5, 6, slice(7, None)
_COMPLETE, _LEAST_CONTRAST = 0.9, 0.5
_NONE = 1e-9
"""A smaller share of a bin is what rounding has left."""


class Ranks(NamedTuple):
    amounts: Floats
    """[group, layer, bin]: each kind's weight, each class's squares, weighted scores and chances, flagged weights."""
    rows: Floats
    """[group, kind]"""
    contrast: Floats
    """By group, how much of the classes' distance is left by pooling versions whose shares of positives differ."""

    @classmethod
    @allowing_nan
    def of(
        cls, weights: Floats, squares: Floats, rows: Floats, scores: Floats, chances: Floats, thresholds: Floats
    ) -> "Ranks":
        """From weights by [group, kind, bin], and each bin's score and probability. Tied rows spread evenly."""
        mass = weights[:, _WEIGHTS].sum(axis=1, keepdims=True)
        by_score = np.vstack([scores, chances, scores >= thresholds[:, None]])
        layers = np.concatenate([weights[:, _WEIGHTS], squares[:, :2], mass * by_score], axis=1)
        running = np.zeros((*layers.shape[:2], len(scores) + 2))
        layers.cumsum(axis=-1, out=running[..., 1:-1])
        running[..., -1] = running[..., -2]

        # The groups' distributions lie end to end, so that one interpolation serves them all.
        shares = running[:, _WEIGHTS, :-1].sum(axis=1)
        offsets = 2.0 * np.arange(len(shares))[:, None]
        shares = np.nan_to_num(shares / shares[:, -1:]) + offsets
        places = np.tile(np.arange(len(scores) + 1.0), len(shares))
        at = np.interp(_CUTS + offsets, shares.ravel(), places)
        at[:, 0], at[:, -1] = 0, len(scores)
        whole = at.astype(np.intp)[:, None]
        below, above = (np.take_along_axis(running, whole + step, axis=-1) for step in (0, 1))
        return cls(np.diff(below + (at[:, None] - whole) * (above - below)), rows[:, _WEIGHTS], np.ones(len(at)))

    @classmethod
    @allowing_nan
    def total(cls, parts: Sequence["Ranks"]) -> "Ranks":
        if len(parts) == 1:
            return parts[0]
        # A percentile is as much higher for a positive as positives are rarer. That shrinks the pool's AUC less 0.5 by
        # the share of the labels' variance that lies between versions. Only those that have their labels can show it.
        weights = np.array([part.weights.sum(axis=-1) for part in parts])
        labeled = weights[..., :2].sum(axis=-1)
        negatives, positives = np.moveaxis(
            weights[..., :2] * (labeled >= _COMPLETE * weights.sum(axis=-1))[..., None], -1, 0
        )
        ratio = positives.sum(axis=0) / (positives + negatives).sum(axis=0)
        between = np.nansum((positives + negatives) * (positives / (positives + negatives) - ratio) ** 2, axis=0)
        contrast = np.nan_to_num(1 - between / labeled.sum(axis=0) / (ratio * (1 - ratio)), nan=1).clip(_LEAST_CONTRAST)
        amounts, rows = (np.sum([part[field] for part in parts], axis=0) for field in (0, 1))
        return cls(amounts, rows, contrast)

    @property
    def weights(self) -> Floats:
        return self.amounts[:, _WEIGHTS]

    @property
    @allowing_nan
    def coverage(self) -> Floats:
        """The share of each bin that has labels; NaN where it is empty."""
        labeled: Floats = self.weights[:, NEGATIVE] + self.weights[:, POSITIVE]
        return labeled / (labeled + self.weights[:, UNLABELED])

    def where(self, keep: Mask, other: "Ranks") -> "Ranks":
        """These groups where `keep` is true, and the other's elsewhere."""
        return Ranks(*(np.where(keep, own.T, theirs.T).T for own, theirs in zip(self, other, strict=True)))

    def part(self, groups: Indices) -> "Ranks":
        return Ranks(*(field[groups] for field in self))

    def thinned(self, kept: Floats, without_label: int = UNLABELED) -> "Ranks":
        """With a share of the labels, by [group, class or both, bin]. The rest count as rows that have none."""
        amounts = np.broadcast_to(self.amounts, (len(kept), *self.amounts.shape[1:])).copy()
        amounts[:, :2] *= kept
        amounts[:, _SQUARES] *= kept**2
        amounts[:, without_label] += (self.weights[:, :2] - amounts[:, :2]).sum(axis=1)
        return Ranks(amounts, rows_left(self.rows, self.weights, amounts), np.broadcast_to(self.contrast, len(kept)))

    @allowing_nan
    def summary(self) -> Summary:
        """The figures that alerts compare. The others are NaN, as is `passed` if it is mostly in unlabeled bins."""
        weights, squares = self.weights[:, :2].clip(0), self.amounts[:, _SQUARES].clip(0)
        everything = self.weights.sum(axis=1)
        mass, squared = weights.sum(axis=-1), squares.sum(axis=-1)
        effective = mass**2 / squared

        scores = np.nan_to_num(self.amounts[:, _SCORES] / everything)[:, None]
        means = dot(weights, scores) / mass
        spreads = dot(weights, (scores - means[..., None]) ** 2) / mass
        flagged = np.nan_to_num(self.amounts[:, _FLAGGED] / everything[:, None]).swapaxes(1, 2)
        above = weights @ flagged
        expected = dot(weights.sum(axis=1), np.nan_to_num(self.amounts[:, _CHANCES] / everything))
        # Labels may be commoner at some scores, so each stands for the rows of its bin that have none.
        labeled = weights.sum(axis=1, keepdims=True)
        has_labels = labeled > _NONE * everything[:, None]
        stands_for = np.where(has_labels, everything[:, None] / labeled, 0)
        passed = 1 - flagged
        unseen = everything[:, None] * (0.5 - has_labels) @ passed > 0
        for_all = np.stack([weights * stands_for, squares * stands_for**2], axis=1)
        ranked = ranking(weights, squares, np.zeros(1), _CUTS[None])
        figures = {
            "positives": self.rows[:, POSITIVE],
            "negatives": self.rows[:, NEGATIVE],
            "unlabeled": self.rows[:, UNLABELED],
            "predictions": self.rows.sum(axis=1),
            "rarest": self.rows[:, :2].min(axis=1),
            "effective_rarest": effective.min(axis=1),
            "effective_labeled": mass.sum(axis=1) ** 2 / squared.sum(axis=1),
            "coverage": mass.sum(axis=1) / everything.sum(axis=1),
            "positive_ratio": mass[:, POSITIVE] / mass.sum(axis=1),
            "auc": 0.5 + (ranked.auc - 0.5) / self.contrast,
            "auc_variance": ranked.auc_variance / self.contrast**2,
            "ks": ranked.ks / self.contrast,
            "ks_variance": ranked.ks_variance / self.contrast**2,
            "gap": means[:, POSITIVE] - means[:, NEGATIVE],
            "gap_variance": (spreads / effective).sum(axis=1),
            "mean_score": self.amounts[:, _SCORES].sum(axis=1) / everything.sum(axis=1),
            "expected_ratio": expected / mass.sum(axis=1),
            "calibration_ratio": mass[:, POSITIVE] / expected,
            "effective_flagged": above.sum(axis=1) ** 2 / (squares @ flagged).sum(axis=1),
            "precision": above[:, POSITIVE] / above.sum(axis=1),
            "flagged": for_all @ flagged[:, None],
            "passed": np.where(unseen[:, None], np.nan, for_all @ passed[:, None]),
        }
        unknown = np.full(len(mass), np.nan)
        return Summary(*(figures.get(name, unknown) for name in Summary._fields))


def same_coverage(one: Ranks, other: Ranks) -> tuple[Ranks, Ranks]:
    """In each bin, the side that has more of its labels is thinned to the other's share."""
    own, theirs = one.coverage[:, None], other.coverage[:, None]
    return one.thinned(share(theirs, own)), other.thinned(share(own, theirs))


@allowing_nan
def share(part: Floats, whole: Floats) -> Floats:
    """At most 1, and 1 where it is not known."""
    shares: Floats = np.nan_to_num(part / whole, nan=1).clip(0, 1)
    return shares


@allowing_nan
def rows_left(rows: Floats, before: Floats, after: Floats) -> Floats:
    """The rows by [group, kind] once each class's weights have shrunk, the rest counting as unlabeled."""
    labeled = rows[:, :2] * np.nan_to_num(after[:, :2].sum(axis=-1) / before[:, :2].sum(axis=-1))
    return np.column_stack([labeled, rows[:, _WEIGHTS].sum(axis=1) - labeled.sum(axis=1)])

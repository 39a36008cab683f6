"""The figures that every group of a tally has, computed for all groups at once. NaN means undefined."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan, dot
from monitor.stats.tally import KINDS, NEGATIVE, POSITIVE, UNLABELED, Sum, Tally, weights_in


class Ranking(NamedTuple):
    """AUC and KS, each with its variance and with how far rows that share a wide bin could move it."""

    auc: Floats
    auc_bound: Floats
    auc_variance: Floats
    ks: Floats
    ks_bound: Floats
    ks_variance: Floats
    ks_threshold: Floats


class Summary(NamedTuple):
    """Each field is indexed by [group], or from `tp` on by [group, threshold]."""

    positives: Floats
    negatives: Floats
    unlabeled: Floats
    predictions: Floats
    rarest: Floats
    """Rows of the rarer class."""
    effective_rarest: Floats
    """The same as a sample size, which unequal weights reduce."""
    effective_labeled: Floats
    coverage: Floats
    positive_ratio: Floats
    auc: Floats
    auc_bound: Floats
    auc_variance: Floats
    ks: Floats
    ks_bound: Floats
    ks_variance: Floats
    ks_threshold: Floats
    gap: Floats
    gap_variance: Floats
    mean_score: Floats
    improbable: Floats
    brier: Floats
    log_loss: Floats
    log_loss_of_positives: Floats
    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats
    effective_flagged: Floats
    precision: Floats
    recall: Floats
    false_positive_rate: Floats
    f1: Floats
    flagged_ratio: Floats

    def part(self, groups: slice) -> "Summary":
        return Summary(*(figure[groups] for figure in self))

    def where(self, keep: Mask, other: "Summary") -> "Summary":
        """This summary for the groups in `keep`, the other one for the rest."""
        if keep.all() or not keep.any():
            return self if keep.all() else other
        return Summary(*(np.where(keep, own.T, theirs.T).T for own, theirs in zip(self, other, strict=True)))


@allowing_nan
def summarize(tally: Tally) -> Summary:
    layers, groups, _ = tally.counts.shape
    first_flagged = tally.grid.locate(tally.thresholds)
    # Rows, weights and squared weights by [group, kind]: above each threshold, below each, and in all.
    sided = np.zeros((min(3, layers), groups, KINDS, 2 * len(first_flagged) + 1))
    ranked = np.full((len(Ranking._fields), groups), np.nan)
    for members, bins, amounts in tally.counts.blocks():
        weights, squared_weights = weights_in(amounts)
        flagged = bins[:, None] >= first_flagged[:, None]
        sides = np.concatenate([flagged, ~flagged, np.ones_like(bins[:, None], bool)], axis=1).astype(float)
        for into, layer in zip(sided, (amounts[0], weights, squared_weights), strict=False):
            into[members] = layer @ sides.swapaxes(1, 2)
        wide, lower = ~tally.grid.is_point.take(bins), tally.grid.lower.take(bins)
        ranked[:, members] = ranking(weights, squared_weights, wide.astype(float), lower)
    by_rows, by_weight, by_square = sided if tally.weighted else [sided[0]] * 3
    above, below, _ = np.split(by_weight, [len(first_flagged), -1], axis=-1)
    rows, mass, squares = by_rows[..., -1], by_weight[..., -1], by_square[..., -1]
    negative_mass, positive_mass = mass[:, NEGATIVE], mass[:, POSITIVE]
    labeled_mass, labeled_rows = negative_mass + positive_mass, rows[:, NEGATIVE] + rows[:, POSITIVE]
    effective = mass**2 / squares

    tp, fp, fn, tn = above[:, POSITIVE], above[:, NEGATIVE], below[:, POSITIVE], below[:, NEGATIVE]
    flagged_squares = by_square[:, :2, : len(first_flagged)].sum(axis=1)

    sums = np.full((len(Sum), *rows.shape), np.nan)
    sums[: len(tally.sums)] = np.where(rows > 0, tally.sums, 0)
    means = sums[Sum.SCORE] / np.where(mass > 0, mass, np.nan)
    mean_variances = (sums[Sum.SQUARED_SCORE] / mass - means**2).clip(0) / effective
    per_label = sums[:, :, :2] / np.where(labeled_mass > 0, labeled_mass, np.nan)[:, None]

    return Summary(
        positives=rows[:, POSITIVE].copy(),
        negatives=rows[:, NEGATIVE].copy(),
        unlabeled=rows[:, UNLABELED].copy(),
        predictions=rows.sum(axis=1),
        rarest=rows[:, :2].min(axis=1),
        effective_rarest=effective[:, :2].min(axis=1),
        effective_labeled=labeled_mass**2 / squares[:, :2].sum(axis=1),
        coverage=labeled_rows / (labeled_rows + rows[:, UNLABELED]),
        positive_ratio=positive_mass / labeled_mass,
        **Ranking(*ranked)._asdict(),
        gap=means[:, POSITIVE] - means[:, NEGATIVE],
        gap_variance=mean_variances[:, :2].sum(axis=1),
        mean_score=sums[Sum.SCORE].sum(axis=1) / np.where(mass.any(axis=1), mass.sum(axis=1), np.nan),
        improbable=sums[Sum.IMPROBABLE].sum(axis=1),
        brier=per_label[Sum.SQUARED_ERROR].sum(axis=1).clip(0),
        log_loss=per_label[Sum.LOG_LOSS].sum(axis=1).clip(0),
        log_loss_of_positives=per_label[Sum.LOG_LOSS, :, POSITIVE],
        tp=tp,
        fp=fp,
        fn=fn,
        tn=tn,
        effective_flagged=(tp + fp) ** 2 / flagged_squares,
        precision=tp / (tp + fp),
        recall=tp / (tp + fn),
        false_positive_rate=fp / (fp + tn),
        f1=2 * tp / (2 * tp + fp + fn),
        flagged_ratio=above.sum(axis=1) / (above + below).sum(axis=1),
    )


def ranking(weights: Floats, squares: Floats, wide: Floats, lower: Floats) -> Ranking:
    """From weights by [group, kind, bin]. `wide` and `lower` describe the bins: each group's, or one row for all."""
    # In place wherever possible: with many segments, these passes are most of a poll.
    running = weights[:, :2].cumsum(axis=-1)
    totals = running[..., -1:].copy()
    shares = weights[:, :2] / totals
    negative, positive = shares[:, NEGATIVE], shares[:, POSITIVE]
    below = np.subtract(np.divide(running, totals, out=running), shares, out=running)

    # DeLong's placements: the share of the other class that a row outranks, ties counting one half.
    outranked = shares * 0.5
    outranked += below
    auc = dot(positive, outranked[:, NEGATIVE]).clip(0, 1)
    outranked -= np.stack([auc, 1 - auc], axis=1)[..., None]
    spread = dot(squares[:, :2], np.square(outranked, out=outranked)[:, ::-1])
    squared_shares = squares[:, :2].sum(axis=-1) / totals[..., 0] ** 2
    degrees = np.where(squared_shares < 1 - 1e-12, 1 - squared_shares, np.nan)
    auc_variance = (spread / totals[..., 0] ** 2 / degrees).sum(axis=1)

    gaps = below[:, NEGATIVE] - below[:, POSITIVE]
    sizes = np.abs(gaps)
    ks = sizes.max(axis=1)
    # Of equally good thresholds take the highest, and don't let rounding choose. A labeled row sits on it, unless
    # KS is 0 and it lies above them all.
    at = weights.shape[-1] - 1 - (sizes[:, ::-1] >= ks[:, None] - 1e-13).argmax(axis=1)
    each = np.arange(len(at))
    rates = below[each, :, at]
    np.maximum(np.add(gaps, negative, out=sizes), np.subtract(positive, gaps, out=gaps), out=sizes)
    reachable = np.multiply(sizes, wide, out=sizes).max(axis=1)
    return Ranking(
        auc,
        dot(np.multiply(positive, wide, out=sizes), negative) / 2,
        auc_variance,
        ks,
        (reachable - ks).clip(0),
        (rates * (1 - rates) * squared_shares).sum(axis=1),
        np.where(np.isnan(ks), np.nan, lower[each % len(lower), at]),
    )


@allowing_nan
def across_classes(classes: Sequence[Summary]) -> Summary:
    """A multiclass model's groups as one-vs-rest means, followed by one group for each class's total."""
    if len(classes) == 1:
        return classes[0]
    each = Summary(*map(np.array, zip(*classes, strict=True)))
    mean = Summary(*(figure.mean(axis=0) for figure in each))
    summed = ("positives", "negatives", "tp", "fp", "fn", "tn", "improbable")
    meaningless = ("positive_ratio", "ks_threshold", "mean_score", "flagged_ratio")
    macro = mean._replace(
        **{name: getattr(each, name).sum(axis=0) for name in summed},
        **{name: getattr(mean, name) * np.nan for name in meaningless},
        # Histograms do not hold the covariance between classes, so assume the worst: that they move together.
        **{name: np.sqrt(getattr(each, name)).mean(axis=0) ** 2 for name in Summary._fields if "variance" in name},
        rarest=each.rarest.min(axis=0),
        effective_rarest=each.effective_rarest.min(axis=0),
        # As in scikit-learn, two classes have the Brier score of a binary model.
        brier=each.brier.sum(axis=0) / (2 if len(classes) == 2 else 1),
        log_loss=each.log_loss_of_positives.sum(axis=0),
    )
    return Summary(*(np.concatenate([whole, parts[:, 0]]) for whole, parts in zip(macro, each, strict=True)))

"""The figures that every group of a tally has, computed for all groups at once. NaN means undefined."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan, dot
from monitor.stats.histogram import in_top
from monitor.stats.tally import KINDS, NEGATIVE, POSITIVE, UNLABELED, Sum, Tally, money_in, weights_in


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
    """Each field is indexed by [group], and from `tp` on by [group, threshold] unless it says otherwise."""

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
    expected_ratio: Floats
    """The share of positives that the labeled rows' scores predict, if they are probabilities."""
    calibration_ratio: Floats
    accuracy: Floats
    """Of the choice between this class and the others, where a tally counts one."""
    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats
    effective_flagged: Floats
    precision: Floats
    flagged: Floats
    passed: Floats
    """These two by [group, power, class, threshold]: the sums of the weights, and of their squares."""
    flagged_ratio: Floats
    flagged_coverage: Floats
    passed_coverage: Floats
    money: Floats
    """[group, threshold, outcome], in the order of `tp` to `tn`."""
    precision_at_top: Floats
    recall_at_top: Floats
    """These two by [group, share]."""

    def part(self, groups: slice) -> "Summary":
        return Summary(*(figure[groups] for figure in self))

    def where(self, keep: Mask, other: "Summary") -> "Summary":
        """This summary for the groups in `keep`, the other one for the rest. What they do not share is unknown."""
        if keep.all() or not keep.any():
            return self if keep.all() else other
        both, unknown = zip(self, other, strict=True), np.full(len(keep), np.nan)
        return Summary(*(np.where(keep, a.T, b.T).T if a.shape == b.shape else unknown for a, b in both))


@allowing_nan
def summarize(tally: Tally) -> Summary:
    groups, extras = tally.counts.shape.groups, tally.extras
    first_flagged, top_shares = tally.grid.locate(tally.thresholds), np.array(extras.top_shares)
    # By [measure, group, kind]: above each threshold, below each, in all, times the probability, and in each top share.
    ends = list(accumulate([len(first_flagged), len(first_flagged), 1, 1, len(top_shares)]))
    sided = np.zeros((1 + 2 * tally.weighted + extras.money, groups, KINDS, ends[-1]))
    ranked = np.full((len(Ranking._fields), groups), np.nan)
    for members, bins, amounts in tally.counts.blocks():
        weights, squared_weights = weights_in(amounts)
        flagged, places = bins[:, None] >= first_flagged[:, None], bins[:, None]
        sides: Floats = np.concatenate([flagged, ~flagged, np.ones(places.shape), tally.probabilities(places)], axis=1)
        for into, measure in zip(sided, _measures(tally, amounts, weights, squared_weights), strict=True):
            into[members, :, : ends[-2]] = measure @ sides.swapaxes(1, 2)
        if len(top_shares):
            top = in_top(weights.sum(axis=1), top_shares)
            sided[int(tally.weighted), members, :, ends[-2] :] = weights @ top.swapaxes(1, 2)
        wide, lower = ~tally.grid.is_point.take(bins), tally.grid.lower.take(bins)
        ranked[:, members] = ranking(weights, squared_weights, wide.astype(float), lower, whole=not tally.weighted)
    all_above, all_below, totals, expected, top = (sided[..., start:end] for start, end in pairwise([0, *ends]))
    unknown = accuracy = np.full(groups, np.nan)
    weight, square = (1, 2) if tally.weighted else (0, 0)
    if tally.chosen:
        choices, amounts = tally.chosen.of(slice(None))
        measures = np.array(_measures(tally, amounts, *weights_in(amounts)))
        whose = choices == 0, (choices > 0) & (choices < extras.choices)
        own, others = (measures[..., among].sum(axis=-1, keepdims=True) for among in whose)
        right = own[weight, :, POSITIVE, 0] + others[weight, :, NEGATIVE, 0]
        accuracy = right / (own + others)[weight, :, :2, 0].sum(axis=1)
        if extras.decided:
            all_above, all_below = np.append(all_above, own, axis=-1), np.append(all_below, others, axis=-1)
    above, below, top = all_above[weight], all_below[weight], top[weight]
    rows, mass, squares = totals[[0, weight, square], ..., 0]
    negative_mass, positive_mass = mass[:, NEGATIVE], mass[:, POSITIVE]
    labeled_mass, labeled_rows = negative_mass + positive_mass, rows[:, NEGATIVE] + rows[:, POSITIVE]
    positive_ratio = positive_mass / labeled_mass
    effective = mass**2 / squares

    tp, fp, fn, tn = outcomes(above.swapaxes(0, 1), below.swapaxes(0, 1))
    money = np.dstack(outcomes(all_above[-1].swapaxes(0, 1), all_below[-1].swapaxes(0, 1))) if extras.money else unknown
    flagged_squares = all_above[square, :, :2].sum(axis=1)

    sums = np.full((len(Sum), *rows.shape), np.nan)
    sums[: len(tally.sums)] = np.where(rows > 0, tally.sums, 0)
    means = sums[Sum.SCORE] / np.where(mass > 0, mass, np.nan)
    mean_variances = (sums[Sum.SQUARED_SCORE] / mass - means**2).clip(0) / effective
    per_label = sums[:, :, :2] / np.where(labeled_mass > 0, labeled_mass, np.nan)[:, None]
    in_all, of_labeled, all_mass = sums.sum(axis=2), per_label.sum(axis=2), mass.sum(axis=1)
    # The sum is exact, but only the total has it, and one stray score would spoil it.
    expected_ratio = np.where(
        in_all[Sum.IMPROBABLE] == 0,
        of_labeled[Sum.SCORE] - extras.impossible,
        expected[weight, :, :2, 0].sum(axis=1) / labeled_mass,
    )

    return Summary(
        positives=rows[:, POSITIVE].copy(),
        negatives=rows[:, NEGATIVE].copy(),
        unlabeled=rows[:, UNLABELED].copy(),
        predictions=rows.sum(axis=1),
        rarest=rows[:, :2].min(axis=1),
        effective_rarest=effective[:, :2].min(axis=1),
        effective_labeled=labeled_mass**2 / squares[:, :2].sum(axis=1),
        coverage=labeled_rows / (labeled_rows + rows[:, UNLABELED]),
        positive_ratio=positive_ratio,
        **Ranking(*ranked)._asdict(),
        gap=means[:, POSITIVE] - means[:, NEGATIVE],
        gap_variance=mean_variances[:, :2].sum(axis=1),
        mean_score=in_all[Sum.SCORE] / np.where(all_mass > 0, all_mass, np.nan),
        improbable=in_all[Sum.IMPROBABLE],
        brier=np.maximum(of_labeled[Sum.SQUARED_ERROR], 0),
        log_loss=np.maximum(of_labeled[Sum.LOG_LOSS], 0),
        log_loss_of_positives=per_label[Sum.LOG_LOSS, :, POSITIVE],
        expected_ratio=expected_ratio,
        calibration_ratio=positive_ratio / expected_ratio,
        accuracy=accuracy,
        tp=tp,
        fp=fp,
        fn=fn,
        tn=tn,
        effective_flagged=(tp + fp) ** 2 / flagged_squares,
        precision=tp / (tp + fp),
        flagged=all_above[[weight, square], :, :2].swapaxes(0, 1),
        passed=all_below[[weight, square], :, :2].swapaxes(0, 1),
        flagged_ratio=above.sum(axis=1) / (above + below).sum(axis=1),
        flagged_coverage=coverage(above.swapaxes(0, 1)),
        passed_coverage=coverage(below.swapaxes(0, 1)),
        money=money,
        precision_at_top=top[:, POSITIVE] / top[:, :2].sum(axis=1),
        recall_at_top=top[:, POSITIVE] / positive_mass[:, None],
    )


def class_confusion(tallies: Sequence[Tally]) -> Floats:
    """The total's weights by [true class, likeliest class]."""
    matrix = np.zeros((len(tallies), len(tallies)))
    for own, tally in enumerate(tallies):
        if tally.chosen and not tally.extras.decided:
            choices, amounts = tally.chosen.of(slice(1))
            by_choice = np.bincount(choices, weights_in(amounts)[0][0, POSITIVE], len(tallies))
            matrix[own] = np.roll(by_choice[: len(tallies)], own)
    return matrix


def outcomes(flagged: Floats, passed: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """tp, fp, fn and tn, from amounts by kind."""
    return flagged[POSITIVE], flagged[NEGATIVE], passed[POSITIVE], passed[NEGATIVE]


def coverage(weights: Floats) -> Floats:
    """The share that has a label, from weights by kind."""
    labeled: Floats = weights[NEGATIVE] + weights[POSITIVE]
    shares: Floats = labeled / (labeled + weights[UNLABELED])
    return shares


def low_coverage(of_flagged: Floats, of_rest: Floats) -> Floats:
    """The flagged rows' coverage where it is far below the rest's, so that precision should not be read without it."""
    return np.where(of_flagged < 0.8 * of_rest, of_flagged, np.nan)


def _measures(tally: Tally, amounts: Floats, *weights: Floats) -> list[Floats]:
    """Rows, then any weights and squared weights, then any money."""
    return [amounts[0], *weights * tally.weighted, *([money_in(amounts)] if tally.extras.money else [])]


def ranking(weights: Floats, squares: Floats, wide: Floats, lower: Floats, *, whole: bool = False) -> Ranking:
    """From weights by [group, kind, bin]. `wide` and `lower` describe the bins: each group's, or one row for all.

    `whole` says that the weights are whole numbers, of which running sums are several times faster.
    """
    # In place wherever possible: with many segments, these passes are most of a poll.
    weights, squares, groups = weights[:, :2], squares[:, :2], np.arange(len(weights))
    running = np.zeros((*weights.shape[:2], 1 + weights.shape[2]))
    running[..., 1:] = (weights.astype(np.int64) if whole else weights).cumsum(axis=-1)
    totals = running[..., -1].copy()
    running /= totals[..., None]
    below, up_to = running[..., :-1], running[..., 1:]

    # Twice DeLong's placements: the share of the other class that a row outranks, ties counting one half.
    outranked = below + up_to
    auc = np.minimum(dot(weights[:, POSITIVE], outranked[:, NEGATIVE]) / (2 * totals[:, POSITIVE]), 1)
    outranked -= 2 * np.array([auc, 1 - auc]).T[..., None]
    spread = dot(squares, np.square(outranked, out=outranked)[:, ::-1]) / (2 * totals) ** 2
    squared_shares = squares.sum(axis=-1) / totals**2
    degrees = np.where(squared_shares < 1 - 1e-12, 1 - squared_shares, np.nan)

    sizes = below[:, NEGATIVE] - below[:, POSITIVE]
    ks = np.abs(sizes, out=sizes).max(axis=1)
    # Of equally good thresholds take the highest, and don't let rounding choose. A labeled row sits on it, unless
    # KS is 0 and it lies above them all.
    at = sizes.shape[1] - 1 - (sizes >= ks[:, None] - 1e-13)[:, ::-1].argmax(axis=1)
    rates = below[groups, :, at]
    np.subtract(up_to, below[:, ::-1], out=outranked).max(axis=1, out=sizes)
    reachable = np.multiply(sizes, wide, out=sizes).max(axis=1)
    return Ranking(
        auc,
        dot(np.multiply(weights[:, POSITIVE], wide, out=sizes), weights[:, NEGATIVE]) / (2 * totals.prod(axis=1)),
        (spread / degrees).sum(axis=1),
        ks,
        np.maximum(reachable - ks, 0),
        dot(rates * (1 - rates), squared_shares),
        np.where(np.isnan(ks), np.nan, lower[groups % len(lower), at]),
    )


@allowing_nan
def across_classes(classes: Sequence[Summary]) -> Summary:
    """A multiclass model's groups as one-vs-rest means, followed by one group for each class's total."""
    if len(classes) == 1:
        return classes[0]
    each = Summary(*map(np.array, zip(*classes, strict=True)))
    mean = Summary(*(figure.mean(axis=0) for figure in each))
    summed = ("positives", "negatives", "tp", "fp", "fn", "tn", "improbable")
    meaningless = ("positive_ratio", "ks_threshold", "mean_score", "flagged_ratio", "calibration_ratio")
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
        # A wrong choice is wrong for two classes.
        accuracy=1 - (1 - each.accuracy).sum(axis=0) / 2,
    )
    return Summary(*(np.concatenate([whole, parts[:, 0]]) for whole, parts in zip(macro, each, strict=True)))

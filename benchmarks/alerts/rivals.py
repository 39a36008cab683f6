"""Two other ways to watch the AUC, on the same streams and with the same baseline."""

import numpy as np

from benchmarks.alerts.streams import Counts, Stream
from benchmarks.alerts.watching import baseline_of
from monitor.arrays import Floats, Indices, Mask
from monitor.stats.summary import summarize
from monitor.times import HOUR

CUSUM_TARGET = 0.03
"""The drop that the CUSUM is best at. Giving it the very drop that is measured favours it."""


def three_sigma(stream: Stream) -> Mask:
    """Fires while the last whole hour's AUC is over 3 standard deviations below the mean of the baseline's hours."""
    hour, normal = HOUR // stream.step, baseline_of(stream)
    starts = np.arange(normal.start, normal.stop, hour)
    usual = _aucs(stream, starts, starts + hour, np.array(stream.watch.start))
    ends, which = np.unique(np.array(stream.watch) // hour * hour, return_inverse=True)
    firing: Mask = (_aucs(stream, ends - hour, ends) < np.nanmean(usual) - 3 * np.nanstd(usual))[which]
    return firing


def cusum(stream: Stream) -> Floats:
    """Page's statistic over each step's AUC, in AUC-hours, started a day before the watch."""
    normal, lead = baseline_of(stream), 24 * HOUR // stream.step
    usual = _aucs(stream, np.array([normal.start]), np.array([normal.stop]))
    ends = np.arange(stream.watch.start - lead, stream.watch.stop)
    running = np.nan_to_num(usual - _aucs(stream, ends - 1, ends) - CUSUM_TARGET / 2).cumsum() * stream.step / HOUR
    statistic: Floats = (running - np.minimum.accumulate(running.clip(max=0)))[lead:]
    return statistic


def cusum_peaks(statistic: Floats) -> Floats:
    """The height of each excursion from zero. One that passes the limit is one incident."""
    peaks: Floats = np.maximum.reduceat(statistic, np.append(0, np.flatnonzero(statistic == 0)))
    return peaks[peaks > 0]


def _aucs(stream: Stream, starts: Indices, ends: Indices, known_at: Indices | None = None) -> Floats:
    return summarize(Counts(stream.between(starts, ends, known_at))).auc

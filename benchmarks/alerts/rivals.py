"""The usual way to watch the AUC, on the same streams and with the same baseline."""

import numpy as np

from benchmarks.alerts.streams import Counts, Stream
from benchmarks.alerts.watching import baseline_of
from monitor.arrays import Floats, Indices, Mask
from monitor.stats.summary import summarize
from monitor.times import HOUR


def three_sigma(stream: Stream) -> Mask:
    """Fires while the last whole hour's AUC is over 3 standard deviations below the mean of the baseline's hours."""
    hour, normal = HOUR // stream.step, baseline_of(stream)
    starts = np.arange(normal.start, normal.stop, hour)
    usual = _aucs(stream, starts, starts + hour, np.array(stream.watch.start))
    ends, which = np.unique(np.array(stream.watch) // hour * hour, return_inverse=True)
    firing: Mask = (_aucs(stream, ends - hour, ends) < np.nanmean(usual) - 3 * np.nanstd(usual))[which]
    return firing


def _aucs(stream: Stream, starts: Indices, ends: Indices, known_at: Indices | None = None) -> Floats:
    return summarize(Counts(stream.between(starts, ends, known_at))).auc

"""A version that serves only a part of the traffic is held against that part."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan
from monitor.evaluate.comparing.pool import Pool
from monitor.evaluate.windows.segments import Segment

_LEAST_SHIFT = 0.05
_BAR = 5
_LEAST_OVERLAP = 0.9


class Traffic(NamedTuple):
    """The part of the traffic that a version serves, told by one segment column."""

    groups: Mask
    """That column's."""
    shares: Floats
    """Of the version's rows, by group."""

    @classmethod
    @allowing_nan
    def of(cls, own: Floats, others: Floats, segments: Sequence[Segment]) -> "Traffic | None":
        """From rows by group: the column in which they differ most from the other versions', if they really do."""
        columns, found, largest = np.array(["", *(segment.column for segment in segments)]), None, _LEAST_SHIFT
        for column in dict.fromkeys(columns[1:].tolist()):
            groups = columns == column
            shares, theirs = own * groups / own[0], others * groups / others[0]
            pooled = (own + others) / (own[0] + others[0])
            chi_square = np.nansum((shares - theirs) ** 2 / pooled) / (1 / own[0] + 1 / others[0])
            is_real = chi_square > groups.sum() + _BAR * np.sqrt(2 * groups.sum())
            if is_real and (shift := np.abs(shares - theirs).sum() / 2) > largest:
                found, largest = cls(groups, shares), shift
        return found

    @allowing_nan
    def mix_for(self, reference: Pool) -> Floats | None:
        """The weight of each of a reference's groups that makes it this traffic. None if it has had little of it."""
        rows = reference.rows().sum(axis=1)
        if self.shares @ (rows > 0) < _LEAST_OVERLAP:
            return None
        mix: Floats = np.where(rows > 0, self.shares / rows, 0)
        # Scaled so that the weighted rows add up to their effective number.
        return mix * float(mix @ rows / (mix**2 @ rows))

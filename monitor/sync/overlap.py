"""After a change of config: how the rows that were counted relate to those that the source gives now."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import among
from monitor.records.layout import Flaw
from monitor.state.spill import Spill
from monitor.times import FOREVER, NO_TIME


class Overlap(NamedTuple):
    first_shared: int
    """The held time of the oldest prediction that came again; FOREVER if none did."""
    last_missing: int
    """That of the newest which did not."""

    @classmethod
    def of(cls, held: Spill, incoming: Spill, since: int) -> "Overlap":
        """Of the held rows from `since` on: any that a purge has spared before that would hide the purge."""
        first_shared, last_missing = FOREVER, NO_TIME
        for old, new in Spill.in_step([held, incoming]):
            times = np.ascontiguousarray(old["time"])
            sound = (old["flaw"] == Flaw.NONE.value) & (times >= since)
            came_again = among(old["id"], np.ascontiguousarray(new["id"]))
            first_shared = int(times.min(initial=first_shared, where=sound & came_again))
            last_missing = int(times.max(initial=last_missing, where=sound & ~came_again))
        return cls(first_shared, last_missing)

    @property
    def is_a_purge(self) -> bool:
        """A purge takes only the oldest rows. A new filter or another table would leave gaps among the rest."""
        return self.last_missing < self.first_shared < FOREVER

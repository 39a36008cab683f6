"""A config's chosen models as `report` and `explain` see them: polled now, or as the running daemon left them."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from monitor.cli.run import catch_up
from monitor.errors import AucmonError
from monitor.evaluate.snapshot import Snapshot
from monitor.runner.loading import LoadedModel
from monitor.runner.read_only import read_only_snapshots
from monitor.settings.schema import Config
from monitor.state.store import Store
from monitor.sync.base import Traffic


class CaughtUp:
    """A fleet that has some of the `members` stands for those alone."""

    def __init__(self, config: Config, members: Sequence[str]) -> None:
        self.config, self._members = config, members
        # The lock is given back before the reading starts, so that a long report keeps no daemon waiting.
        with closing(Store(config.state)) as store:
            self._polled = {one.name: one for one in catch_up(config, store)} if store.become_writer() else {}
        self._store = Store(config.state)
        if not self._store.is_current():
            raise AucmonError("the process that holds the state is starting, or is another release: try again shortly")

    def close(self) -> None:
        self._store.close()

    @contextmanager
    def opened(self, name: str, traffic: Traffic) -> Iterator[LoadedModel]:
        with self._store.frozen(), closing(LoadedModel(name, self.config.models[name], self._store, traffic)) as loaded:
            yield loaded

    def snapshots(self, loaded: LoadedModel, now: int) -> list[Snapshot]:
        own = [each for each in self._members if self.config.owner(each) == loaded.state.name]
        names = own or [each for each in self._polled if self.config.owner(each) == loaded.state.name]
        if names and self._polled.keys() >= set(names):
            return [self._polled[each] for each in names]
        return read_only_snapshots(loaded, now, loaded.model.interval or self.config.interval, own)

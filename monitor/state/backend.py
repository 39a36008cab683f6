"""What a database must provide to hold the state."""

from abc import ABC, abstractmethod

import sqlalchemy as sa


class Backend(ABC):
    engine: sa.Engine

    @abstractmethod
    def exists(self) -> bool:
        """Whether connecting would find a database rather than create one."""

    @abstractmethod
    def try_lock(self) -> bool:
        """Take the writer's lock, which dies with this process, unless another holds it."""

    @abstractmethod
    def holds_lock(self, connection: sa.Connection) -> bool: ...

    @abstractmethod
    def unlock(self) -> None: ...

    @abstractmethod
    def begin_write(self, connection: sa.Connection) -> None: ...

    @abstractmethod
    def begin_snapshot(self, connection: sa.Connection) -> None:
        """Start a transaction in which every read sees the same state."""

    @abstractmethod
    def prepare(self, connection: sa.Connection) -> None:
        """Settings that the writer makes once, outside a transaction."""

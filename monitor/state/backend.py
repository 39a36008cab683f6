"""What a database must provide to hold the state."""

from abc import ABC, abstractmethod
from typing import ClassVar, TypeAlias

import sqlalchemy as sa

from monitor.errors import StateError

IF_CORRUPT = "it was left as it is: restore a backup, or move it aside to count again from the source"
IF_FULL = "free some space on its disk, or check the disk"
IF_LOCKED = "end the other program's transaction on it"

Remedies: TypeAlias = dict[str, tuple[type[StateError], str]]


class Backend(ABC):
    engine: sa.Engine
    lock_seconds: ClassVar[float] = 10
    """How long a statement waits for another program's lock."""
    begin_snapshot: ClassVar[str]
    """Starts a transaction in which every read sees the same state."""
    remedies: ClassVar[Remedies]
    """By a pattern of the driver's words. The first match counts."""

    def exists(self) -> bool:
        """Whether connecting would find a database rather than create one."""
        return True

    @abstractmethod
    def try_lock(self) -> bool:
        """Take the writer's lock, which dies with this process, unless another holds it."""

    @abstractmethod
    def holds_lock(self, connection: sa.Connection) -> bool: ...

    @abstractmethod
    def unlock(self) -> None: ...

    @abstractmethod
    def begin_write(self, connection: sa.Connection) -> None: ...

    def prepare(self, connection: sa.Connection) -> None:  # noqa: B027 - a server needs none
        """Settings that the writer makes once, outside a transaction."""

    def trim_log(self) -> None:  # noqa: B027 - a server looks after its own
        """Bring the write-ahead log back within its limit. This waits for the disk."""

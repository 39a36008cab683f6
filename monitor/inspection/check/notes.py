"""What a check has to say."""

from collections.abc import Sequence
from enum import Enum
from functools import partial
from textwrap import wrap
from typing import NamedTuple


class Level(Enum):
    FACT = ""
    HINT = "hint"
    WARNING = "warning"
    FAILURE = "error"


class Note(NamedTuple):
    level: Level
    text: str
    topic: str = ""
    """What a fact is about."""
    details: Sequence[str] = ()
    """Lines that are never wrapped, such as a table's or SQL."""
    exit_status: int = 0
    misleads: bool = False
    """Whether the config would run, and give figures that look right and are not."""

    def lines(self, width: int) -> list[str]:
        head, indent = f"  {self.topic or self.level.value:<13}", " " * 15
        lines = [head + self.text]
        if len(lines[0]) > width:
            lines = wrap(self.text, width, initial_indent=head, subsequent_indent=indent, break_long_words=False)
        return [*lines, *(indent + line for line in self.details)]


def fact(topic: str, text: str) -> Note:
    return Note(Level.FACT, text, topic)


hint, warning = partial(Note, Level.HINT), partial(Note, Level.WARNING)
hazard = partial(Note, Level.WARNING, misleads=True)
failure = partial(Note, Level.FAILURE, exit_status=1)

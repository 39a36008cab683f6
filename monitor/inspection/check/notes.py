"""What a check has to say."""

from enum import Enum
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
    """What a fact is about. One without a topic carries on from the one before."""
    exit_status: int = 0
    misleads: bool = False
    """Whether the config would run, and give figures that look right and are not."""

    def lines(self, width: int) -> list[str]:
        """Tables and SQL, which carry on from another note, are never wrapped."""
        head = f"  {self.topic or self.level.value:<13}"
        if head.isspace() or len(head + self.text) <= width:
            return [head + self.text]
        return wrap(self.text, width, initial_indent=head, subsequent_indent=" " * len(head), break_long_words=False)


def fact(topic: str, text: str) -> Note:
    return Note(Level.FACT, text, topic)


def hint(text: str) -> Note:
    return Note(Level.HINT, text)


def warning(text: str) -> Note:
    return Note(Level.WARNING, text)


def hazard(text: str) -> Note:
    return Note(Level.WARNING, text, misleads=True)


def failure(text: str, exit_status: int = 1) -> Note:
    return Note(Level.FAILURE, text, exit_status=exit_status)

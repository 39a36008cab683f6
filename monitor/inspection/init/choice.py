"""A value for the config, and why it may be wrong."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from monitor.errors import AucmonError
from monitor.inspection.init.naming import CERTAIN
from monitor.inspection.init.quoting import scalar
from monitor.inspection.sample import Values

T = TypeVar("T", covariant=True)

_LISTED = 5


class UnsuitableError(AucmonError):
    """A table lacks something that no config can do without."""


@dataclass(frozen=True)
class Choice(Generic[T]):
    value: T
    doubt: str = ""
    """Empty unless it is a guess."""


def chosen(choice: Choice[T] | None) -> T | None:
    return choice.value if choice else None


def best(ratings: Mapping[Values, float], meaning: str) -> Choice[Values] | None:
    """The highest rated, of equals the first. It is a guess unless it is rated as certain, well clear of the next."""
    if not (ranked := sorted(ratings, key=lambda values: -ratings[values])):
        return None
    first, *others = ranked
    rivals = [other.name for other in others if ratings[other] > ratings[first] - 2]
    if ratings[first] >= CERTAIN and not rivals:
        return Choice(first)
    return Choice(first, meaning + (f"; could also be {listed(rivals)}" if rivals else ""))


def listed(names: Iterable[str]) -> str:
    """A few names, for a comment or a message."""
    spelled = [scalar(name) for name in names]
    return ", ".join(spelled[:_LISTED]) + (f" and {len(spelled) - _LISTED} more" if len(spelled) > _LISTED else "")

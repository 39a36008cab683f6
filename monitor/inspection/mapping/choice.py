"""What the user has settled, and how the rest is settled or put to them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

from monitor.errors import ConfigError


class Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=Named)

_LISTED = 12


class ColumnOptions(NamedTuple):
    """Each is named as its command-line option is."""

    table: str | None = None
    score: str | None = None
    label: str | None = None
    positive: tuple[str, ...] = ()
    time: str | None = None
    id: tuple[str, ...] = ()
    segment: tuple[str, ...] = ()
    for_each: str | None = None
    deleted: str | None = None
    undated: str | None = None


class UnsuitableError(ConfigError):
    """A table lacks something that no reading can do without."""


class DoubtError(ConfigError):
    """The sample leaves open what `option`, a field of `ColumnOptions`, would settle."""

    def __init__(self, cause: str, option: str, candidates: Iterable[str | Named]) -> None:
        self.cause, self.option, self.candidates = cause, option, _names(candidates)
        self.flag = f"--{option.replace('_', '-')}"
        super().__init__(f"{cause}. Choose with {self.flag}: {listed(self.candidates)}")


def unbeaten(signs: Mapping[T, Sequence[object]], same: Callable[[T, T], bool] = lambda *_: False) -> list[T]:
    """Those for which no rival has all the same signs and more. Of those that are the `same`, the first."""
    held = {candidate: {place for place, sign in enumerate(each) if sign} for candidate, each in signs.items()}
    left: list[T] = []
    for candidate, own in held.items():
        if not any(own < other for other in held.values()) and not any(same(candidate, other) for other in left):
            left.append(candidate)
    return left


def the_one(left: Sequence[T], cause: str, option: str) -> T:
    if len(_names(left)) > 1:
        raise DoubtError(cause, option, left)
    return left[0]


def listed(items: Iterable[str | Named]) -> str:
    names = _names(items)
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def _names(items: Iterable[str | Named]) -> list[str]:
    return list(dict.fromkeys(each if isinstance(each, str) else each.name for each in items))

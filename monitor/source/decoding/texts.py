"""Many texts in one buffer, which NumPy reads without an object for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Indices, Ints, Mask

Rows: TypeAlias = slice | Indices
Letters: TypeAlias = NDArray[np.uint8]
"""One row of bytes for each value."""

ALL = slice(None)
_MAX_DIGITS = 19


@dataclass(frozen=True)
class Texts(Sequence[str]):
    utf8: NDArray[np.uint8]
    starts: Ints
    lengths: Ints
    strings: Callable[[], Sequence[str]]

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Texts":
        if isinstance(texts, Texts):
            return texts
        joined = "".join(texts)
        lengths = np.fromiter(map(len, texts if joined.isascii() else map(_encode, texts)), np.int64, len(texts))
        return cls(np.frombuffer(_encode(joined), np.uint8), lengths.cumsum() - lengths, lengths, lambda: texts)

    @classmethod
    def split(cls, joined: bytes, separator: str = "\0") -> "Texts":
        """Bytes that are no UTF-8 are spelled out."""
        joined = joined.decode(errors="backslashreplace").encode()
        utf8 = np.frombuffer(joined + separator.encode(), np.uint8)
        ends = np.flatnonzero(utf8 == ord(separator))
        starts = np.append(0, ends[:-1] + 1)
        return cls(utf8, starts, ends - starts, cache(lambda: joined.decode().split(separator)))

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[str]:
        return iter(self.strings())

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return Texts(self.utf8, self.starts[at], self.lengths[at], cache(lambda: self.strings()[at]))
        return self.strings()[at]

    def is_trimmed(self) -> bool:
        """Whether each begins and ends with visible ASCII."""
        starts, lengths = self.starts[self.lengths > 0], self.lengths[self.lengths > 0]
        return bool((self.utf8.take(np.append(starts, starts + lengths - 1)).view(np.int8) > ord(" ")).all())

    def by_length(self) -> Iterator[tuple[Rows, Letters]]:
        """Without the empty ones."""
        counts = np.bincount(self.lengths)
        for length in (np.flatnonzero(counts[1:]) + 1).tolist():
            rows = ALL if counts[length] == len(self) else np.flatnonzero(self.lengths == length)
            # As items of that length, which are gathered several times faster than rows of bytes.
            items = np.ndarray(len(self.utf8) - length + 1, f"V{length}", self.utf8, strides=(1,))
            yield rows, items[self.starts[rows]].view(np.uint8).reshape(-1, length)

    def integers(self) -> Ints | None:
        """0 for an empty one. None unless all the others are integers of 64 bits."""
        numbers = np.zeros(len(self), np.int64)
        for rows, letters in self.by_length():
            numbers[rows], valid = as_integers(letters)
            if not valid.all():
                return None
        return numbers


def as_integers(letters: Letters) -> tuple[Ints, Mask]:
    """Only the spelling that a database gives an integer is one: '007' and '+7' are texts."""
    count, length = letters.shape
    sizes = np.zeros(count, np.uint64)
    if length > _MAX_DIGITS + 1:
        return sizes.view(np.int64), np.zeros(count, bool)
    digits = np.ascontiguousarray(letters.T) - np.uint8(ord("0"))
    negative = (letters[:, 0] == ord("-")) & (length > 1)
    digits[0, negative] = 0
    valid = (digits <= 9).all(axis=0) & (negative | (length <= _MAX_DIGITS))
    if length > 1:
        valid &= np.where(negative, digits[1], digits[0]) != 0
    for place in digits:
        sizes = sizes * np.uint64(10) + place
    valid &= sizes < np.uint64(2**63) + negative
    return np.where(negative, -sizes, sizes).view(np.int64), valid


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")

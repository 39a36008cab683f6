"""Ids as 64-bit integers: an integer is itself, anything else a hash that does not depend on the column's type.

The hashes are part of the state's format.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Ints, Mask, distinct
from monitor.records.layout import Records
from monitor.source.decoding.cells import Cells

Words: TypeAlias = NDArray[np.uint64]
Letters: TypeAlias = NDArray[np.uint8]
"""One row of bytes for each value."""

_UUID_SEED, _COMPOSITE_SEED, _RECORD_SEED = -1, -2, -3
"""A text's seed is its length."""
_DASHES = [8, 13, 18, 23]
_NOT_DASHES = np.delete(np.arange(36), _DASHES)
_NOT_HEX = 16
_NIBBLES = bytes(int(chr(byte), 16) if chr(byte) in "0123456789abcdefABCDEF" else _NOT_HEX for byte in range(256))
_MAX_DIGITS = 19


def read_ids(columns: Sequence[Cells]) -> tuple[Ints, Mask]:
    """The ids, and which rows lack theirs or a part of it."""
    parts = [_read_column(cells) for cells in columns]
    if len(parts) == 1:
        return parts[0]
    words = np.column_stack([ids for ids, _ in parts]).view(np.uint64)
    return _hash_words(words, _COMPOSITE_SEED), np.any([missing for _, missing in parts], axis=0)


def hash_records(records: Records) -> Ints:
    """Stand-in ids for rows that have none."""
    return _hash_letters(records.view(np.uint8).reshape(len(records), records.itemsize), _RECORD_SEED)


def _read_column(cells: Cells) -> tuple[Ints, Mask]:
    ids, missing = np.zeros(cells.size, np.int64), np.ones(cells.size, bool)
    for rows, values in cells.parts:
        if isinstance(values, np.ndarray) and values.dtype.kind == "i":
            ids[rows], missing[rows] = values, False
        elif isinstance(values, np.ndarray) and values.dtype.kind == "V":
            ids[rows], missing[rows] = _hash_words(values.view("<u8").reshape(-1, 2), _UUID_SEED), False
        elif len(values):
            ids[rows], missing[rows] = _read_texts(cells.texts(values))
    return ids, missing


def _read_texts(texts: list[str]) -> tuple[Ints, Mask]:
    joined = "".join(texts)
    sizes = map(len, texts if joined.isascii() else map(_encode, texts))
    lengths = np.fromiter(sizes, np.int64, len(texts))
    letters = np.frombuffer(_encode(joined), np.uint8)
    starts = lengths.cumsum() - lengths
    ids = np.zeros(len(texts), np.int64)
    for length in distinct(lengths[lengths > 0]).tolist():
        rows = np.flatnonzero(lengths == length)
        ids[rows] = _read_equally_long(np.lib.stride_tricks.sliding_window_view(letters, length)[starts[rows]])
    return ids, lengths == 0


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _read_equally_long(letters: Letters) -> Ints:
    length = letters.shape[1]
    if length in (32, 36):
        ids, understood = _as_uuids(letters)
    elif length <= _MAX_DIGITS + 1:
        ids, understood = _as_integers(letters)
    else:
        return _hash_letters(letters, length)
    ids[~understood] = _hash_letters(letters[~understood], length)
    return ids


def _as_uuids(letters: Letters) -> tuple[Ints, Mask]:
    valid = np.ones(len(letters), bool)
    if letters.shape[1] == 36:
        valid = (letters[:, _DASHES] == ord("-")).all(axis=1)
        letters = letters.take(_NOT_DASHES, axis=1)
    nibbles = np.frombuffer(letters.tobytes().translate(_NIBBLES), np.uint8).reshape(-1, 32)
    if nibbles.max() == _NOT_HEX:
        valid &= (nibbles != _NOT_HEX).all(axis=1)
    return _hash_words((nibbles[:, ::2] << 4 | nibbles[:, 1::2]).view("<u8"), _UUID_SEED), valid


def _as_integers(letters: Letters) -> tuple[Ints, Mask]:
    """Only the spelling that a database gives an integer is one: '007' and '+7' are texts."""
    length = letters.shape[1]
    digits = np.ascontiguousarray(letters.T) - np.uint8(ord("0"))
    negative = (letters[:, 0] == ord("-")) & (length > 1)
    digits[0, negative] = 0
    valid = (digits <= 9).all(axis=0) & (negative | (length <= _MAX_DIGITS))
    if length > 1:
        valid &= np.where(negative, digits[1], digits[0]) != 0
    sizes = np.zeros(len(letters), np.uint64)
    for place in digits:
        sizes = sizes * np.uint64(10) + place
    valid &= sizes < np.uint64(2**63) + negative
    return np.where(negative, -sizes, sizes).view(np.int64), valid


def _hash_letters(letters: Letters, seed: int) -> Ints:
    return _hash_words(np.pad(letters, ((0, 0), (0, -letters.shape[1] % 8))).view("<u8"), seed)


def _hash_words(words: Words, seed: int) -> Ints:
    state = _mix(np.array([seed], np.int64).view(np.uint64))
    for word in words.T:
        state = _mix(state ^ word)
    return state.view(np.int64)


def _mix(words: Words) -> Words:
    """SplitMix64's step: one to one, and each bit in affects every bit out."""
    mixed = words + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed

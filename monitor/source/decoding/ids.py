"""Ids as 64-bit integers: an integer is itself, anything else a hash that does not depend on the column's type.

The hashes are part of the state's format.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Ints, Mask
from monitor.records.layout import Records
from monitor.source.decoding.cells import Cells
from monitor.source.decoding.texts import Letters, Texts, as_integers

Words: TypeAlias = NDArray[np.uint64]

_UUID_SEED, _COMPOSITE_SEED, _RECORD_SEED = -1, -2, -3
"""A text's seed is its length."""
_DASHES = [8, 13, 18, 23]
_NOT_DASHES = np.delete(np.arange(36), _DASHES)
_NOT_HEX = 16
_NIBBLES = bytes(int(chr(byte), 16) if chr(byte) in "0123456789abcdefABCDEF" else _NOT_HEX for byte in range(256))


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
            ids[rows], missing[rows] = _read_texts(Texts.of(cells.texts(values)))
    return ids, missing


def _read_texts(texts: Texts) -> tuple[Ints, Mask]:
    ids = np.zeros(len(texts), np.int64)
    for rows, letters in texts.by_length():
        length = letters.shape[1]
        read, understood = _as_uuids(letters) if length in (32, 36) else as_integers(letters)
        ids[rows] = read if understood.all() else np.where(understood, read, _hash_letters(letters, length))
    return ids, texts.lengths == 0


def _as_uuids(letters: Letters) -> tuple[Ints, Mask]:
    valid = np.ones(len(letters), bool)
    if letters.shape[1] == 36:
        valid = (letters[:, _DASHES] == ord("-")).all(axis=1)
        letters = letters.take(_NOT_DASHES, axis=1)
    nibbles = np.frombuffer(letters.tobytes().translate(_NIBBLES), np.uint8).reshape(-1, 32)
    if nibbles.max() == _NOT_HEX:
        valid &= (nibbles != _NOT_HEX).all(axis=1)
    return _hash_words((nibbles[:, ::2] << 4 | nibbles[:, 1::2]).view("<u8"), _UUID_SEED), valid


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

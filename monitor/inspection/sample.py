"""A bounded number of a relation's rows, read and decoded as the daemon would."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats, Ints, Mask, distinct
from monitor.settings.values import MAX_TEXT, normal_label
from monitor.source.decoding.cells import Cells
from monitor.source.decoding.ids import read_ids
from monitor.source.decoding.instants import UNREADABLE, read_instants
from monitor.source.relation import TIME_KINDS, Column, Kind, Relation, Selection
from monitor.source.session import Session

MAX_CATEGORIES = 60
_UNDECIDED = frozenset(["na", "n/a", "nan", "null", "none", "\\n", "?", "-", "unknown", "pending", "unlabeled", "tbd"])
_TRIED_TEXTS = 100
UTC = ZoneInfo("UTC")


@dataclass(eq=False)
class Values:
    """One column of a sample."""

    column: Column
    pages: Sequence[Cells]
    places: Ints | None = None

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def numbers(self) -> Floats:
        return self._placed(self._numbers, np.nan)

    @property
    def instants(self) -> Ints:
        """Times without a zone are taken for UTC."""
        return self._placed(self._instants, UNREADABLE)

    @property
    def keys(self) -> Ints:
        """Equal for equal values."""
        return self._placed(self._identified[0], 0)

    @property
    def present(self) -> Mask:
        return self._placed(self._identified[1], False)

    @cached_property
    def distinct_count(self) -> int:
        keys, present = self._identified
        return len(distinct(keys[present]))

    @cached_property
    def fractional(self) -> bool:
        return bool((self._numbers[np.isfinite(self._numbers)] % 1).any())

    @cached_property
    def categories(self) -> dict[str, int]:
        """The rows of each value, commonest first, as it is first spelled. Empty if there are too many values."""
        if self.distinct_count > MAX_CATEGORIES:
            return {}
        codes, spellings = self._coded
        return {spellings[code]: rows for code, rows in Counter(codes.tolist()).most_common() if spellings[code]}

    @cached_property
    def classes(self) -> list[str]:
        """The categories without those that stand for the lack of a label."""
        return [each for each in self.categories if normal_label(each) not in _UNDECIDED and len(each) <= MAX_TEXT]

    @property
    def texts(self) -> list[str]:
        """Without the NULLs, and in the rows' order if they are of one type."""
        return [text for cells in self.pages for part in cells.parts for text in cells.texts(part.values)]

    def among(self, categories: Sequence[str]) -> Mask:
        codes, spellings = self._coded
        return self._placed(np.isin(codes, [at for at, each in enumerate(spellings) if each in categories]), False)

    def at(self, places: Ints) -> "Values":
        """By the rows of another sample, each of which has a place in this one, or -1.

        `categories` and `distinct_count` stay those of this sample, as the two may hardly overlap.
        """
        self._identified  # noqa: B018 - worked out once, for every copy
        joined = copy(self)
        joined.places = places
        return joined

    def _placed(self, values: NDArray[Any], missing: float) -> NDArray[Any]:
        return values if self.places is None else np.append(values, missing)[self.places]

    @cached_property
    def _numbers(self) -> Floats:
        return np.concatenate([np.empty(0), *map(_numbers_in, self.pages)])

    @cached_property
    def _instants(self) -> Ints:
        return instants_in(self.pages, UTC)

    @cached_property
    def _coded(self) -> tuple[Ints, list[str]]:
        seen: dict[str, tuple[int, str]] = {}

        def code_of(text: str) -> int:
            return seen.setdefault(normal_label(text), (len(seen), text))[0]

        codes = np.concatenate([np.empty(0, np.int64), *(cells.coded(code_of) for cells in self.pages)])
        return codes, [text for _, text in seen.values()]

    @cached_property
    def _identified(self) -> tuple[Ints, Mask]:
        # Spelling each float or time, as reading it for an id does, would take most of a sample's time.
        if all(isinstance(part.values, np.ndarray) for cells in self.pages for part in cells.parts) and self.fractional:
            return self._numbers.view(np.int64), ~np.isnan(self._numbers)
        if self.column.kind in TIME_KINDS:
            return self._instants, np.concatenate([np.empty(0, bool), *(cells.filled() for cells in self.pages)])
        parts = [(np.empty(0, np.int64), np.empty(0, bool)), *(read_ids([cells]) for cells in self.pages)]
        return np.concatenate([ids for ids, _ in parts]), ~np.concatenate([missing for _, missing in parts])


def instants_in(pages: Sequence[Cells], zone: ZoneInfo) -> Ints:
    return np.concatenate([np.empty(0, np.int64), *(read_instants(cells, zone) for cells in pages)])


def _numbers_in(cells: Cells) -> Floats:
    """Failing to parse is slow, so texts are parsed only if some of a spread of the distinct ones are numbers."""
    if any(isinstance(part.values, np.ndarray) for part in cells.parts):
        return cells.numbers()
    texts = list(dict.fromkeys(chain(*(part.values for part in cells.parts))))
    tried = Cells.of_texts(texts[:: len(texts) // _TRIED_TEXTS + 1], Kind.TEXT).numbers()
    return np.full(cells.size, np.nan) if np.isnan(tried).all() else cells.numbers()


def read_sample(
    session: Session,
    relation: Relation,
    columns: Sequence[Column],
    rows: int,
    condition: str | None = None,
    last_by: str = "",
) -> list[Values]:
    """Any `rows` rows, or those that come last by a column."""
    query = relation.select(dict.fromkeys(column.sql for column in columns), condition)
    query = session.dialect.first_rows(f"{query} ORDER BY {last_by} DESC" if last_by else query, rows)
    some, selection = Relation(f"({query}) some_rows"), replace(Selection.everything(columns[0]), is_sample=True)
    pages = [list(page) for page in session.dialect.pages(session, some, columns, selection)]
    return [Values(column, [page[index] for page in pages]) for index, column in enumerate(columns)]


def combined_keys(columns: Sequence[Values], rows: Mask | slice = slice(None)) -> Ints:
    """Equal for rows that are equal in all these columns, in this sample or in another."""
    return read_ids([Cells.of_array(values.keys[rows], Kind.INTEGER) for values in columns])[0]


def count_distinct(columns: Sequence[Values], rows: Mask | slice = slice(None)) -> int:
    return len(distinct(combined_keys(columns, rows)))

"""Finds the values inside a column of JSON, and the SQL that makes a column of each."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import permutations
from typing import Any, TypeAlias

from monitor.inspection.mapping import naming
from monitor.inspection.mapping.sql import JSON_VALUE, SAFE_KEY, JsonPath, text_literal
from monitor.settings.columns import MAX_CLASSES
from monitor.source.relation import Column

_Place: TypeAlias = tuple[JsonPath, ...]
"""A path, and one more for each text on the way that holds JSON itself."""
_Leaves: TypeAlias = dict[_Place, dict[int, Any]]
"""The value at each place, by row."""

_MAX_STEPS = 8
_MAX_FIELDS = 2 * MAX_CLASSES
_MAX_BARE = 3
_MAX_NAME = 60
"""PostgreSQL cuts a name at 63 bytes."""
_TELLING = naming.OUTPUT | naming.OUTCOME | naming.ID | naming.TIME | naming.GONE | naming.COUNTER
_TELLING |= {"response", "model", "change", "op", "operation"}


def json_fields(backend: str, column: Column, texts: Sequence[str]) -> dict[str, str]:
    """The SQL for each value whose path could name a part, under a name such as `response_predictions_0`."""
    if (value_at := JSON_VALUE.get(backend)) is None:
        return {}
    leaves: _Leaves = defaultdict(dict)
    lengths: dict[_Place, set[int]] = defaultdict(set)
    for row, text in enumerate(texts):
        for place, value in _walk(_parsed(text) or {}, ((),)):
            if isinstance(value, list):
                lengths[place].add(len(value))
            else:
                leaves[place][row] = value
    # A list whose length varies is a batch of predictions, and its first is not the whole.
    batches = [_steps(place) for place, seen in lengths.items() if len(seen - {0}) > 1]
    leaves = {
        place: values
        for place, values in leaves.items()
        if not any(_steps(place)[: len(batch)] == batch for batch in batches)
    }

    def sql(place: _Place) -> str:
        return reduce(value_at, place, column.sql)

    fields: dict[JsonPath, str] = {}
    for pattern, names, numbers in list(_named_numbers(leaves)):
        for name in sorted({leaves[place][row] for place in names for row in leaves[place]}, key=str):
            # SQLite gives a number or a boolean as a number, and the others as text.
            spelled = name if isinstance(name, str) else json.dumps(name)
            literal = spelled if backend == "sqlite" and name != spelled else text_literal(backend, spelled)
            cases = (f"WHEN {sql(key)} = {literal} THEN {sql(each)}" for key, each in zip(names, numbers, strict=True))
            fields[*pattern, spelled] = f"CASE {' '.join(cases)} END"
        batches += map(_steps, (*names, *numbers))
    fields |= {_steps(place): sql(place) for place in leaves if _steps(place) not in batches}
    named = {_name(column.name, steps): each for steps, each in fields.items()}
    # A bare answer such as [0.83] has no name to go by.
    is_bare = len(leaves) <= _MAX_BARE and any(isinstance(each, float) for at in leaves for each in leaves[at].values())
    return dict([field for field in named.items() if is_bare or naming.says(field[0], _TELLING)][:_MAX_FIELDS])


def _parsed(text: str) -> Any:
    """None unless it is an object or a list."""
    try:
        return json.loads(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _walk(value: Any, place: _Place) -> Iterator[tuple[_Place, Any]]:
    """Each list and each plain value. A list with more items than a model has classes is left shut."""
    *outer, path = place
    if len(_steps(place)) > _MAX_STEPS:
        return
    if isinstance(value, dict):
        for key in filter(SAFE_KEY.fullmatch, value):
            yield from _walk(value[key], (*outer, (*path, key)))
    elif isinstance(value, list):
        yield place, value
        for index, item in enumerate(value if len(value) <= MAX_CLASSES else ()):
            yield from _walk(item, (*outer, (*path, index)))
    elif isinstance(value, str) and (inner := _parsed(value)) is not None:
        yield from _walk(inner, (*place, ()))
    elif value is not None:
        yield place, value


def _named_numbers(leaves: _Leaves) -> Iterator[tuple[JsonPath, list[_Place], list[_Place]]]:
    """Lists that give every row's classes in any order, each with a list of as many scores."""
    lists: dict[JsonPath, list[_Place]] = defaultdict(list)
    for place in leaves:
        steps = _steps(place)
        if indices := [at for at, step in enumerate(steps) if isinstance(step, int)]:
            lists[steps[: indices[-1]] + steps[indices[-1] + 1 :]].append(place)
    telling = [each for each in lists.items() if len(each[1]) > 1 and naming.says(str(each[0]), _TELLING | {"classes"})]
    for (_, names), (pattern, numbers) in permutations(telling[:_MAX_FIELDS], 2):
        if len(names) == len(numbers) and any(isinstance(value, float) for value in leaves[numbers[0]].values()):
            classes = {frozenset(leaves[place].get(row) for place in names) for row in leaves[numbers[0]]}
            if len(classes) == 1 and len(classes.pop() - {None}) == len(names):
                yield pattern, names, numbers


def _steps(place: _Place) -> JsonPath:
    return tuple(step for path in place for step in path)


def _name(column: str, steps: JsonPath) -> str:
    return re.sub(r"\W+", "_", "_".join([column, *map(str, steps)]))[-_MAX_NAME:].lstrip("_")

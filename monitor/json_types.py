"""JSON documents, and reading them as the types that they should have."""

from functools import cache
from typing import Any, TypeAlias, TypeVar

from pydantic import TypeAdapter

Json: TypeAlias = dict[str, Any]

T = TypeVar("T")


def validated(saved: object, shape: type[T]) -> T:
    """Raises pydantic's `ValidationError`, which the runner reports as a corrupt state."""
    value: T = _adapter(shape).validate_python(saved)  # type: ignore[arg-type]
    return value


@cache
def _adapter(shape: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(shape)

"""Names and texts in DuckDB's SQL."""

from collections.abc import Iterable


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(literal, texts))}]"


def trimmed(text: str, *, any_space: bool = True) -> str:
    """`trim` takes longer than parsing the file, so it is kept for the cells that may need it."""
    padded = f"starts_with({text}, ' ') OR ends_with({text}, ' ')"
    if any_space:
        return f"if({padded} OR strlen({text}) > length({text}), trim({text}), {text})"
    return f"if({padded}, trim({text}, ' '), {text})"


def struct(fields: Iterable[tuple[str, str]]) -> str:
    return "{" + ", ".join(f"{literal(name)}: {literal(value)}" for name, value in fields) + "}"

"""How a column of text spells its numbers or dates.

A column is converted only by a spelling that fits every one of its values, and only if no other spelling does.
Otherwise it stays text, so nothing is rounded, emptied or guessed.
"""

from enum import IntFlag, auto
from itertools import product

from monitor.source.files.sql import literal, literals, trimmed


class Spelling(IntFlag):
    WHOLE = auto()
    PLAIN = auto()
    """1234.5"""
    GROUPED = auto()
    """1,234.5"""
    COMMA = auto()
    """1.234,5"""
    PERCENT = auto()
    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    YEAR_FIRST = auto()


ANY = ~Spelling(0)

_BLANKS = ", ".join(map(literal, ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", r"\N", "<NA>"]))
# A leading zero or more digits than a double holds make an id, not a quantity.
_UNITS, _EXPONENT = r"[-+]?(0|[1-9]\d{0,14})?", r"([eE][-+]?\d+)?"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DAYS = {
    Spelling.DAY_FIRST: ("%d %m %y", "%d %m %Y", "%d %b %y", "%d %b %Y", "%d %B %Y"),
    Spelling.MONTH_FIRST: ("%m %d %y", "%m %d %Y", "%b %d %Y", "%B %d %Y"),
    Spelling.YEAR_FIRST: ("%Y %m %d",),
}


def fitting(text: str, *, commas_are_decimal: bool) -> str:
    """An aggregate: the spellings that fit all of a column's trimmed values."""
    numbers = Spelling.PLAIN | Spelling.GROUPED | Spelling.COMMA

    def like(pattern: str) -> str:
        return f"regexp_full_match({text}, {literal(pattern)})"

    def of_dates(*spellings: Spelling) -> str:
        return " + ".join(f"if({_as_date(text, each)} IS NULL, 0, {each:d})" for each in spellings)

    cases: dict[str, Spelling | str] = {
        f"{text} IS NULL OR {text} IN ({_BLANKS})": ANY,
        like(r"0|-?[1-9]\d{0,14}"): Spelling.WHOLE | numbers,
        like(r"-?[1-9]\d{0,2}\.\d{3}"): numbers,
        like(rf"{_UNITS}(\.\d*)?{_EXPONENT}|-?(?i:inf|infinity)"): Spelling.PLAIN | Spelling.GROUPED,
        f"TRY_CAST({text} AS BIGINT)::VARCHAR = {text}": Spelling.WHOLE,
        like(r"-?[1-9]\d{0,2},\d{3}"): Spelling.COMMA if commas_are_decimal else Spelling.COMMA | Spelling.GROUPED,
        like(rf"{_UNITS},\d+{_EXPONENT}|-?[1-9]\d{{0,2}}(\.\d{{3}})+(,\d+)?"): Spelling.COMMA,
        like(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"): Spelling.GROUPED,
        like(r"-?\d+([.,]\d+)? ?%"): Spelling.PERCENT,
        like(r"#[A-Z/]+0?[!?]"): ANY,  # a spreadsheet's error, such as #DIV/0!
        like(r"\d{4}[/.].*"): of_dates(Spelling.YEAR_FIRST),
        like(r"(\d\d?[-/. ]\w+[-/. ]|[A-Za-z]+ \d\d?,? )\d.*"): of_dates(Spelling.DAY_FIRST, Spelling.MONTH_FIRST),
    }
    return f"bit_and(CASE {' '.join(f'WHEN {test} THEN {fits}' for test, fits in cases.items())} ELSE 0 END)"


def converted(column: str, fits: Spelling) -> str:
    text = f"nullif({trimmed(column)}, '')"
    if fits == ANY:
        return text
    if Spelling.WHOLE in fits:
        return f"TRY_CAST({text} AS BIGINT)"
    if Spelling.PLAIN in fits:
        return f"TRY_CAST({text} AS DOUBLE)"
    if fits in _DAYS:
        return _as_date(text, fits)
    plain = {
        Spelling.GROUPED: f"replace({text}, ',', '')",
        Spelling.COMMA: f"translate({text}, ',.', '.')",
        Spelling.PERCENT: f"translate({text}, ',% ', '.') || 'e-2'",
    }
    return f"TRY_CAST({plain[fits]} AS DOUBLE)" if fits in plain else text


def _as_date(text: str, spelling: Spelling) -> str:
    spaced = rf"regexp_replace({text}, '^(\w+)[-/. ]+(\w+)[-/., ]+(\d+),?', '\1 \2 \3')"
    return f"try_strptime({spaced}, {literals(map(''.join, product(_DAYS[spelling], _CLOCKS)))})"

"""What was done with a row, and what each outcome costs."""

from typing import Annotated, Literal

from pydantic import PlainValidator

from monitor.settings.section import Section
from monitor.settings.values import Labels, parse_number

AMOUNT: Literal["amount"] = "amount"


def _cost(value: object) -> float | str:
    try:
        return AMOUNT if str(value).strip().lower() == AMOUNT else parse_number(value).value
    except ValueError:
        raise ValueError(f"{value!r} is not a cost: write a number, or {AMOUNT}") from None


Cost = Annotated[float | Literal["amount"], PlainValidator(_cost)]


class Decisions(Section):
    flagged: Labels = ()
    blocked: Labels = ()


class Costs(Section):
    tp: Cost = 0
    fp: Cost = 0
    fn: Cost = 0
    tn: Cost = 0

    def __bool__(self) -> bool:
        return any(cost for _, cost in self)

"""The fields that a record has only if the config names a column for them.

To add one, give `settings.columns.Columns` its key and append a row to `FIELDS`. Reading, rejecting, storing, carrying
older records over and choosing among repeated rows all follow from the row. States without the field keep their bytes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from monitor.settings.columns import Columns
from monitor.settings.values import normal_label


class Reading(Enum):
    """How a column is decoded. The value is the type that is stored."""

    QUANTITY = "<f8"
    """A finite number that is not negative. Anything else is stored as 0."""
    NAME = "<i8"
    """Text, as its `text_code`. `Names` keeps the text under the field's name."""


@dataclass(frozen=True)
class Field:
    name: str
    """In a record, and as a key under `columns`."""
    reading: Reading
    stored_as: str
    """The key in the stored layout that says whether records have the field."""
    default: float = 0
    """For predictions that were read without the column."""
    identifies: bool = False
    """Whether rows of one id that differ in it are different predictions. If not, it only breaks ties among them, and
    stays in the records when its column leaves the config, since the source may have purged it."""
    flaw: int = 0
    """The stored code of a row that is rejected for an unusable value, beside those of `Flaw`; 0 keeps the row."""
    rejected_for: str = ""
    spelling: Callable[[str], str] = str
    """The form in which a name is compared."""


WEIGHT = Field(
    "weight",
    Reading.QUANTITY,
    stored_as="weighted",
    default=1,
    flaw=4,
    rejected_for="a NULL, negative or infinite weight: check columns.weight",
)
VERSION = Field("version", Reading.NAME, stored_as="versioned", identifies=True)
DECISION = Field("decision", Reading.NAME, stored_as="has_decision", default=1, spelling=normal_label)
"""Its default is the code of no text: a decision that was never read is not known, while a blank one flags nothing."""
AMOUNT = Field("amount", Reading.QUANTITY, stored_as="has_amount")
MEMBER = Field("for_each", Reading.NAME, stored_as="in_fleet", identifies=True)
"""Which model of a fleet made the prediction."""

FIELDS = (WEIGHT, VERSION, DECISION, AMOUNT, MEMBER)
"""In the order of their bytes in a record, so new ones go last."""


def configured(columns: Columns) -> dict[Field, str]:
    """The column of each field that has one."""
    return {field: name for field in FIELDS if (name := getattr(columns, field.name, None))}

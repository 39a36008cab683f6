"""Records as a source hands them over."""

from dataclasses import dataclass, field

from monitor.records.layout import Records


@dataclass(frozen=True)
class Batch:
    records: Records
    """In any order, and perhaps with rows that other batches hold too."""
    names: dict[str, dict[int, str]] = field(default_factory=dict)
    """For each field that is a name, and each "segment:<column>", the text of each code."""
    examples: dict[str, list[str]] = field(default_factory=dict)
    """A few unusable values for each reason to reject a row."""

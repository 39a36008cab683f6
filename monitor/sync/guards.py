"""When following the source would more likely be a mistake than a repair."""

from monitor.errors import AuditRefusedError
from monitor.settings.schema import Model

_FEW_LABELS = 40
"""Of so few chargebacks, most may well be reversed at once."""


def is_most(lost: float, rows: float) -> bool:
    return 2 * lost > rows


def refuse_empty_source(oldest: int | None, counted: int) -> None:
    if oldest is None and counted:
        raise _refusal(f"the source is empty, but {counted:,} rows are counted")


def refuse_large_loss(model: Model, lost_rows: int, rows: int, lost_labels: int, labels: int) -> None:
    """The losses are net of what has come, so a table that is rebuilt with new ids has none."""
    if is_most(lost_rows, rows):
        raise _refusal(f"it would drop {lost_rows:,} of the {rows:,} rows counted")
    if model.label_source and is_most(lost_labels, max(labels, _FEW_LABELS)):
        raise _refusal(f"it would drop {lost_labels:,} of the {labels:,} labels counted")


def _refusal(cause: str) -> AuditRefusedError:
    return AuditRefusedError(
        f"the audit stopped and changed nothing, because {cause}, as when a table is being reloaded: "
        "if those rows are gone for good, run `aucmon audit --force`"
    )

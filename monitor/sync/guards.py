"""When following the source would more likely be a mistake than a repair."""

from monitor.errors import AuditRefusedError
from monitor.settings.schema import Model
from monitor.times import DAY, FOREVER

LEAST_RETENTION = 2 * DAY
"""Nobody purges rows sooner."""
_FEW_LABELS = 40
"""Of so few chargebacks, most may well be reversed at once."""


def refuse_empty_source(oldest: int | None, counted: int) -> None:
    if oldest is None and counted:
        raise _refusal(f"the source is empty, but {counted:,} rows are counted")


def refuse_large_loss(model: Model, lost_rows: int, rows: int, lost_labels: int, labels: int) -> None:
    if 2 * lost_rows > rows:
        raise _refusal(f"it would drop {lost_rows:,} of the {rows:,} rows counted")
    if model.label_source and 2 * lost_labels > max(labels, _FEW_LABELS):
        raise _refusal(f"it would drop {lost_labels:,} of the {labels:,} labels counted")


def labels_purged_before(oldest_label: int | None, now: int) -> int:
    """The oldest label may have been reversed rather than purged."""
    return min(FOREVER if oldest_label is None else oldest_label, now - LEAST_RETENTION)


def _refusal(cause: str) -> AuditRefusedError:
    return AuditRefusedError(
        f"the audit stopped and changed nothing, because {cause}, as when a table is being reloaded: "
        "if those rows are gone for good, run `aucmon audit --force`, "
        "which also drops any history that the source has purged"
    )

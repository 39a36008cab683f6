"""Brings the state's tables to this release's format."""

from pathlib import Path

import sqlalchemy as sa

from monitor.errors import StateUnfitError

_PACKAGE = Path(__file__).parent.parent
_SHIPPED = _PACKAGE / "_migrations"
MIGRATIONS = _SHIPPED if _SHIPPED.is_dir() else _PACKAGE.parent / "migrations"

# Each migration's file starts with its revision, which saves importing Alembic on every start.
REVISIONS = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def revision_of(connection: sa.Connection) -> str | None:
    """The state's format, or None if it has no tables yet."""
    if not sa.inspect(connection).has_table("aucmon_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM aucmon_version"))
    if revision is not None and revision not in REVISIONS:
        raise StateUnfitError(
            f"the state has format {revision}, from a newer release of aucmon, and was left as it is: "
            "upgrade aucmon, restore a backup made by this release, or point `state` elsewhere"
        )
    return revision


def migrate(connection: sa.Connection) -> None:
    """Within the caller's transaction, so that a crash leaves the old format whole."""
    if revision_of(connection) == REVISIONS[-1]:
        return
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, "head")

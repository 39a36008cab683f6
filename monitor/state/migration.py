"""Brings the state's tables to this release's format."""

from pathlib import Path

import sqlalchemy as sa

from monitor.errors import StateUnfitError
from monitor.state import tables

_PACKAGE = Path(__file__).parent.parent
_SHIPPED = _PACKAGE / "_migrations"
MIGRATIONS = _SHIPPED if _SHIPPED.is_dir() else _PACKAGE.parent / "migrations"

# Each migration's file starts with its revision, which saves importing Alembic on every start.
REVISIONS = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
_VERSION = sa.Table("aucmon_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))


def revision_of(connection: sa.Connection) -> str | None:
    """The state's format, or None if it has no tables yet."""
    if not sa.inspect(connection).has_table(_VERSION.name):
        return None
    revision: str | None = connection.scalar(_VERSION.select())
    if revision is not None and revision not in REVISIONS:
        raise StateUnfitError(
            f"the state has format {revision}, from a newer release of aucmon, and was left as it is: "
            "upgrade aucmon, restore a backup made by this release, or point `state` elsewhere"
        )
    return revision


def migrate(connection: sa.Connection) -> None:
    """Within the caller's transaction, so that a crash leaves the old format whole."""
    if (revision := revision_of(connection)) == REVISIONS[-1]:
        return
    # Most commands make a scratch state, and importing Alembic would be a fifth of their time on a small input.
    if revision is None and connection.dialect.name == "sqlite":
        tables.metadata.create_all(connection, checkfirst=False)
        _VERSION.create(connection, checkfirst=True)
        connection.execute(_VERSION.insert().values(version_num=REVISIONS[-1]))
        return
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, "head")

"""Where a model's predictions and labels are."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import PlainValidator, PrivateAttr, ValidationInfo, field_validator, model_validator

from monitor.settings.columns import LabelColumns
from monitor.settings.section import Section, as_typed, beside, config_folder
from monitor.settings.spec import Baseline
from monitor.settings.urls import FILE_TABLE, DatabaseUrl
from monitor.settings.values import AnyCase, Duration, Name, PositiveDuration, Sql, Zone


def _url(value: object, info: ValidationInfo) -> DatabaseUrl:
    return value if isinstance(value, DatabaseUrl) else DatabaseUrl.parse(str(value), config_folder(info))


Url = Annotated[DatabaseUrl, PlainValidator(_url)]


class Relation(Section):
    """A table or a query in some database, or some files."""

    file: Path | None = None
    url_file: Path | None = None
    url: Url | None = None
    query: Sql | None = None
    table: Name | None = None
    where: Sql | None = None

    _score_by_version: dict[str, str] = PrivateAttr(default_factory=dict)

    @property
    def score_by_version(self) -> dict[str, str]:
        """The model's, if these are its predictions."""
        return self._score_by_version

    @field_validator("file", mode="before")
    @classmethod
    def _on_this_machine(cls, given: Any) -> Any:
        if "://" in str(given):
            raise ValueError("must be a path or a glob on this machine: mount the store, or copy the files")
        return given

    @field_validator("table")
    @classmethod
    def _of_files(cls, given: str | None, info: ValidationInfo) -> str | None:
        if info.data.get("file") is None:
            return given
        if given is not None:
            raise ValueError("cannot stand beside file: keep one")
        return None if info.data.get("query") else FILE_TABLE

    @field_validator("url", mode="before")
    @classmethod
    def _from_file(cls, given: Any, info: ValidationInfo) -> Any:
        if (files := info.data.get("file")) is not None:
            if given is not None or info.data.get("url_file"):
                raise ValueError("cannot stand beside file: keep one")
            return DatabaseUrl.of_files(files, config_folder(info))
        if (path := info.data.get("url_file")) is None:
            return given
        if given is not None:
            raise ValueError("cannot stand beside url_file: keep one")
        try:
            return beside(config_folder(info), path).read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            # The error's own text quotes the path, which may be a URL that was put under the wrong key.
            cause = getattr(error, "strerror", "it is not UTF-8")
            raise ValueError(f"url_file cannot be read ({cause}): name a file that holds the URL") from None

    @model_validator(mode="after")
    def _one_relation(self) -> Self:
        if (self.table is None) == (self.query is None):
            raise ValueError("needs either table or query, and not both")
        return self


class Source(Relation):
    url: Url = as_typed(None)
    mode: Annotated[Literal["rows", "aggregate"], AnyCase] = "rows"
    period: PositiveDuration = as_typed("1h")
    timezone: Zone = as_typed("UTC")
    lookback: Duration = as_typed("10m")
    timeout: PositiveDuration = as_typed("1m")
    audit_interval: PositiveDuration = as_typed("1h")

    @field_validator("url", mode="before")
    @classmethod
    def _from_file(cls, given: Any, info: ValidationInfo) -> Any:
        if (url := super()._from_file(given, info)) is None:
            raise ValueError("is missing: give the database's URL here or in a url_file, or name the data as file")
        return url


class BaselineSource(Baseline, Relation):
    """A baseline that may also be a reference set."""

    @property
    def has_rows(self) -> bool:
        return bool(self.table or self.query)

    @model_validator(mode="after")
    def _one_relation(self) -> Self:
        if (self.table and self.query) or (not self.has_rows and (self.url or self.where)):
            raise ValueError("needs either table or query for a reference set, and not both")
        return self


class LabelSource(Relation):
    timezone: Zone | None = None
    """The source's, unless given."""
    columns: LabelColumns = LabelColumns()

"""The config file's shape, its defaults and its limits."""

import re
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from monitor.settings.alerts import Stale
from monitor.settings.columns import Columns
from monitor.settings.section import KeyProblemError, Section, as_typed, beside, config_folder
from monitor.settings.sources import BaselineSource, LabelSource, Source, Url
from monitor.settings.spec import ModelSpec
from monitor.settings.urls import DatabaseUrl
from monitor.settings.values import Listen, Name, PositiveDuration
from monitor.times import HOUR, MINUTE, SECOND

MAX_MODELS = 500
AGGREGATING_BACKENDS = ("postgresql", "clickhousedb", "trino")
METERED_INTERVAL = HOUR
METERED_SOURCE = {"audit_interval": 6 * HOUR, "timeout": 10 * MINUTE}
"""A warehouse may take minutes to wake."""

ConfigPath = Annotated[Path, AfterValidator(lambda path, info: beside(config_folder(info), path))]


class _Sources(Section):
    source: Source
    label_source: LabelSource | None = None


class FleetColumns(Columns):
    """Not in the config, where `for_each` stands beside `columns`."""

    for_each: str
    only: str | None = None
    """The value of the one member whose rows are read."""


class Model(ModelSpec, _Sources):
    """A model, and where its rows are."""

    interval: PositiveDuration | None = None
    for_each: Name | None = None
    baseline: BaselineSource = BaselineSource()

    @property
    def is_fleet(self) -> bool:
        return isinstance(self.columns, FleetColumns) and self.columns.only is None

    def member(self, value: str) -> Self:
        """One of a fleet as a model of its own, for a command that reads the source and leaves the state alone."""
        return self.model_copy(update={"columns": self.columns.model_copy(update={"only": value})})

    @model_validator(mode="after")
    def _fleet_can_work(self) -> Self:
        if self.for_each is None:
            return self
        if self.source.mode != "rows":
            raise KeyProblemError(
                "for_each", "needs mode: rows. In aggregate mode, list each model with a source.where of its own"
            )
        columns: dict[str, Any] = vars(self.columns) | {"for_each": self.for_each}
        vars(self)["columns"] = FleetColumns.model_construct(self.columns.model_fields_set, **columns)
        return self

    @property
    def timezone(self) -> ZoneInfo:
        return self.source.timezone

    @property
    def is_metered(self) -> bool:
        return any(named.url.is_metered for named in (self.source, self.label_source) if named and named.url)

    @model_validator(mode="after")
    def _complete_the_source(self) -> Self:
        if self.is_metered:
            unset = {key: value for key, value in METERED_SOURCE.items() if key not in self.source.model_fields_set}
            vars(self)["source"] = self.source.model_copy(update=unset)  # a validator may not return a copy
        self.source._score_by_version = self.columns.score_by_version or {}
        return self

    @model_validator(mode="after")
    def _can_do_without_times(self) -> Self:
        if self.columns.predicted_at is not None:
            return self
        if "windows" not in self.model_fields_set:
            vars(self)["windows"] = ModelSpec.model_validate({"windows": "all"}).windows
        needs_times = {"windows": self.longest_window, "maturity": self.maturity, "baseline": self.baseline_dates}
        for key, is_set in needs_times.items():
            if is_set:
                raise KeyProblemError(key, "goes by time, and columns.predicted_at is null: leave it out")
        never_stale = dict.fromkeys(("predictions_stale", "labels_stale"), Stale(enabled=False))
        vars(self)["alerts"] = self.alerts.model_copy(update=never_stale)
        return self

    @property
    def labels_are_dated(self) -> bool:
        columns = (self.label_source or self).columns
        return bool(self.columns.predicted_at and (columns.labeled_at or columns.updated_at))

    @model_validator(mode="after")
    def _labels_can_work(self) -> Self:
        labels = self.label_source
        if labels is None:
            if self.columns.label is None:
                raise KeyProblemError("columns", "has no label: name its column, or add a label_source")
            return self
        for key in {"label", "labeled_at"} & self.columns.model_fields_set:
            if getattr(self.columns, key) is not None:
                raise KeyProblemError("columns", f"cannot have {key} beside a label_source, which replaces it")
        if self.columns.id is None:
            raise KeyProblemError("columns", "needs an id beside a label_source, to find each prediction's label")
        if len(labels.columns.id) != len(self.columns.id):
            raise KeyProblemError("label_source", "must have as many id columns as the predictions, in the same order")
        if labels.columns.label is None and self.unlabeled != "negative":
            raise KeyProblemError(
                "label_source", "gives only positives without a label column: add unlabeled: negative and a maturity"
            )
        return self

    @model_validator(mode="after")
    def _mode_can_work(self) -> Self:
        source = self.source
        if source.mode == "rows":
            return self
        if source.url.backend not in AGGREGATING_BACKENDS:
            raise KeyProblemError(
                "source", f"mode: aggregate needs PostgreSQL, ClickHouse or Trino, not {source.url.backend}: use rows"
            )
        if self.columns.predicted_at is None:
            raise KeyProblemError("source", "mode: aggregate counts by period, so it needs columns.predicted_at")
        if source.period % SECOND:
            raise KeyProblemError("source", "period must be a whole number of seconds")
        if short := [window.name for window in self.windows if window.length and window.length < source.period]:
            raise KeyProblemError(
                "windows", f"{short[0]} is shorter than source.period: drop it, or shorten the period"
            )
        if self.label_source and self.label_source.url not in (None, source.url):
            raise KeyProblemError("label_source", "must be in the source's database for mode: aggregate to join it")
        return self


class Http(Section):
    cert_file: ConfigPath | None = None
    key_file: ConfigPath | None = None
    token_file: ConfigPath | None = None

    @model_validator(mode="after")
    def _whole_tls(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("needs both cert_file and key_file for TLS, or neither")
        return self


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url):
        raise ValueError("must be like https://aucmon.example.com/path, with no user, password, ? or #")
    return url.rstrip("/")


class Config(Section):
    state: Url = as_typed("sqlite:///aucmon.db")
    listen: Listen = as_typed("127.0.0.1:23917")
    external_url: Annotated[Name, AfterValidator(_web_address)] | None = None
    http: Http = Http()
    interval: PositiveDuration = as_typed("30s")
    models: Annotated[dict[Name, Model], Field(min_length=1, max_length=MAX_MODELS)]

    def owner(self, name: str) -> str:
        """The fleet that a name would be a member of, or else the name itself."""
        return next((own for own, model in self.models.items() if name.startswith(f"{own}/") and model.is_fleet), name)

    @model_validator(mode="after")
    def _names_are_apart(self) -> Self:
        for name in self.models:
            if (fleet := self.owner(name)) != name:
                raise KeyProblemError("models", f"has {name}, which may name a member of the fleet {fleet}: rename it")
        return self

    @model_validator(mode="after")
    def _let_warehouses_sleep(self) -> Self:
        for name, model in self.models.items():
            if model.is_metered and model.interval is None and "interval" not in self.model_fields_set:
                self.models[name] = model.model_copy(update={"interval": METERED_INTERVAL})
        return self

    @field_validator("state")
    @classmethod
    def _can_hold_state(cls, state: DatabaseUrl) -> DatabaseUrl:
        if state.backend not in ("sqlite", "postgresql"):
            raise ValueError(f"must be a SQLite or PostgreSQL URL, not {state.backend}")
        return state

    @field_validator("models")
    @classmethod
    def _source_is_only_read(cls, models: dict[str, Model], info: ValidationInfo) -> dict[str, Model]:
        if (state := info.data.get("state")) is None or state.file is None:
            return models
        for name, model in models.items():
            urls = [model.source.url, model.label_source and model.label_source.url]
            if state.file in [url.file for url in urls if url]:
                raise KeyProblemError(name, "reads the file that holds the state: give state a file of its own")
        return models

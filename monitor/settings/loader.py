"""Reads the YAML file. Every problem is reported with its file, line and key."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from monitor.errors import ConfigError
from monitor.settings.schema import Config
from monitor.settings.section import KeyProblemError

MAX_BYTES = 1024 * 1024
MAX_VALUES = 100_000
"""After aliases are expanded."""
MAX_DEPTH = 20

_ENVIRONMENT_DEFAULTS = {"state": "AUCMON_STATE", "listen": "AUCMON_LISTEN"}
_PLAIN_WORDS = {
    "missing": "is missing: add it",
    "model_type": "must be a section of keys and values",
    "dict_type": "must be a section of keys and values",
    "tuple_type": "must be a list, as in [a, b]",
    "string_type": "must be one piece of text",
    "bool_parsing": "must be false, true or a section of settings",
}

KeyPath: TypeAlias = tuple[str | int, ...]


def load_config(path: Path, environment: Mapping[str, str] = os.environ) -> Config:
    document = _Document(path, environment)
    values = document.read()
    for key, variable in _ENVIRONMENT_DEFAULTS.items():
        if values.get(key) is None:
            values.pop(key, None)
            if environment.get(variable):
                values[key] = environment[variable]
    try:
        return Config.model_validate(values, context={"folder": path.parent})
    except ValidationError as invalid:
        problems = dict.fromkeys(document.explain(error) for error in invalid.errors()[:10])
        raise ConfigError("\n".join(problems)) from None


class _Document:
    """Keeps scalars as typed: YAML's own typing turns the label `no` into False and the version 1.10 into 1.1."""

    def __init__(self, path: Path, environment: Mapping[str, str]) -> None:
        self._path = path
        self._environment = environment
        self._lines: dict[KeyPath, int] = {(): 1}
        self._values = 0

    def read(self) -> dict[str, Any]:
        try:
            with self._path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise ConfigError(f"{self._path}: is larger than the limit of 1 MiB: is this the config file?")
            root = yaml.compose(content, yaml.SafeLoader)
        except OSError as error:
            raise ConfigError(
                f"{self._path}: {error.strerror}. `aucmon init URL` prints a config to start from"
            ) from None
        except yaml.MarkedYAMLError as error:
            # PyYAML's own message quotes the line, which may hold a password.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise ConfigError(
                f"{self._path}:{line}: is not valid YAML ({error.problem}): "
                "indent with spaces, and quote a value that holds ': ' or starts with a symbol"
            ) from None
        except yaml.YAMLError:
            raise ConfigError(f"{self._path}: is not text that YAML allows: save it as UTF-8") from None
        except RecursionError:
            raise self._error((), f"nests deeper than the limit of {MAX_DEPTH}") from None
        if not isinstance(root, yaml.MappingNode):
            raise self._error((), "must be keys and values, with models: among them")
        # As in Compose files, top-level x- keys exist to hold anchors.
        return {key: value for key, value in self._mapping(root, ()).items() if not key.startswith("x-")}

    def explain(self, error: ErrorDetails) -> str:
        cause = error.get("ctx", {}).get("error")
        keys = error["loc"] + ((cause.key,) if isinstance(cause, KeyProblemError) else ())
        # Pydantic adds the name of each union member that it tried.
        keys = tuple(key for key in keys if not re.search(r"\[|^constrained-", str(key)))
        problem = str(cause) if cause else _PLAIN_WORDS.get(error["type"], error["msg"])
        problem = re.sub(r"^(Input|Value|String|Tuple|Dictionary) should", "must", problem)
        return str(self._error(keys, problem.replace(" after validation", "")))

    def _value(self, node: yaml.Node, keys: KeyPath, depth: int) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values and {MAX_DEPTH} levels"
            raise self._error(keys[:3], f"expands past the limit of {limits}: use fewer aliases")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*keys, index), depth + 1) for index, item in enumerate(node.value)]
        if node.tag.endswith(":null"):
            return None
        return re.sub(r"\$\{(\w+)\}", lambda match: self._variable(match[1], keys), node.value)

    def _mapping(self, node: yaml.MappingNode, keys: KeyPath, depth: int = 0) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(keys, "has a key that is not plain text: quote it")
            if key.tag.endswith(":merge"):
                merged = self._value(value, keys, depth + 1)
                for part in merged if isinstance(merged, list) else [merged]:
                    if not isinstance(part, dict):
                        raise self._error(keys, "can merge only sections with <<")
                    inherited = part | inherited
                continue
            self._lines[*keys, key.value] = key.start_mark.line + 1
            if key.value in own:
                raise self._error((*keys, key.value), "is a duplicate key, given twice: remove one")
            own[key.value] = self._value(value, (*keys, key.value), depth + 1)
        return inherited | own

    def _variable(self, name: str, keys: KeyPath) -> str:
        if name not in self._environment:
            raise self._error(keys, f"uses ${{{name}}}, which is not set: set that environment variable")
        return self._environment[name]

    def _error(self, keys: KeyPath, problem: str) -> ConfigError:
        line = next(self._lines[keys[:size]] for size in range(len(keys), -1, -1) if keys[:size] in self._lines)
        name = ".".join(key for key in keys if isinstance(key, str))
        return ConfigError(f"{self._path}:{line}: {name}{': ' if name else ''}{problem}")

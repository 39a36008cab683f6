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
from monitor.settings.section import PART_OF_URL, KeyProblemError
from monitor.settings.values import MAX_TEXT

MAX_BYTES = 1024 * 1024
MAX_VALUES = 100_000
"""After aliases are expanded."""
MAX_DEPTH = 20
_MAX_PROBLEMS = 10
_LETTERS_IN_A_VALUE = 200
"""A long text counts as several values, or aliases of it could fill the memory."""

_ENVIRONMENT_DEFAULTS = {"state": "AUCMON_STATE", "listen": "AUCMON_LISTEN"}
_PLAIN_WORDS = {
    "missing": "is missing: add it",
    "model_type": "must be a section of keys and values",
    "dict_type": "must be a section of keys and values",
    "tuple_type": "must be a list, as in [a, b]",
    "string_type": "must be one piece of text",
    "path_type": "must be the path of a file",
    "bool_parsing": "must be false, true or a section of settings, as in {min_drop: 0.05}",
    "float_parsing": "must be a number, as in 0.02",
    "int_parsing": "must be a whole number",
    "string_too_short": "is blank: give a value, or remove the key",
}
_RETYPE_SPACES = "it has a no-break space, as text from a web page does: type its spaces again"
_SYNTAX_REMEDIES = {
    "\N{NO-BREAK SPACE}": _RETYPE_SPACES,
    "\t": "indent with spaces, not tabs",
    "```": "remove the Markdown fence",
    "---": "remove this ---, since a config is one document",
    "${": 'within {} or [], put a variable in quotes, as in "${NAME}"',
    "": "check the indentation, and quote a value that holds ': ' or starts with a symbol",
}
"""By what the line holds. The first that fits counts."""
_VARIABLE = re.compile(r"\$(?P<escape>\$?)\{(?P<name>\w+)(?P<default>:?[-?][^}]*)?\}")
_ADDED_BY_PYDANTIC = ("[key]", "[one]", "[each]")

KeyPath: TypeAlias = tuple[str | int, ...]


def load_config(path: Path, environment: Mapping[str, str] = os.environ) -> Config:
    document = _Document(path, environment)
    values = document.read()
    try:
        return Config.model_validate(values, context={"folder": path.parent})
    except ValidationError as invalid:
        problems = dict.fromkeys(map(document.explain, _first_causes(invalid.errors()[:_MAX_PROBLEMS])))
        raise ConfigError("\n".join(problems)) from None


def as_literal(text: str) -> str:
    """The spelling of a value in which nothing is taken for a variable."""
    return _VARIABLE.sub(r"$\g<0>", text)


def _explain_syntax(error: yaml.MarkedYAMLError) -> str:
    """The line's number and the remedy. PyYAML's own message quotes the line, which may hold a password."""
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    where = marks[0]
    # YAML takes a key with a no-break space after it for the start of a text, and stumbles only on a later line.
    before, glued_key, _ = (where.buffer or "").partition(":\N{NO-BREAK SPACE}")
    if glued_key and (line := len(before.splitlines())) <= where.line:
        return f"{line}: is not valid YAML: {_RETYPE_SPACES}"
    lines = "".join(mark.get_snippet(max_length=MAX_TEXT) or "" for mark in marks)
    remedy = next(remedy for sign, remedy in _SYNTAX_REMEDIES.items() if sign in lines)
    return f"{where.line + 1}: is not valid YAML ({str(error.problem).removeprefix('but ')}): {remedy}"


def _first_causes(errors: list[ErrorDetails]) -> list[ErrorDetails]:
    """A list whose items are wrong is also reported as too short."""
    parents = {error["loc"][:-1] for error in errors}
    return [error for error in errors if error["type"] != "too_short" or error["loc"] not in parents]


class _Document:
    """Keeps scalars as typed: YAML's own typing turns the label `no` into False and the version 1.10 into 1.1."""

    def __init__(self, path: Path, environment: Mapping[str, str]) -> None:
        self._path = path
        self._environment = environment
        self._lines: dict[KeyPath, int] = {(): 1}
        self._values = 0
        self._from_environment: dict[str | int, str] = {}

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
            raise ConfigError(f"{self._path}:{_explain_syntax(error)}") from None
        except yaml.YAMLError:
            raise ConfigError(f"{self._path}: is not text that YAML allows: save it as UTF-8") from None
        except RecursionError:
            raise self._error((), f"nests deeper than the limit of {MAX_DEPTH}") from None
        if root is None:
            raise self._error((), "is empty: `aucmon init URL` prints a config to start from")
        if not isinstance(root, yaml.MappingNode):
            raise self._error((), "must be keys and values, with models: among them")
        # As in Compose files, top-level x- keys exist to hold anchors.
        values = {key: value for key, value in self._mapping(root, ()).items() if not key.startswith("x-")}
        values = {key: value for key, value in values.items() if value is not None or key not in _ENVIRONMENT_DEFAULTS}
        for key, variable in _ENVIRONMENT_DEFAULTS.items():
            if key not in _folded(tuple(values)) and self._environment.get(variable):
                values[key], self._from_environment[key] = self._environment[variable], variable
        return values

    def explain(self, error: ErrorDetails) -> str:
        cause = error.get("ctx", {}).get("error")
        keys = error["loc"] + ((cause.key,) if isinstance(cause, KeyProblemError) else ())
        keys = tuple(key for key in keys if key not in _ADDED_BY_PYDANTIC)
        problem = str(cause) if cause else _PLAIN_WORDS.get(error["type"], error["msg"])
        problem = re.sub(r"^(Input|Value|String|Tuple|Dictionary) should", "must", problem)
        if (given := error["input"]) is None and keys == error["loc"] and _folded(keys) in self._lines:
            problem = "has no value: give one, or remove it"
        elif PART_OF_URL.search(text := str(given).strip()):
            problem = problem.replace(repr(text), "the value")
        if keys and keys[0] in self._from_environment:
            return f"the environment variable {self._from_environment[keys[0]]}: {problem}"
        return str(self._error(keys, problem.replace(" after validation", "")))

    def _value(self, node: yaml.Node, keys: KeyPath, depth: int) -> Any:
        letters = len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        self._values += 1 + letters // _LETTERS_IN_A_VALUE
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values and {MAX_DEPTH} levels"
            raise self._error(keys[:3], f"expands past the limit of {limits}: use fewer aliases")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys, depth)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self._note_line((*keys, index), item)
            return [self._value(item, (*keys, index), depth + 1) for index, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        if node.tag.endswith(":null"):
            return None
        if node.style is None and "\N{NO-BREAK SPACE}" in node.value:
            raise self._error(keys, f"{_RETYPE_SPACES}, or quote it to keep them")
        return _VARIABLE.sub(lambda match: self._variable(match, keys), node.value)

    def _mapping(self, node: yaml.MappingNode, keys: KeyPath, depth: int = 0) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        # Merges go first, so that a key which overrides one of theirs keeps its own line.
        for key, value in sorted(node.value, key=lambda pair: not pair[0].tag.endswith(":merge")):
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(keys, "has a key that is not plain text: quote it")
            if key.tag.endswith(":merge"):
                merged = self._value(value, keys, depth + 1)
                for part in merged if isinstance(merged, list) else [merged]:
                    if not isinstance(part, dict):
                        raise self._error(keys, "can merge only sections with <<")
                    inherited = part | inherited
                continue
            name = key.value.strip()
            self._note_line((*keys, name), key)
            if name in own:
                raise self._error((*keys, name), "is a duplicate key, given twice: remove one")
            own[name] = self._value(value, (*keys, name), depth + 1)
        return inherited | own

    def _note_line(self, keys: KeyPath, node: yaml.Node) -> None:
        self._lines[_folded(keys)] = node.start_mark.line + 1

    def _variable(self, match: re.Match[str], keys: KeyPath) -> str:
        name = match["name"]
        if match["escape"]:
            return match[0][1:]
        if match["default"]:
            raise self._error(
                keys, f"gives ${{{name}}} a default, as a shell would: write just ${{{name}}}, and set it"
            )
        if name not in self._environment:
            raise self._error(keys, f"uses ${{{name}}}, which is not set: set that environment variable")
        return self._environment[name]

    def _error(self, keys: KeyPath, problem: str) -> ConfigError:
        enclosing = (_folded(keys[:size]) for size in range(len(keys), -1, -1))
        line = next(self._lines[each] for each in enclosing if each in self._lines)
        name = ".".join(_spell_key(key) for key in keys if isinstance(key, str))
        return ConfigError(f"{self._path}:{line}: {name}{': ' if name else ''}{problem}")


def _folded(keys: KeyPath) -> KeyPath:
    """Sections take their keys in any letter case."""
    return tuple(key.lower() if isinstance(key, str) else key for key in keys)


def _spell_key(key: str) -> str:
    return "(part of a URL)" if PART_OF_URL.search(key) else key[:MAX_TEXT]

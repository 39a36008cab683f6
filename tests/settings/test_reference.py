"""docs/configuration.md states every key, default and limit as the code has it."""

import re
from pathlib import Path
from typing import get_args

import pytest
import yaml

from monitor.settings import loader
from monitor.settings.alerts import Alert, Alerts
from monitor.settings.schema import Config, Model
from monitor.settings.section import Section
from tests.settings.conftest import LEAST, in_model

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "configuration.md").read_text("utf-8")
PLACES = {"Top level": (), "A model": ("models", "m")}


def table(heading):
    """The rows of the first table under a heading, by their first cell."""
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines() if line.startswith("|")]
    return {first.strip("`"): rest for first, *rest in rows[2:]}


def keys_of(section):
    """With the keys of its own sections in place of those."""
    keys = set()
    for name, field in section.model_fields.items():
        inner = [each for each in (field.annotation, *get_args(field.annotation)) if isinstance(each, type)]
        inner = [each for each in inner if issubclass(each, Section) and each not in (Model, Alerts)]
        keys |= {f"{name}.{key}" for key in keys_of(inner[0])} if inner else {field.alias or name}
    return keys


def documented():
    """Each key's whole path, and its cell for the default."""
    found = {
        (*place, *key.split(".")): cells[0]
        for heading, place in PLACES.items()
        for key, cells in table(heading).items()
    }
    for section in ("source", "columns", "label_source", "classes", "decisions", "costs", "baseline"):
        found |= {("models", "m", section, *key.split(".")): cells[0] for key, cells in table(f"`{section}`").items()}
    return found


def with_value(text, path, value):
    config = section = yaml.safe_load(text)
    for key in path[:-1]:
        section = section.setdefault(key, {})
    section[path[-1]] = value
    return yaml.safe_dump(config)


def test_every_key_is_there_and_no_other():
    paths = {".".join(path) for path in documented()}
    assert paths == keys_of(Config) | {f"models.m.{key}" for key in keys_of(Model)}


@pytest.mark.parametrize(
    ("path", "default"), documented().items(), ids=lambda value: ".".join(value) * (type(value) is tuple)
)
def test_the_default_given_is_the_default(load, path, default):
    base = in_model("label_source: {table: l}") if "label_source" in path else LEAST
    if default.startswith("`"):
        spelled = yaml.load(default.split("`")[1], yaml.BaseLoader)
        assert load(with_value(base, path, spelled)) == load(base)
    elif default != "required" and path[-1] != "alerts":
        value = load(base).model_dump(by_alias=True, warnings=False)
        for key in path:
            value = value[key]
        assert value in (None, ())


def test_every_alert_is_there_with_its_settings_and_their_defaults(load):
    alerts = table("`alerts`")
    assert alerts.keys() == Alerts.model_fields.keys()
    for name, default in Alerts():
        settings = dict(re.findall(r"`(\w+)(?:: ([^`]+))?`", alerts[name][0]))
        assert settings.keys() == type(default).model_fields.keys() - Alert.model_fields.keys()
        assert ("off" in alerts[name][0]) != default.enabled
        if default.enabled:
            model = load(with_value(LEAST, ("models", "m", "alerts", name), settings)).models["m"]
            assert getattr(model.alerts, name).model_dump() == default.model_dump()


def names(count):
    return [f"n{index}" for index in range(count)]


def model_with(*path):
    return lambda value: with_value(LEAST, ("models", "m", *path), value)


OF_SIZE = {
    "Models": lambda size: LEAST.replace(" m:", " m: &m") + "".join(f"  {name}: *m\n" for name in names(size - 1)),
    "Windows": lambda size: model_with("windows")([f"{days + 1}d" for days in range(size)]),
    "Thresholds": lambda size: model_with("thresholds")(list(range(size))),
    "Rates in `max_fpr": lambda size: model_with("max_fpr")([1 / (index + 1) for index in range(size)]),
    "Segments": lambda size: model_with("segments")(names(size)),
    "max_segment_values": model_with("max_segment_values"),
    "max_versions": model_with("max_versions"),
    "Columns in an id": lambda size: model_with("columns", "id")(names(size)),
    "Classes of a multiclass model": lambda size: model_with("columns", "score")(dict.fromkeys(names(size), "p")),
    "Labels in each list of `classes": lambda size: model_with("classes", "ignore")(names(size)),
    "Characters in a name or label": lambda size: model_with("classes", "ignore")("x" * size),
    "Years in a duration": lambda size: model_with("maturity")(f"{size}y"),
    "Bytes in the file": lambda size: LEAST + "#" + "x" * (size - len(LEAST) - 1),
    "Levels of nesting": lambda size: LEAST + "x-deep: " + "[" * size + "]" * size,
}


@pytest.mark.parametrize("what", OF_SIZE)
def test_a_limit_is_reached_and_then_refused(load, refusal, what):
    limit = int(table("Limits")[what][0].replace(",", ""))
    assert load(OF_SIZE[what](limit)).models
    assert re.search(rf"\b({limit}|1 MiB)", refusal(OF_SIZE[what](limit + 1)))


@pytest.mark.parametrize(
    "text",
    [
        "x-0: &a0 x\n" + "".join(f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(15)),
        "x-0: &a0 {a: b}\n" + "".join(f"x-{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}, *a{n}]}}\n" for n in range(30)),
        f"x-0: &a {'x' * 100_000}\nx-1: [{', '.join(['*a'] * 1000)}]\n",
        "x-0: &a [*a]\n",
        "x-0: " + "[" * 600 + "]" * 600 + "\n",
    ],
    ids=["laughs", "merges", "long text", "cycle", "deep"],
)
def test_aliases_and_nesting_cannot_blow_up(refusal, text):
    assert "the limit of" in refusal(text + LEAST)


def test_no_limit_is_given_that_is_not_tested():
    limits = table("Limits")
    assert limits.pop("Values, with aliases expanded") == [f"{loader.MAX_VALUES:,}"]
    assert limits.keys() == OF_SIZE.keys()


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL), ids=lambda _: "")
def test_the_examples_load(load, example):
    assert load(example, DATABASE_URL="postgresql://db/shop").models

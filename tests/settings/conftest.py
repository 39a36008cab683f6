from textwrap import indent

import pytest

from monitor.errors import ConfigError
from monitor.settings.loader import load_config

LEAST = "models:\n  m:\n    source:\n      url: sqlite:///source.db\n      table: t\n"
"""Five lines, so what is added to it starts on line 6."""


def in_model(text):
    return LEAST + indent(text, " " * 4)


def in_source(text):
    return LEAST + indent(text, " " * 6)


@pytest.fixture
def load(tmp_path):
    def loaded(text, **environment):
        (path := tmp_path / "aucmon.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(path, environment)

    return loaded


@pytest.fixture
def refusal(load, tmp_path):
    """The message, after the file's name."""

    def refused(text, **environment):
        with pytest.raises(ConfigError) as caught:
            load(text, **environment)
        assert caught.value.exit_status == 2
        assert str(caught.value).startswith((f"{tmp_path}/aucmon.yaml:", "the environment variable"))
        return str(caught.value).replace(f"{tmp_path}/aucmon.yaml:", "")

    return refused

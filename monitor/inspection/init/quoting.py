"""Spells what came from a database so that the config's loader reads it back as the same text."""

import re
import sys
from collections.abc import Iterable, Mapping

import yaml

from monitor.settings.loader import as_literal
from monitor.settings.urls import DatabaseUrl

_PLAIN = re.compile(r"(?!null$)-?\w[\w.\-]*", re.ASCII | re.IGNORECASE)
_PLAIN_URL = re.compile(r"[\w$][\w+:/@.\-?=&%${}]*[\w}]", re.ASCII)


def key(text: str) -> str:
    """On one line, whatever it holds."""
    return text if _PLAIN.fullmatch(text) else _quoted(text)


def scalar(text: str) -> str:
    return key(as_literal(text))


def sequence(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def comment(text: str) -> str:
    """On one line, whatever names it holds."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def without_secrets(url: DatabaseUrl, typed: str, environment: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The URL for the config, and what each variable in it that is still to be set must hold."""
    parts = url.url
    # A URL that came from a variable goes back into it, and the config works with nothing more to set.
    holders = [name for name, value in environment.items() if value == typed and re.fullmatch(r"[A-Z]\w*", name)]
    if holders and url.backend not in ("sqlite", "duckdb"):
        return f"${{{min(holders)}}}", {}
    needed = {}
    if parts.password:
        needed["AUCMON_PASSWORD"] = "the password"
        parts = parts.set(password="__AUCMON_PASSWORD__")
    for option in url.secret_options:
        variable = "AUCMON_URL_" + re.sub(r"[^A-Z0-9]", "_", option.upper())
        needed[variable] = f"the option {scalar(option)}"
        parts = parts.update_query_dict({option: f"__{variable}__"})
    text = as_literal(parts.render_as_string(hide_password=False))
    for variable in needed:
        text = text.replace(f"__{variable}__", f"${{{variable}}}")
    return text if _PLAIN_URL.fullmatch(text) else _quoted(text), needed


def _quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', width=sys.maxsize, allow_unicode=text.isprintable()).rstrip("\n")

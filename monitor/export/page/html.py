"""One HTML file with its styles and scripts inside, and a policy that lets nothing else load or run."""

import base64
import hashlib
from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

from monitor.export.page.values import json_text
from monitor.json_types import Json

_STATIC = Path(__file__).with_name("static")
_LIBRARIES = ("chart.min.js", "preact.min.js", "preact-hooks.min.js")
_LAST = ("main.js", "print.css")


class Html(NamedTuple):
    text: str
    policy: str


def assemble(title: str, folder: str, data: Json | None = None) -> Html:
    """With `data` it is complete in itself; without, it may ask its own server.

    A file cannot import from within itself, so the scripts are joined into one module and share their names.
    """
    style, script = _joined("styles"), _joined("common", "model", folder)
    library = _read(_STATIC / "vendor" / name for name in _LIBRARIES)
    policy = (
        f"default-src 'none'; script-src {_hash(library)} {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        "base-uri 'none'; form-action 'none'" + ("; connect-src 'self'" if data is None else "")
    )
    # Without a `<`, no text in it can end its element.
    embedded = json_text(data or {}).replace("<", r"\u003c")
    parts = {"title": escape(title), "policy": policy, "style": style, "library": library, "script": script}
    return Html(Template(_read([_STATIC / "shell.html"])).substitute(parts, data=embedded), policy)


def _joined(*folders: str) -> str:
    return _read(
        file
        for folder in folders
        for file in sorted((_STATIC / folder).iterdir(), key=lambda file: (file.name in _LAST, file.name))
        if file.name.endswith((".js", ".css"))
    )


def _read(sources: Iterable[Path]) -> str:
    return "\n".join(source.read_text("utf-8") for source in sources)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

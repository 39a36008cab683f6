"""One HTML file with its styles and scripts inside, and a policy that lets nothing else load or run."""

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import NamedTuple

from monitor.json_types import Json

_STATIC = files("monitor.export.page") / "static"
_LIBRARIES = ("chart.min.js", "preact.min.js", "preact-hooks.min.js")
_LAST = ("main.js", "print.css")


class Html(NamedTuple):
    text: str
    policy: str


def assemble(title: str, folder: str, data: Json | None = None) -> Html:
    """With `data` it is complete in itself; without, it may ask its own server.

    A file cannot import from within itself, so the scripts are joined into one module and share their names.
    """
    from jinja2 import Environment

    style, script = _joined("styles"), _joined("common", "model", folder)
    library = _read(_STATIC / "vendor" / name for name in _LIBRARIES)
    policy = (
        f"default-src 'none'; script-src {_hash(library)} {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        "base-uri 'none'; form-action 'none'" + ("; connect-src 'self'" if data is None else "")
    )
    environment = Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    template = environment.from_string(_read([_STATIC / "shell.html"]))
    return Html(
        template.render(title=title, policy=policy, style=style, library=library, script=script, data=data), policy
    )


def _joined(*folders: str) -> str:
    return _read(
        file
        for folder in folders
        for file in sorted((_STATIC / folder).iterdir(), key=lambda file: (file.name in _LAST, file.name))
        if file.name.endswith((".js", ".css"))
    )


def _read(sources: Iterable[Traversable]) -> str:
    return "\n".join(source.read_text("utf-8") for source in sources)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

"""One HTML file with its styles and scripts inside, and a policy that lets nothing else load or run."""

import base64
import hashlib
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment

from monitor.aliases import Json

_STATIC = files("monitor.export.page") / "static"
_STYLES = ("theme.css", "status.css", "figures.css", "tables.css")
# These are joined into one module, so each sees the names of the others. A file cannot import from within itself.
_SCRIPTS = ("dom.js", "format.js", "chart.js", "tables.js", "alerts.js", "plots.js", "threshold.js", "model.js")


class Html(NamedTuple):
    text: str
    policy: str


def assemble(title: str, own_scripts: tuple[str, ...], data: Json | None = None) -> Html:
    """With `data` it is complete in itself; without, it may ask its own server."""
    style, script = _read(*_STYLES), _read(*_SCRIPTS, *own_scripts)
    library = _read("vendor/chart.min.js")
    policy = (
        f"default-src 'none'; script-src {_hash(library)} {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        "base-uri 'none'; form-action 'none'" + ("; connect-src 'self'" if data is None else "")
    )
    environment = Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    template = environment.from_string(_read("shell.html"))
    return Html(
        template.render(title=title, policy=policy, style=style, library=library, script=script, data=data), policy
    )


def _read(*names: str) -> str:
    return "\n".join((_STATIC / name).read_text("utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

"""Serves this version's docs, so that an alert can link to its runbook."""

from itertools import pairwise

from markdown_it import MarkdownIt
from tornado.web import HTTPError

from monitor.export.assets import shipped
from monitor.export.handlers import Plain

_HEAD = """<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>aucmon</title><style>
html { color-scheme: light dark; font: 16px/1.5 system-ui; max-width: 60em; margin: auto; padding: 1em }
td, th { text-align: left; padding: 0.2em 0.6em; border-bottom: 1px solid #8884 } pre { overflow: auto }
</style>"""


class Manual(Plain):
    """Needs no token, since it says nothing of the models."""

    def get(self, name: str) -> None:
        if not (path := shipped("docs") / name).is_file():
            raise HTTPError(404)
        markdown = MarkdownIt("js-default")
        tokens = markdown.parse(path.read_text("utf-8"))
        for token, title in pairwise(tokens):
            if token.type == "heading_open":
                words = "".join(letter for letter in title.content.lower() if letter.isalnum() or letter in " -_")
                token.attrSet("id", words.replace(" ", "-"))
        self.set_header("Content-Type", "text/html; charset=utf-8")
        self.set_header("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
        self.write(_HEAD + markdown.renderer.render(tokens, markdown.options, {}))

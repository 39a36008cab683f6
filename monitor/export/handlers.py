"""What the HTTP server answers, the page aside."""

import base64
import binascii
import hmac
from collections.abc import Sequence
from typing import Any, Protocol

from tornado.web import RequestHandler

from monitor.evaluate.snapshot import Snapshot
from monitor.export.exposition import CONTENT_TYPE
from monitor.export.metrics import Process


class Published(Protocol):
    """What the server may show. None of it touches a database."""

    @property
    def process(self) -> Process: ...

    def snapshots(self) -> Sequence[Snapshot]: ...

    def metrics(self) -> bytes: ...


class Plain(RequestHandler):
    def set_default_headers(self) -> None:
        self.clear_header("Server")
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("Cache-Control", "no-store")

    def compute_etag(self) -> str | None:
        return None

    def write_error(self, status_code: int, **_: Any) -> None:
        self.finish(f"{self._reason}\n")


class Probe(Plain):
    def get(self) -> None:
        self.write("OK\n")

    head = get


class Guarded(Plain):
    """Needs the token, where there is one."""

    @property
    def published(self) -> Published:
        published: Published = self.settings["published"]
        return published

    def prepare(self) -> None:
        token: bytes | None = self.settings["token"]
        if token is not None and not hmac.compare_digest(self._offered_token(), token):
            self.set_status(401)
            self.add_header("WWW-Authenticate", 'Bearer realm="aucmon"')
            # A browser would prompt for the token at each of the page's polls.
            if "X-Requested-With" not in self.request.headers:
                self.add_header("WWW-Authenticate", 'Basic realm="aucmon"')
            self.finish("Send the token as a bearer token, or as the password with any user name.\n")

    def _offered_token(self) -> bytes:
        """A browser cannot send a bearer token, so it may give it as a password."""
        scheme, _, offered = self.request.headers.get("Authorization", "").encode("latin-1").partition(b" ")
        if scheme.lower() == b"basic":
            try:
                return base64.b64decode(offered).partition(b":")[2]
            except binascii.Error:
                return b""
        return offered.strip() if scheme.lower() == b"bearer" else b""


class Metrics(Guarded):
    def get(self) -> None:
        self.set_header("Content-Type", CONTENT_TYPE)
        self.write(self.published.metrics())


class Missing(Guarded):
    def get(self) -> None:
        self.send_error(404)

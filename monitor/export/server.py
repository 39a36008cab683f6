"""The HTTP server: one thread and an event loop, so that a slow client holds a socket and nothing else."""

import asyncio
import ssl
import threading
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.iostream import IOStream
from tornado.netutil import bind_sockets
from tornado.web import Application

from monitor.errors import AucmonError, ConfigError
from monitor.export.handlers import Metrics, Missing, Probe, Published
from monitor.export.http_files import load_certificate, read_token
from monitor.export.manual import Manual
from monitor.export.page.handlers import page_routes
from monitor.settings.schema import Http
from monitor.settings.values import Address

MAX_CONNECTIONS = 128
_IDLE_SECONDS = 75
_MAX_REQUEST_BYTES = 32 * 1024


class Server:
    def __init__(self, listen: Address, http: Http, published: Published) -> None:
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH) if http.cert_file else None
        self._application = Application(
            [("/-/(?:healthy|ready)", Probe), ("/metrics", Metrics), (r"/docs/([a-z_]+\.md)", Manual), *page_routes()],
            default_handler_class=Missing,
            published=published,
            log_function=lambda _: None,
        )
        self.read_secrets(http)
        try:
            self._sockets = bind_sockets(listen.port, listen.host or None)
        except OSError as error:
            raise AucmonError(f"cannot listen on {listen} ({error.strerror}): set `listen` to a free address") from None
        address = Address(listen.host or "0.0.0.0", self._sockets[0].getsockname()[1])
        self.url = f"{'https' if self._tls else 'http'}://{address}/"

    def read_secrets(self, http: Http) -> None:
        """Read the token and the certificate from their files, as after they have been rotated."""
        token = read_token(http)
        if (self._tls is None) != (http.cert_file is None):
            raise ConfigError("TLS cannot be switched on or off by a reload: restart aucmon")
        if self._tls:
            load_certificate(http, self._tls)
        self._application.settings["token"] = token

    def start(self) -> None:
        threading.Thread(target=lambda: asyncio.run(self._serve()), name="http", daemon=True).start()

    async def _serve(self) -> None:
        server = _BoundedServer(
            self._application,
            ssl_options=self._tls,
            idle_connection_timeout=_IDLE_SECONDS,
            body_timeout=_IDLE_SECONDS,
            max_header_size=_MAX_REQUEST_BYTES,
            max_body_size=_MAX_REQUEST_BYTES,
            max_buffer_size=4 * _MAX_REQUEST_BYTES,
        )
        server.add_sockets(self._sockets)
        await asyncio.Event().wait()


class _BoundedServer(HTTPServer):
    """Drops its oldest connections when full, so that clients can neither lock a probe out nor use up the files."""

    def initialize(self, *args: Any, **kwargs: Any) -> None:
        super().initialize(*args, **kwargs)
        self._streams: list[IOStream] = []

    def handle_stream(self, stream: IOStream, address: tuple[Any, ...]) -> None:
        self._streams = [*(held for held in self._streams if not held.closed()), stream]
        for oldest in self._streams[:-MAX_CONNECTIONS]:
            oldest.close()
        super().handle_stream(stream, address)

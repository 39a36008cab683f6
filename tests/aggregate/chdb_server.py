"""ClickHouse's engine, from chdb, behind as much of its HTTP interface as the driver uses."""

import atexit
import re
import socket
import sys
import threading
from contextlib import closing, contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import chdb

_NOT_SETTINGS = {"query", "query_id", "database", "session_id", "client_protocol_version", "wait_end_of_query"}


class _SharedConnection:
    """The chdb that holds ClickHouse 24.8 has one connection for a process, and no streams. This stands for another."""

    _connect = staticmethod(chdb.connect)
    _lock = threading.Lock()

    @classmethod
    @cache
    def _open(cls, path):
        connection = cls._connect(path)
        atexit.register(connection.close)  # or the engine crashes as the process ends
        return connection

    def __init__(self, path):
        self._connection, self._database, self._settings = self._open(path or ":memory:"), "USE default", {}

    def query(self, sql, form="CSV", params=None):
        sql = sql.decode() if isinstance(sql, bytes) else sql
        if sql.startswith("USE "):
            self._database = sql
        elif setting := re.match(r"SET `?(\w+)", sql):
            self._settings[setting[1]] = sql
        self._settings.pop("readonly", None)  # which could not be undone
        with self._lock:
            try:
                for statement in self._database, *self._settings.values():
                    self._connection.query(statement)
                return self._connection.query("SELECT 1 WHERE 0" if sql.startswith("SET ") else sql, form)
            finally:
                for statement in "USE default", *(f"SET {name} = DEFAULT" for name in self._settings):
                    self._connection.query(statement)

    def send_query(self, sql, form, params=None):
        return iter([self.query(sql, form)])

    def close(self):
        pass


if chdb.engine_version.startswith("24."):
    chdb.connect = _SharedConnection


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        options = dict(parse_qsl(urlsplit(self.path).query))
        sql = options.get("query") or self.rfile.read(int(self.headers["Content-Length"])).decode()
        sql, form = re.fullmatch(r"(.*?)(?:\s+FORMAT (\w+)\s*)?", sql, re.DOTALL).groups()
        try:
            with closing(chdb.connect(self.server.path)) as connection:
                connection.query(f"USE {options.get('database', 'default')}")
                for name in options.keys() - _NOT_SETTINGS:
                    connection.query(f"SET {name} = '{options[name]}'")
                status, answer = 200, connection.query(sql, form or "TabSeparated").bytes()
        except RuntimeError as error:
            status, answer = 500, str(error).encode()
        self.server.bytes_sent += len(answer)
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *arguments):
        pass


@contextmanager
def chdb_server(path=":memory:"):
    """On loopback. It has a `url`, counts `bytes_sent`, and holds a `connection` of its own to the engine."""
    with closing(chdb.connect(path)) as connection, ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.path, server.connection, server.bytes_sent = path, connection, 0
        server.url = f"clickhousedb://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def serve_two_shards(folder):
    """Prints the URL, and serves until it is killed. An engine reads its clusters only as its process starts."""
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        # A shard at the engine's own port is read without a connection.
        port, config = reserved.getsockname()[1], Path(folder, "config.xml")
        shard = f"<shard><replica><host>127.0.0.1</host><port>{port}</port></replica></shard>"
        clusters = f"<remote_servers><two>{shard}{shard}</two></remote_servers>"
        config.write_text(f"<clickhouse><tcp_port>{port}</tcp_port>{clusters}</clickhouse>")
        with chdb_server(f":memory:?config-file={config}") as server:
            print(server.url, flush=True)
            threading.Event().wait()


if __name__ == "__main__":
    serve_two_shards(sys.argv[1])

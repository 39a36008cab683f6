"""ClickHouse's engine, from chdb, behind as much of its HTTP interface as the driver uses."""

import re
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import chdb

_NOT_SETTINGS = {"query", "query_id", "database", "session_id", "client_protocol_version", "wait_end_of_query"}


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

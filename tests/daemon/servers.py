"""Servers that a test may stop: a PostgreSQL of its own, and a relay to put in front of any other."""

import os
import select
import shutil
import socket
import socketserver
import tempfile
import threading
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from tests.config.programs import free_address, program, run

CANARY = "canary-7f3a9"
PASSWORD = f"{CANARY}%@/x"
"""Every spelling of it holds the canary."""


def spelled(url):
    return url.render_as_string(hide_password=False)


class Postgres:
    def __init__(self, folder):
        self.folder = folder
        self.port = int(free_address().partition(":")[2])
        self.url = sa.URL.create("postgresql+psycopg", "aucmon", PASSWORD, "127.0.0.1", self.port, "postgres")
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        (folder / "password").write_text(PASSWORD)
        self._run("initdb", "--no-sync", "--locale=C", "-EUTF8", "-Uaucmon", "-Apassword", "--pwfile=password")

    @classmethod
    @contextmanager
    def running(cls):
        with tempfile.TemporaryDirectory(prefix="aucmon-postgres-") as folder:
            server = cls(Path(folder))
            server.start()
            try:
                yield server
            finally:
                server.stop()

    def start(self):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1 -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def new_database(self):
        name = f"d_{uuid.uuid4().hex[:8]}"
        execute(self.url, f"CREATE DATABASE {name}")
        return spelled(self.url.set(database=name))

    def _run(self, name, *arguments):
        found = program(*map(str, Path("/usr/lib/postgresql").glob(f"*/bin/{name}")), name)
        run(found, "--pgdata=data", *arguments, cwd=self.folder, user=self._user)


def execute(url, *statements):
    """The last statement's rows, if it has any."""
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        for statement in statements:
            result = connection.execute(sa.text(statement))
        return result.all() if result.returns_rows else None


class Relay(socketserver.ThreadingTCPServer):
    """While `mode` is "up" it passes bytes on, while "down" it hangs up, and while "hung" it holds them."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        url = sa.make_url(url)
        self.url = spelled(url.set(host="127.0.0.1", port=self.server_address[1]))
        self.mode = "up"
        self.holds_a_request = threading.Event()
        self._target = url.host, url.port or (5432 if url.get_backend_name() == "postgresql" else 3306)
        self._clients = []
        self._closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def drop_sessions(self):
        while self._clients:
            with suppress(OSError):
                self._clients.pop().shutdown(socket.SHUT_RDWR)

    def finish_request(self, client, _):
        self._clients.append(client)
        with suppress(OSError), socket.create_connection(self._target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.mode != "down":
                for end in select.select([client, server], [], [], 0.02)[0]:
                    while self.mode == "hung" and not self._closed.wait(0.02):
                        self.holds_a_request.set()
                    if self.mode == "down" or not (data := end.recv(65536)):
                        return
                    (server if end is client else client).sendall(data)

    def server_close(self):
        self.mode = "down"
        self._closed.set()
        self.shutdown()
        super().server_close()

"""TLS, the token, and clients that are slow or many."""

import base64
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import sqlalchemy as sa

from monitor.errors import AucmonError, ConfigError
from monitor.export.server import MAX_CONNECTIONS, Server
from monitor.settings.loader import load_config
from tests.config.programs import eventually, program, run
from tests.daemon.daemons import PAGES, Daemon, configure
from tests.daemon.servers import CANARY

TLS = {"cert_file": "a.crt", "key_file": "a.key"}


def certify(folder, name):
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", f"{name}.key"
    subject = "-subj", "/CN=aucmon", "-addext", "subjectAltName=IP:127.0.0.1"
    run(program("openssl"), "req", "-x509", *key, *subject, "-out", f"{name}.crt", cwd=folder)
    return folder / f"{name}.crt"


def connect(daemon):
    address = urlsplit(daemon.url)
    return socket.create_connection((address.hostname, address.port), 30)


def test_tls_and_the_token_guard_all_but_the_probes_and_can_be_rotated(site):
    certificate = certify(site.folder, "a")
    (token := site.folder / "token").write_text(f"{CANARY}\n")
    configure(site.use_real_time(), {"http": TLS | {"token_file": "token"}})
    site.add([1, 0], [0.9, 0.1])
    daemon = Daemon(site, certificate=certificate, token=CANARY)
    daemon.counts(1, 1)
    assert daemon.url.startswith("https://")
    for wrong in ("none", "Bearer", f"Bearer {CANARY}x", f"Bearer {CANARY[:-1]}", "Basic ?", "Bearer é"):
        assert {daemon.get(page, wrong)[0] for page in PAGES} == {401}
    assert daemon.get("-/healthy", "none")[0] == daemon.get("-/ready", "none")[0] == 200
    assert daemon.get("metrics", "Basic " + base64.b64encode(f"me:{CANARY}".encode()).decode())[0] == 200
    with connect(daemon) as plain, suppress(ConnectionError):
        plain.sendall(f"GET /metrics HTTP/1.0\r\nAuthorization: Bearer {CANARY}\r\n\r\n".encode())
        assert b"HTTP" not in plain.recv(1000)

    token.write_text("")
    daemon.reload()
    daemon.says("token_file is empty")
    assert (daemon.get("metrics")[0], daemon.get("metrics", "Bearer ")[0]) == (200, 401)

    token.write_text("new")
    daemon.reload()
    daemon.says("the config was reloaded")
    assert (daemon.get("metrics")[0], daemon.get("metrics", "Bearer new")[0]) == (401, 200)

    certify(site.folder, "a")
    daemon.reload()
    eventually(lambda: len(daemon.said("the config was reloaded")) == 2, "the reload", 30)
    with connect(daemon) as client:
        ssl.create_default_context(cafile=certificate).wrap_socket(client, server_hostname="127.0.0.1").close()


@pytest.mark.parametrize(
    ("http", "words"),
    [
        ({"cert_file": "a.crt"}, "both cert_file and key_file"),
        ({"key_file": "a.key"}, "both cert_file and key_file"),
        (TLS | {"key_file": "b.key"}, "belong together"),
        (TLS | {"cert_file": "missing.crt"}, "readable PEM"),
        ({"token_file": "missing"}, "token_file cannot be read"),
    ],
)
def test_a_guard_that_cannot_work_is_an_error_and_not_an_open_port(site, http, words):
    for name in "ab":
        certify(site.folder, name)
    configure(site, {"http": http})
    with pytest.raises(ConfigError, match=words):
        serve(site)


def test_a_port_that_is_taken_is_named(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        configure(site, {"listen": f"127.0.0.1:{taken.getsockname()[1]}"})
        with pytest.raises(AucmonError, match="set `listen` to a free address"):
            serve(site)


def serve(site):
    config = load_config(site.path)
    Server(config.listen, config.http, None)


def test_slow_and_many_clients_starve_neither_polls_nor_probes_and_see_no_row_id(site):
    site.use_real_time().create(id=sa.Text)
    configure(site)
    site.add([1, 0, 7], [0.9, 0.1, 0.5], id=[f"{CANARY}-{number}" for number in range(3)])
    daemon = Daemon(site)
    daemon.counts(1, 1)
    silent, unfinished, never_read = (
        b"",
        b"GET /metrics HTTP/1.1\r\nHo",
        b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 5,
    )
    clients = []
    for request in [silent, unfinished, never_read] * MAX_CONNECTIONS:
        clients.append(site.enter_context(connect(daemon)))
        clients[-1].sendall(request)
    with ThreadPoolExecutor(8) as pool:
        scrapes = pool.map(daemon.get, ["metrics", "-/healthy", "-/ready"] * 20)
        site.add([0], [0.2], id="last")
        daemon.counts(1, 2)
        assert {status for status, _ in scrapes} == {200}
    assert clients[0].recv(1) == b""
    daemon.terminate()

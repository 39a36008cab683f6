"""The daemon, Prometheus, Alertmanager and a pager on loopback, with the shipped config but for its waits."""

import json
import os
import sysconfig
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import yaml

from tests.config.programs import CONFIG, eventually, free_address, program, running

_WAITS = {
    # Prometheus takes 5 s to find its targets, during which the daemon looks down.
    "for": "10s",
    "keep_firing_for": "1s",
    "group_wait": "1s",
    "group_interval": "1s",
    "scrape_interval": "500ms",
    "evaluation_interval": "500ms",
}


def fetch(address, path):
    with build_opener(ProxyHandler({})).open(f"http://{address}{path}", timeout=10) as response:
        return response.read().decode()


def _hurried(node):
    if isinstance(node, dict):
        return {key: _WAITS.get(key) or _hurried(value) for key, value in node.items()}
    return [_hurried(item) for item in node] if isinstance(node, list) else node


def _shipped(name):
    return _hurried(yaml.safe_load((CONFIG / name).read_text()))


@contextmanager
def _serving(*command, address, log, **options):
    with running(*command, log=log, **options) as process:
        eventually(lambda: process.poll() is not None or fetch(address, "/-/ready") is not None, f"{log.stem} to start")
        assert process.poll() is None, f"{log.stem} exited"
        yield process


def daemon(folder, address, *arguments):
    command = Path(sysconfig.get_path("scripts"), "aucmon")
    environment = os.environ | {"TMPDIR": str(folder)}
    return _serving(command, *arguments, address=address, log=folder / "aucmon.log", cwd=folder, env=environment)


@contextmanager
def prometheus(folder, target, alertmanagers=()):
    """Gives a function that answers an instant query with a list of (labels, value)."""
    config = _shipped("prometheus/prometheus.yml")
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [target]
    config["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"] = list(alertmanagers)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    (folder / "rules").mkdir()
    for name in config["rule_files"]:
        (folder / name).write_text(yaml.safe_dump(_shipped(f"prometheus/{name}")))
    address = free_address()

    def query(expression):
        answer = json.loads(fetch(address, f"/api/v1/query?{urlencode({'query': expression})}"))
        return [(sample["metric"], float(sample["value"][1])) for sample in answer["data"]["result"]]

    flags = [
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/prometheus",
        f"--web.listen-address={address}",
        "--rules.alert.resend-delay=1s",
    ]
    with _serving(program("prometheus"), *flags, address=address, log=folder / "prometheus.log"):
        yield query


@contextmanager
def alertmanager(folder, pager_url):
    config = _shipped("alertmanager/alertmanager.yml")
    receivers = {receiver["name"]: receiver for receiver in config["receivers"]}
    receivers["pager"]["webhook_configs"] = [{"url": pager_url, "send_resolved": True}]
    (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))
    address = free_address()
    flags = [
        f"--config.file={folder}/alertmanager.yml",
        f"--storage.path={folder}/alertmanager",
        f"--web.listen-address={address}",
        "--cluster.listen-address=",
    ]
    command = program("prometheus-alertmanager", "alertmanager")
    with _serving(command, *flags, address=address, log=folder / "alertmanager.log"):
        yield address


@contextmanager
def pager():
    """Gives a webhook's URL and a growing list of the alerts sent to it."""
    pages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            pages.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", pages
        finally:
            server.shutdown()

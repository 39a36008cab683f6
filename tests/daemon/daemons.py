"""The real daemon in a process of its own, as a user sees it: its log, its HTTP answers and its exit status."""

import re
import signal
import ssl
import subprocess
import threading
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import yaml

from tests.config.programs import eventually
from tests.daemon.servers import CANARY
from tests.support.site import COMMAND, ENVIRONMENT, Metrics

PAGES = ("metrics", "", "api/models", "api/model?name=m")


def configure(site, top=None, others=None, **model):
    """A config for a daemon that polls often. `others` are more models, by name."""
    site.configure(top={"listen": "127.0.0.1:0", "interval": "200ms", **(top or {})}, **model)
    site.config["models"] |= others or {}
    site.path.write_text(yaml.safe_dump(site.config))


class Daemon:
    """When the site closes it is killed, and nothing that it has logged or served may hold the canary."""

    def __init__(self, site, *options, certificate=None, token=None):
        site.stop()
        self.lines = []
        self._token = token
        self._opener = build_opener(
            ProxyHandler({}), HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
        )
        command = [*COMMAND, "run", "-c", str(site.path), "--log-level=debug", *options]
        self.process = subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True)
        self._reader = threading.Thread(target=self._read_log)
        self._reader.start()
        site.callback(self._close)

    @property
    def url(self):
        return re.search(r"https?://[\d.:]+/", self.says("is serving"))[0]

    def said(self, words):
        return [line for line in self.lines if words in line]

    def says(self, words):
        return eventually(lambda: self.said(words), f"the log to say {words!r}", 30)[0]

    def get(self, path, authorization=None):
        """The status and the body."""
        authorization = authorization or (self._token and f"Bearer {self._token}")
        request = Request(self.url + path, headers={"Authorization": authorization} if authorization else {})
        try:
            response = self._opener.open(request, timeout=30)
        except HTTPError as refusal:
            response = refusal
        with response:
            body = response.read().decode()
        assert CANARY not in body
        return response.status, body

    def metrics(self):
        return Metrics(self.get("metrics")[1])

    def shows(self, condition, seconds=30):
        """The first scrape that meets the condition. The other pages are searched for the canary in that state."""
        metrics = eventually(lambda: condition(found := self.metrics()) and found, "the metrics to change", seconds)
        statuses = [self.get(page)[0] for page in PAGES]
        assert statuses[:-1] == [200] * len(PAGES[:-1])
        assert statuses[-1] in (200, 404), "only the writer has the model"
        return metrics

    def counts(self, positives, negatives):
        return self.shows(lambda metrics: metrics.counts() == (positives, negatives) and metrics("source_up"))

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def terminate(self):
        self.process.terminate()
        assert self.process.wait(5) == 0
        self._reader.join()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _read_log(self):
        with self.process.stderr as log:
            for line in log:
                self.lines.append(line)

    def _close(self):
        self.kill()
        self._reader.join()
        log = "".join(self.lines)
        print(log[-4000:])
        assert CANARY not in log
        assert "Traceback" not in log


def is_active(metrics):
    return metrics("active", model="") == 1

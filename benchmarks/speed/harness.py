"""Runs aucmon and the yardstick as a user would, and times them."""

import os
import re
import select
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from benchmarks.speed.data import Database, Table

AUCMON = [sys.executable, "-m", "monitor"]
_PATIENCE = 1200


class Run(NamedTuple):
    seconds: float
    mebibytes: float
    output: str


class Line(NamedTuple):
    """One row of a printed table."""

    measure: str
    result: str
    target: str = ""
    met: bool | None = None


def print_table(lines: Iterable[Line]) -> None:
    print("| measure | result | target | met |\n|---|---|---|---|")
    for line in lines:
        met = "" if line.met is None else "yes" if line.met else "**no**"
        print(f"| {line.measure} | {line.result} | {line.target} | {met} |", flush=True)


def timed(command: list[str], **options: Any) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(command, stdout=output, stderr=errors, **options)
        # Looking more often would take a share of the cores from whichever side uses both.
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], 0.02)[0]:
            peak = max(peak, peak_mebibytes(process.pid))
        seconds = time.perf_counter() - started
        os.close(ended)
        process.wait()
        for stream in (output, errors):
            stream.seek(0)
        if process.returncode:
            raise RuntimeError(f"{command[:4]} failed: {errors.read()[-1000:]}")
        return Run(seconds, peak, output.read())


def peak_mebibytes(pid: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def median_run(run: Callable[[], Run], repeats: int) -> Run:
    return in_turns([run], repeats)[0]


def in_turns(runs: Sequence[Callable[[], Run]], repeats: int) -> list[Run]:
    """The median of each. Taking turns gives them the same share of a machine's slow spells."""
    rounds = [[run() for run in runs] for _ in range(repeats)]
    return [sorted(done, key=lambda one: one.seconds)[repeats // 2] for done in zip(*rounds, strict=True)]


class Setup:
    """A config file with a state of its own."""

    def __init__(self, folder: Path, models: dict[str, Any], **top: Any) -> None:
        folder.mkdir()
        self.path, self.config = folder / "aucmon.yaml", {"models": models, **top}
        self.save()

    def save(self) -> None:
        self.path.write_text(yaml.safe_dump(self.config))

    def command(self, *words: str) -> Run:
        return timed([*AUCMON, *words, "-c", str(self.path)])

    def once(self) -> Run:
        return self.command("run", "--once")

    def first_load(self) -> Run:
        self.forget()
        return self.once()

    def forget(self) -> None:
        for file in self.path.parent.glob("aucmon.db*"):
            file.unlink()

    @property
    def state_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.path.parent.glob("aucmon.db*"))

    @contextmanager
    def daemon(self, interval: str = "1s") -> Iterator["Daemon"]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.config |= {"listen": address, "interval": interval}
        self.save()
        with subprocess.Popen([*AUCMON, "run", "-c", str(self.path), "--log-level", "error"]) as process:
            try:
                yield Daemon(process.pid, address)
            finally:
                process.terminate()


class Daemon(NamedTuple):
    pid: int
    address: str

    def get(self, path: str = "/metrics") -> str:
        with urllib.request.urlopen(f"http://{self.address}{path}", timeout=60) as response:
            return str(response.read().decode())

    def until(self, holds: Callable[[str], object], pause: float = 0.25) -> str:
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            with suppress(OSError):
                if holds(text := self.get()):
                    return text
            time.sleep(pause)
        raise TimeoutError("the daemon did not get there")

    def reload(self) -> None:
        os.kill(self.pid, signal.SIGHUP)

    def until_loaded(self, models: int = 1) -> str:
        return self.until(lambda text: sum(values(text, "source_up")) == models)

    @property
    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def poll_seconds(self, change: Callable[[], None], rounds: int = 5) -> float:
        """The median time of the polls that take in a change, which is made just after the poll before."""
        seconds = []
        for _ in range(rounds):
            self.next_poll()
            change()
            seconds += values(self.next_poll(), "poll_duration_seconds")
        return statistics.median(seconds)

    def next_poll(self) -> str:
        """The metrics of the first poll that begins after this call."""
        now = time.time()
        return self.until(lambda text: values(text, "last_success_timestamp_seconds")[0] > now)


def values(text: str, name: str) -> list[float]:
    return [float(value) for value in re.findall(rf"\naucmon_{name}\{{.*\}} (\S+)", text)]


class Bench:
    def __init__(self, folder: Path, rows: int, repeats: int) -> None:
        self.rows = rows
        self.repeats = repeats
        self.folder = folder
        self.databases: dict[str, Database] = {}
        self._random = np.random.default_rng(0)
        self._setups = count()

    def table(self, kind: str = "postgres", rows: int | None = None, **options: Any) -> Table:
        if kind not in self.databases:
            self.databases[kind] = Database(kind, self.folder)
        return Table(self.databases[kind], rows or self.rows, **options)

    def setup(self, table: Table, **settings: Any) -> Setup:
        return self.setup_of({"m": model(table, **settings)})

    def setup_of(self, models: dict[str, Any]) -> Setup:
        return Setup(self.folder / f"setup-{os.getpid()}-{next(self._setups)}", models)

    def scattered(self, table: Table, count: int) -> list[int]:
        return list(self._random.choice(table.rows, count, replace=False) + 1)

    def thousand_changes(self, table: Table) -> Callable[[], None]:
        def change() -> None:
            table.add(500)
            table.correct(self.scattered(table, 500))

        return change


def script(table: Table) -> Callable[[], Run]:
    """The yardstick. It prints its seconds without imports."""
    columns = "label, score" + ", amount" * table.texts
    return partial(timed, [sys.executable, "-m", "benchmarks.speed.script", table.database.url, table.name, columns])


def model(table: Table, source: dict[str, Any] | None = None, **settings: Any) -> dict[str, Any]:
    slices = {"segments": ["country", "channel"], "columns": {"version": "release"}} if table.sliced else {}
    weights = {"columns": {"weight": "amount"}} if table.texts else {}
    return {"source": {"url": table.database.url, "table": table.name, **(source or {})}} | slices | weights | settings

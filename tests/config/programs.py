"""Running other programs, and waiting for them."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CONFIG = ROOT / "config"


def program(*names):
    """The first of these that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not installed")


def run(*command, **options):
    """What a command that must succeed printed to stdout."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def running(*command, log, **options):
    """Runs a server. Its log is printed at the end, which pytest shows after a failure."""
    with log.open("a") as output, subprocess.Popen(command, stdout=output, stderr=output, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
            print(f"--- {log.name}\n{log.read_text()[-3000:]}")


def eventually(probe, what, seconds=90):
    """The probe's first true result. A server that is not listening yet is tried again."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if result := probe():
                return result
        except OSError as error:
            result = error
        time.sleep(0.1)
    pytest.fail(f"waited {seconds} s for {what}; last result: {result!r}")

"""`python -m tests.aggregate.trino_cluster PREFIX [pytest arguments]`: runs the Trino cases on a real cluster.

PREFIX is an environment that has conda-forge's trino-server. The coordinator does no work itself, so every split
runs on the worker and its results cross the network.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import trino

from tests.aggregate.warehouses import TRINO_VARIABLE
from tests.config.programs import eventually, free_address, running

_STARTING_SECONDS = 300


def node(prefix, folder, address, coordinator):
    home = prefix / "opt/trino-server"
    settings = {
        "coordinator": str(address == coordinator).lower(),
        "node-scheduler.include-coordinator": "false" if address == coordinator else None,
        "http-server.http.port": address.partition(":")[2],
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://{coordinator}",
        "node.environment": "test",
        "node.id": folder.name,
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
    }
    (folder / "etc/catalog").mkdir(parents=True)
    (folder / "etc/catalog/memory.properties").write_text("connector.name=memory\nmemory.max-data-per-node=1GB\n")
    (folder / "config.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items() if value))
    # Loading every plugin would take minutes.
    (folder / "plugin").mkdir()
    (folder / "plugin/memory").symlink_to(home / "plugin/memory")
    java = [
        prefix / "bin/java",
        "-Xmx3G",
        "-XX:+UseG1GC",
        "-XX:TieredStopAtLevel=1",
        "-Djdk.attach.allowAttachSelf=true",
    ]
    main = ["-cp", f"{home}/lib/*", "-Dconfig=config.properties", "io.trino.server.TrinoServer"]
    return running(*java, *main, cwd=folder, log=folder / f"{folder.name}.log")


def has_both_nodes(coordinator, processes):
    if any(process.poll() is not None for process in processes):
        sys.exit("a Trino node exited")
    with (
        suppress(trino.exceptions.Error),
        closing(trino.dbapi.connect(f"http://{coordinator}", user="test")) as connection,
    ):
        nodes = (
            connection.cursor().execute("SELECT node_id FROM system.runtime.nodes WHERE state = 'active'").fetchall()
        )
        return len(nodes) == len(processes)
    return False


def main(prefix, *arguments):
    with ExitStack() as stack:
        folder, coordinator = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_address()
        processes = [
            stack.enter_context(node(Path(prefix).resolve(), folder / name, address, coordinator))
            for name, address in (("coordinator", coordinator), ("worker", free_address()))
        ]
        eventually(lambda: has_both_nodes(coordinator, processes), "Trino to start", _STARTING_SECONDS)
        environment = os.environ | {TRINO_VARIABLE: f"trino://test@{coordinator}/memory"}
        command = [sys.executable, "-m", "pytest", str(Path(__file__).parent), "-k", "trino", *arguments]
        status = subprocess.run(command, env=environment).returncode
    print("The Trino cases", "FAILED" if status else "passed")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

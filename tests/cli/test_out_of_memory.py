import subprocess
import sys

import pytest

from monitor.errors import OUT_OF_MEMORY

GREEDY = """
import numpy
from monitor.cli.main import main
from monitor.evaluate.evaluator import Evaluator
from monitor.export.exposition import Exposition
{} = lambda *_: numpy.zeros(1 << 58)
main()
"""


@pytest.mark.parametrize("step", ["Evaluator.evaluate", "Exposition.text"])
def test_running_out_of_memory_ends_in_words(site, step):
    site.configure()
    site.add([1, 0], [0.9, 0.1])
    command = [sys.executable, "-c", GREEDY.format(step), "run", "--once", "-c", site.path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert OUT_OF_MEMORY in done.stderr
    assert "Traceback" not in done.stderr

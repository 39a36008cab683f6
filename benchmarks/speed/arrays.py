"""Runs in a tool's own environment. Prints its least CPU seconds, of five tries, for 10M scores in memory."""

import sys
import time
import timeit
from importlib import import_module

import numpy as np

random = np.random.default_rng(0)
labels = (random.random(10_000_000) < 0.05).astype(np.uint8)
scores = 1 / (1 + np.exp(-random.normal(1.5 * labels - 3)))
tool = getattr(import_module(sys.argv[1]), sys.argv[2])
print(min(timeit.repeat(lambda: tool(labels, scores), timer=time.process_time, number=1)))

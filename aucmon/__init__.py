"""A classifier's figures from arrays, frames and files. These names are all that is promised to Python programs."""

from aucmon._arrays import compare, evaluate
from aucmon._frames import explain, report
from aucmon._results import Comparison, Evaluation, Report

__all__ = ["Comparison", "Evaluation", "Report", "compare", "evaluate", "explain", "report"]

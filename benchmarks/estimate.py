"""The error of `estimated_roc_auc` on real rows.

    python -m benchmarks.estimate BASELINE.csv LATER.csv

Each file has the columns id, label and score. The first is the baseline; the second is cut into chunks in order of id.
"""

from pathlib import Path

import click
import numpy as np

from monitor.arrays import Floats, Indices
from monitor.stats.drift import ScoreBaseline
from monitor.stats.histogram import Histogram
from monitor.stats.learning import Learner
from monitor.stats.summary import summarize
from monitor.stats.tally import NEGATIVE, POSITIVE, UNLABELED, Scores, Tally, row_sums

_CSV = click.Path(exists=True, dir_okay=False, path_type=Path)
_NO_THRESHOLDS = np.empty(0)


@click.command(help=__doc__)
@click.argument("baseline", type=_CSV)
@click.argument("later", type=_CSV)
@click.option("--chunk", default=5000, show_default=True, help="Rows in each chunk.")
def main(baseline: Path, later: Path, chunk: int) -> None:
    normal = _tally(*_read(baseline)[1:])
    calibration, usual = ScoreBaseline(Histogram(normal)), summarize(normal).auc[0]
    ids, scores, kinds = _read(later)
    click.echo(f"The baseline's AUC is {usual:.3f}.\n\n| ids | AUC | estimate | error |\n|---|---|---|---|")
    errors, changes = [], []
    for start in range(0, len(ids) - chunk + 1, chunk):
        part = slice(start, start + chunk)
        auc = summarize(_tally(scores[part], kinds[part])).auc[0]
        estimate = calibration.compare(Histogram(_tally(scores[part], np.full(chunk, UNLABELED)))).estimated_auc[0]
        errors.append(abs(estimate - auc))
        changes.append(abs(usual - auc))
        click.echo(f"| {ids[start]:,} to {ids[part][-1]:,} | {auc:.3f} | {estimate:.3f} | {estimate - auc:+.3f} |")
    for name, sizes in (("the estimate", errors), ("assuming the baseline's AUC", changes)):
        click.echo(f"\nAbsolute error of {name}: mean {np.mean(sizes):.4f}, largest {max(sizes):.4f}.")


def _read(path: Path) -> tuple[Indices, Floats, Indices]:
    rows = np.sort(np.genfromtxt(path, delimiter=",", names=True), order="id")
    return rows["id"].astype(np.intp), rows["score"], np.where(rows["label"] == 1, POSITIVE, NEGATIVE)


def _tally(scores: Floats, kinds: Indices) -> Tally:
    learner = Learner()
    learner.add(scores, np.ones(len(scores)), kinds)
    tally = Tally(learner.grids(_NO_THRESHOLDS).fine, _NO_THRESHOLDS, exact=False)
    tally.add(Scores(scores, lambda: row_sums(scores, scores, kinds == POSITIVE)), slice(None), kinds)
    return tally


if __name__ == "__main__":
    main()

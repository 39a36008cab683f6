"""`python -m benchmarks.explain` prints the table on explanations in docs/benchmarks.md."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd

from monitor.evaluate.snapshot import Health, Snapshot
from monitor.inspection.explain.models import Choice, explain_model
from monitor.inspection.mapping.choice import ColumnOptions
from monitor.inspection.without_config import model_of
from monitor.runner.loading import load_once
from monitor.settings.values import Window
from monitor.sync.base import Traffic
from monitor.times import ALWAYS, DAY, HOUR, to_datetime, to_instant

START = 20_000 * DAY
NOW = START + 9 * DAY
ROWS = 9 * 24 * 600


class Scenario(NamedTuple):
    cause: str | None
    columns: set[str]
    """Of the slice that should be named."""
    scrambled: Callable[[pd.DataFrame], Any] = lambda _: False
    """About a twelfth of the rows takes 0.03 from the AUC."""


SCENARIOS = {
    "one value": Scenario("model", {"text_9"}, lambda rows: rows.text_9 == "v3"),
    "a range": Scenario("model", {"number_0"}, lambda rows: rows.number_0 >= 76),
    "a pair": Scenario("model", {"text_0", "text_1"}, lambda rows: (rows.text_0 == "v1") & (rows.text_1 == "v2")),
    "everywhere": Scenario("model", set(), lambda rows: rows.index % 12 == 0),
    "no change": Scenario(None, set()),
    "harder traffic": Scenario("population", set()),
    "a new cut-off": Scenario("labels", set()),
}


def stream(name: str, random: np.random.Generator, began: int, count: int = ROWS) -> pd.DataFrame:
    """A calibrated model with 20 other columns, three of which go with its score, as its features would."""
    times = np.sort(random.integers(START, NOW, count))
    risk = random.normal(size=count)
    scores = 1 / (1 + np.exp(2.5 - risk * np.where((times >= began) & (name == "harder traffic"), 1.5, 1.8)))
    rows = pd.DataFrame({"label": 1.0 * (random.random(count) < scores), "score": scores})
    for index in range(10):
        values = [f"v{value}" for value in range(3 + index)]
        rows[f"text_{index}"] = pd.Categorical.from_codes(random.integers(len(values), size=count), values)
        rows[f"number_{index}"] = random.lognormal(3 + 0.7 * risk * (index >= 7)).round(2)
    changed = (times >= began) & SCENARIOS[name].scrambled(rows)
    rows.loc[changed, "score"] = random.permutation(scores[changed])
    if name == "a new cut-off":
        rows.loc[(times >= began) & (scores > np.quantile(scores, 0.95)), "label"] = np.nan
    return rows.assign(predicted_at=times)


def trial(name: str, random: np.random.Generator) -> list[float]:
    """The change, and whether the slices, the cause and the onset are right."""
    scenario, began = SCENARIOS[name], NOW - int(random.integers(26 * HOUR, 70 * HOUR))
    dates, rows = {"from": to_datetime(START), "to": to_datetime(START + 6 * DAY)}, stream(name, random, began)
    with model_of(rows, ColumnOptions(score="score", label="label", time="predicted_at")) as given:
        model = given.model_copy(
            update={"windows": (Window("1d", DAY),), "baseline": given.baseline.model_validate(dates)}
        )
        with load_once("m", model, NOW, Traffic(), [ALWAYS]) as loaded:
            snapshot = Snapshot("m", model, Health(0), loaded.member("m").evaluator.evaluate(NOW))
            found = explain_model(loaded, snapshot, Choice())
    named = set(found["slices"][0]["where"] if found["slices"] else ())
    onset = (
        [to_instant(pd.Timestamp(found["began"][key])) for key in ("earliest", "latest")] if found["began"] else None
    )
    is_dated = bool(onset and onset[0] <= began <= onset[1]) if scenario.cause else not onset
    return [
        found["auc"] - found["baseline_auc"],
        named == scenario.columns,
        found["cause"] == scenario.cause,
        is_dated,
        bool(onset),
    ]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--seed", default=47, show_default=True)
@click.option("--streams", default=40, show_default=True, help="For each row of the table.")
def main(names: tuple[str, ...], seed: int, streams: int) -> None:
    click.echo(f"| change | in AUC | slice right | cause right | onset right | onset given |\n{'|---' * 6}|")
    for name in names or SCENARIOS:
        random = np.random.default_rng([seed, list(SCENARIOS).index(name)])
        change, *right = np.sum([trial(name, random) for _ in range(streams)], axis=0)
        click.echo(f"| {name} | {change / streams:+.3f} | {' | '.join(f'{count:.0f}' for count in right)} |")
    click.echo(f"\nOf {streams} streams each. Seed {seed}, {time.process_time():.0f} s of processor time.")


if __name__ == "__main__":
    main()

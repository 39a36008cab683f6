"""The kinds of stream that are simulated."""

from dataclasses import dataclass

from monitor.times import DAY, HOUR, MINUTE

STEP = 10 * MINUTE


@dataclass(frozen=True)
class Scenario:
    name: str
    models: int
    watched: int = 91 * DAY
    """Luck with the baseline lasts a model's life, so many short lives tell more than a few long ones."""
    step: int = STEP
    rows_an_hour: float = 5000
    positive_ratio: float = 0.05
    auc: float = 0.85
    burst: int = 1
    """Positives come this many at a time, with one score."""
    swings: bool = False
    """Volume, base rate and AUC follow the hour and the weekday."""
    office_hours: bool = False
    flagged_first: bool = False
    lost_labels: float = 0
    """The share of labels that never come, from when the watch begins."""
    segments: int = 1
    drop: float = 0
    """Of the AUC, from when the watch begins."""
    drop_lasts: int | None = None
    data_lasts: int | None = None


INDEPENDENT = Scenario("independent rows", 160)
HAZARDS = (
    Scenario("positives in bursts of 3", 20, burst=3),
    Scenario("swings by hour and weekday", 20, swings=True),
    Scenario("bursts and swings", 20, burst=3, swings=True),
    Scenario("flagged rows labeled first", 12, step=HOUR, flagged_first=True),
    Scenario("12 rows an hour", 16, rows_an_hour=12),
    Scenario("20,000 an hour, 0.2% positives", 16, rows_an_hour=20_000, positive_ratio=0.002),
    Scenario("quiet nights and weekends", 16, office_hours=True),
    Scenario("half of the labels stop coming", 8, step=HOUR, lost_labels=0.5),
    Scenario("20 segments", 8, segments=20),
)
LARGE_DROP = Scenario("0.10", 100, watched=3 * DAY, drop=0.10)
SMALL_DROP = Scenario("0.03", 200, watched=3 * DAY, drop=0.03)
HARDER_DROPS = (
    Scenario("0.03, bursts and swings", 30, watched=14 * DAY, drop=0.03, burst=3, swings=True),
    Scenario("0.03, flagged rows labeled first", 20, watched=14 * DAY, step=HOUR, drop=0.03, flagged_first=True),
    Scenario("0.10, 12 rows an hour", 30, watched=28 * DAY, drop=0.10, rows_an_hour=12),
)
DATA_STOPS = Scenario("the data stops", 2, watched=2 * DAY, drop=0.03, data_lasts=12 * HOUR)
RECOVERY = Scenario("the model recovers", 9, watched=3 * DAY, drop=0.03, drop_lasts=12 * HOUR)

"""Finds the columns that say when a row was predicted, labeled and changed."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from monitor.arrays import Ints
from monitor.inspection.init import naming
from monitor.inspection.init.choice import Choice, UnsuitableError, best, listed
from monitor.inspection.sample import Values
from monitor.source.decoding.instants import UNREADABLE
from monitor.source.relation import TIME_KINDS

UTC = ZoneInfo("UTC")
_UNREADABLE_SHARE = 0.2
_ALL_WORDS = {word for each in (naming.PREDICTED_AT, naming.LABELED_AT, naming.UPDATED_AT) for word in each}
_TIME_WORDS = {"at", "on", "time", "timestamp", "ts", "date", "datetime", "day", "dt", "epoch"}


def instants(values: Values) -> Ints:
    return values.instants(UTC)


def holds_times(values: Values) -> bool:
    if values.column.kind in TIME_KINDS:
        return True
    own, times = set(naming.words(values.name)), instants(values)
    if not values.present.any():
        return bool(own & _TIME_WORDS)
    # Any number of ten digits could be epoch seconds, so a number needs a name that says so.
    if (values.numbers > 0).any() and not (own & _TIME_WORDS or own <= _ALL_WORDS):
        return False
    return bool((times > UNREADABLE).any() and (times == UNREADABLE).sum() <= _UNREADABLE_SHARE * values.present.sum())


def find_predicted_at(times: Sequence[Values], others: Sequence[Values]) -> Choice[Values]:
    ratings: dict[Values, float] = {
        values: naming.rating(values.name, naming.PREDICTED_AT) - 3 * (not values.present.all()) for values in times
    }
    if found := best(ratings, "when the prediction was made"):
        return found
    for values in others:
        if set(naming.words(values.name)) & _TIME_WORDS and values.pages:
            seen = values.pages[0].examples(values.present[: values.pages[0].size])
            raise UnsuitableError(
                f"has times in {listed([values.name])} that could be read in several ways ({listed(seen)}): "
                "store them as timestamps, ISO 8601 text or epoch seconds, or convert them in a view"
            )
    raise UnsuitableError("has no column of times: add one that says when each prediction was made")


def find_labeled_at(times: Sequence[Values], label: Values) -> Choice[Values] | None:
    """By its name, or by being filled in just the rows that have a label."""
    ratings: dict[Values, float] = {}
    for values in times:
        together = not label.present.all() and bool((values.present == label.present).all())
        shares_word = bool(set(naming.words(values.name)) & set(naming.words(label.name)))
        if rating := naming.rating(values.name, naming.LABELED_AT) + 2 * together + 2 * shares_word:
            ratings[values] = rating
    return best(ratings, "when the label was written")


def find_updated_at(times: Sequence[Values]) -> Choice[Values] | None:
    ratings: dict[Values, float] = {
        values: rating for values in times if (rating := naming.rating(values.name, naming.UPDATED_AT))
    }
    return best(ratings, "when the row was loaded or last changed")

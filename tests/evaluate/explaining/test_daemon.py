"""When and why, as the daemon exports them."""

import numpy as np
import pytest
from pytest import approx

from monitor.evaluate.evaluator import Evaluator
from monitor.evaluate.windows.chunks import RecordReader
from monitor.times import DAY, HOUR, SECOND, to_datetime
from tests.support.drifting import ages, calibrated, scramble
from tests.support.memory import InMemory
from tests.support.site import START


def watched(broken, days=14, volume=lambda age: 1):
    """`broken` is the share of rows whose scores mean nothing, by their age and country."""
    dates = {"from": to_datetime(START - days * DAY), "to": to_datetime(START - (days - 5) * DAY)}
    model = InMemory(windows=["1d"], segments=["country"], baseline=dates)
    random, age = np.random.default_rng(3), ages(days, 300)
    age = np.repeat(age, volume(age))
    (labels, scores), country = calibrated(random, len(age)), random.choice(["BR", "DE", "US"], len(age))
    scramble(random, scores, random.random(len(age)) < broken(age, country))
    model.add(labels, scores, age, segment=country)
    return model


def hours_ago(metrics):
    return (START - metrics("change_began_timestamp_seconds") * SECOND) / HOUR


def test_a_healthy_model_gets_no_explanation():
    metrics = watched(lambda age, country: 0).evaluate()
    assert metrics.every("auc_change") == metrics.every("message_info") == []


def test_the_parts_add_up_and_the_segment_is_named_and_drawn():
    model = watched(lambda age, country: (age < 40 * HOUR) & (country == "BR"))
    metrics = model.evaluate()
    change = metrics("roc_auc", window="1d") - metrics("roc_auc", window="baseline")
    assert sum(sample.value for sample in metrics.every("auc_change")) == approx(change)
    assert metrics("segment_auc_change", segment_value="BR") == approx(change, rel=0.2)
    assert hours_ago(metrics) == approx(40, abs=2)
    assert "country = BR" in metrics.every("message_info", line="3")[0].labels["text"]
    [(part, [tally])] = model.evaluator.evaluate(START).versions[0].segment_timelines.items()
    assert str(part) == "country = BR"
    assert tally.layers(slice(-1))[1][:, 1].sum() == metrics("segment_positives", window="1d", segment_value="BR")


def test_an_earlier_incident_that_ended_is_not_the_onset():
    model = watched(lambda age, country: 0.6 * (abs(age - 6 * DAY) < 2 * DAY) + 0.3 * (age < 30 * HOUR))
    assert hours_ago(model.evaluate()) == approx(30, abs=3)


@pytest.mark.parametrize(
    ("broken", "volume", "words"),
    [
        (lambda age, _: 0.6 * (1 - age / (7 * DAY)), lambda age: 1, "has slid gradually since"),
        (lambda age, _: 0.4 * (age < 2 * DAY), lambda age: 1 + (age < 2 * DAY), "coincides with a rise in volume."),
    ],
)
def test_it_says_how_it_began(broken, volume, words):
    assert words in watched(broken, volume=volume).evaluate().every("message_info", line="1")[0].labels["text"]


def test_a_sharp_step_inside_an_hour_is_no_slide():
    model = InMemory(
        windows=["1d"], baseline={"from": to_datetime(START - 6 * DAY), "to": to_datetime(START - 3 * DAY)}
    )
    labels, scores = calibrated(np.random.default_rng(3), len(age := ages(6, 300)))
    model.add(labels, np.where(age < 2 * DAY, 1 - scores, scores), age)
    assert "It fell on" in model.evaluate().every("message_info", line="1")[0].labels["text"]


def test_it_does_not_call_a_change_everywhere_when_it_knows_only_the_segments():
    metrics = watched(lambda age, country: 0.4 * (age < 2 * DAY)).evaluate()
    [where] = metrics.every("message_info", line="3")
    assert where.labels["text"] == "Where: no slice of country stands out. Other columns were not searched."


def test_the_onset_outlasts_a_restart_and_the_rows_around_it():
    model = watched(lambda age, country: 0.4 * (age < 4 * DAY))
    before, saved = hours_ago(model.evaluate()), model.evaluator.documents()
    model.records = model.records[abs(START - model.records["time"] - 5.5 * DAY) > 3.5 * DAY]
    random = np.random.default_rng(4)
    labels, scores = calibrated(random, len(age := ages(2, 300)))
    scramble(random, scores, random.random(len(age)) < 0.4)
    model.evaluator = Evaluator(model.model, RecordReader(model.model, model.layout), model, model.names, saved)
    model.now += 2 * DAY
    model.add(labels, scores, age, segment=np.full(len(age), "DE"))
    assert hours_ago(model.evaluate()) == before == approx(96, abs=3)

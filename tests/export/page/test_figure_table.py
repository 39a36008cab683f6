"""Each row of the table of figures has the same value in the metrics as in JSON."""

from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from monitor.evaluate.figure_spec import On
from monitor.evaluate.figures import FIGURES, RATES, figures_on
from monitor.export.exposition import Exposition
from monitor.export.metrics import Process
from monitor.export.page.documents import Choice, Documents


@pytest.mark.parametrize("kind", ["troubled", "multiclass", "scorecard"])
def test_the_metrics_and_json_agree_for_totals_segments_and_classes(made, kind):
    snapshot, documents = made(kind).snapshot, Documents()
    places = {}
    for version in documents.model(snapshot)["versions"]:
        for window in version["windows"]:
            where = version["name"], window["name"]
            places[*where, None] = window
            places |= {(*where, part["value"]): part for part in documents.detail(snapshot, Choice(*where))["parts"]}
    reported = {figure.name: figure for figure in figures_on(On.REPORTS)}
    compared = 0
    for family in text_string_to_metric_families(Exposition().text(Process("test"), [snapshot]).decode()):
        name = family.name.removeprefix("aucmon_")
        figure = reported.get(name, reported.get(name.removeprefix("segment_").removeprefix("class_")))
        for _, labels, value, *_ in family.samples if figure else ():
            part = None if name in reported else labels.get("segment_value", labels.get("class"))
            if place := places.get((labels["model_version"], labels["window"], part)):
                steps = [labels[label.name] for label in figure.by]
                assert reduce(getitem, filter(None, steps), place[figure.key]) == value
                compared += 1
    assert compared > 20


def test_a_figure_that_is_shown_is_sent_and_keys_are_distinct():
    assert len({figure.name for figure in FIGURES}) == len(FIGURES)
    for together in (figures_on(On.METRICS | On.REPORTS | On.PART_REPORTS), RATES):
        assert len({figure.key for figure in together}) == len(together)
    assert all(each in RATES for each in figures_on(On.SLIDER | On.ADVICE))
    assert all(On.REPORTS in each.on for each in figures_on(On.TILE | On.WINDOWS | On.COHORTS | On.TERMINAL))
    assert all(On.PART_REPORTS in each.on for each in figures_on(On.RANKING))
    assert all(On.METRICS in each.on for each in figures_on(On.PART_METRICS))


def test_the_manual_has_every_key_that_is_not_a_metrics_name():
    manual = (Path(__file__).parents[3] / "docs" / "page.md").read_text()
    own_keys = [figure.key for figure in FIGURES if figure.json or On.METRICS not in figure.on]
    assert [key for key in own_keys if f"`{key}`" not in manual] == []

"""The exported text, and the reference that describes it."""

import re
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from monitor.evaluate.figure_spec import On
from monitor.evaluate.figures import figures_on
from monitor.export import metrics
from monitor.times import DAY
from tests.support.streams import probabilities

REFERENCE = Path(__file__).parents[2] / "docs" / "metrics.md"


def catalogued():
    """Each metric's own labels and help text."""
    figures = {each.name: (tuple(label.name for label in each.by), each.help) for each in figures_on(On.METRICS)}
    return figures | {metric.name: (metric.labels, metric.help) for metric in metrics.METRICS}


def test_the_reference_has_every_metric_with_its_labels_and_help():
    rows = re.findall(r"^\| `(\w+)` \|(.*)\| (.+) \|$", REFERENCE.read_text(), re.MULTILINE)
    assert {name: (tuple(re.findall(r"`(\w+)`", labels)), text) for name, labels, text in rows} == catalogued()


def test_the_reference_names_the_figures_that_segments_and_classes_repeat():
    listed = re.search(r"Segments and classes repeat (.*?)\.\s", REFERENCE.read_text(), re.DOTALL)[1]
    repeated = {figure.name for figure in figures_on(On.PART_METRICS)}
    assert set(re.findall(r"`(\w+)`", listed)) == repeated | {metric.name for metric in metrics.ALERT_METRICS}


def test_a_model_with_a_baseline_exports_the_whole_catalogue_once(site):
    site.create(amount=sa.Double)
    site.configure(windows=["1d"], columns={"amount": "amount"}, costs={"fp": 1}, top_shares=[0.1])
    site.add_history(*probabilities(np.random.default_rng(0), 10_000, positive_ratio=0.3), since=10 * DAY, amount=5)
    samples = site.poll().samples
    absent = {"class_confusion", "version_auc_difference", "version_auc_difference_standard_error"}
    absent |= {"external_url_info", *(metric.name for metric in (*metrics.CHANGE_METRICS, *metrics.MESSAGE_METRICS))}
    assert {sample.name.removeprefix("aucmon_") for sample in samples} == set(catalogued()) - absent
    assert len({(sample.name, *sorted(sample.labels.items())) for sample in samples}) == len(samples)


def test_an_empty_source_exports_counts_and_no_figures(site):
    values = {sample.name: sample.value for sample in site.poll().samples if sample.labels.get("window") == "all"}
    counts = ("positives", "negatives", "unlabeled", "predictions", "confusion", "alert", "alert_ready")
    assert values == {f"aucmon_{name}": 0 for name in counts}


def test_values_from_the_database_and_the_config_stay_text(site):
    awkward = 'a"} 1\n# HELP x\\ 0.0\n☃'
    site.create(shop=sa.Unicode(40), release=sa.Unicode(40))
    site.configure(segments=["shop"], columns={"version": "release"}, thresholds=["5e-1"], windows=["60m"])
    site.add([1, 0] * 30, [0.9, 0.1] * 30, shop=awkward, release=awkward)
    assert (
        site.poll()("segment_recall", segment_value=awkward, model_version=awkward, threshold="5e-1", window="60m") == 1
    )

"""An explanation as JSON, for the page, reports and `aucmon explain`."""

from monitor.evaluate.explaining.explanation import Explanation
from monitor.evaluate.explaining.slices import Range, Slice
from monitor.evaluate.snapshot import VersionFigures
from monitor.export.page.figures import Timeline
from monitor.export.page.values import moment, number
from monitor.json_types import Json
from monitor.settings.spec import ModelSpec


def explanation_json(explanation: Explanation, model: ModelSpec) -> Json:
    onset = explanation.onset
    return {
        "window": explanation.window or None,
        "auc": number(explanation.auc),
        "baseline_auc": number(explanation.baseline_auc),
        "sentences": explanation.sentences(model.timezone),
        "began": onset
        and {
            **{key: moment(getattr(onset, key)) for key in ("at", "earliest", "latest")},
            "gradual": onset.is_gradual,
            "coincides_with": list(onset.coincides),
        },
        "causes": None if explanation.missing else {name: number(part) for name, part in explanation.causes.items()},
        "cause": explanation.cause,
        "slices": [_slice(one) for one in explanation.found.slices],
        "missing": explanation.missing or None,
    }


def changes_json(model: ModelSpec, version: VersionFigures) -> Json:
    """A version's explanations, the one that is most in trouble first, and the segments that they are about."""
    explanations = sorted(version.explanations.values(), key=lambda one: -one.trouble)
    return {
        "explanations": [explanation_json(one, model) for one in explanations],
        "segment_timelines": {str(part): Timeline(model, version, part).periods for part in version.segment_timelines},
    }


def _slice(one: Slice) -> Json:
    where = {
        column: {"from": value.start, "to": value.end} if isinstance(value, Range) else value
        for column, value in one.where.items()
    }
    return {"where": where, **{key: number(getattr(one, key)) for key in Slice._fields[1:]}}

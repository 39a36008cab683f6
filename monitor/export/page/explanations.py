"""An explanation as JSON, for the page, reports and `aucmon explain`."""

from monitor.aliases import Json
from monitor.evaluate.explaining.explanation import Explanation
from monitor.evaluate.explaining.slices import Range, Slice
from monitor.export.page.values import moment, number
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


def _slice(one: Slice) -> Json:
    where = {
        column: {"from": value.start, "to": value.end} if isinstance(value, Range) else value
        for column, value in one.where.items()
    }
    return {"where": where, **{key: number(getattr(one, key)) for key in Slice._fields[1:]}}

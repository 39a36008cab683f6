"""What a report says of one model."""

from collections.abc import Iterable

from monitor.evaluate.figure_spec import Basis
from monitor.evaluate.snapshot import Snapshot
from monitor.export.page.confusion import grown_confusion
from monitor.export.page.documents import Choice, Documents, every_choice, window_parts
from monitor.export.page.figures import baseline_auc, groups_json, parts_json, window_json
from monitor.export.page.scores import DRAWN_POINTS, scores_json
from monitor.export.page.status import worst_first
from monitor.export.page.thresholds import Thresholds
from monitor.export.page.values import moment
from monitor.json_types import Json
from monitor.runner.cohorts import WHOLE, Cohort
from monitor.settings.spec import ModelSpec
from monitor.times import SECOND


def model_report(snapshot: Snapshot, *, with_charts: bool) -> Json:
    """The page's document, with deciles and advice for each window. The caller fills in how it went, and cohorts."""
    documents, model, findings = Documents(), snapshot.model, snapshot.findings
    report: Json = documents.model(snapshot) | {"cohorts": None, "notes": [], "failed": False}
    report["headline"] = documents.headline(snapshot)
    if findings:
        for version, written in zip(findings.versions, report["versions"], strict=True):
            for window, figures in zip(version.windows, written["windows"], strict=True):
                basis = Basis.of(model, window, probabilities=version.probabilities)
                figures["scores"] = _scores(basis, findings.direction)
                figures["parts"] = window_parts(findings, version, basis)
                figures["grown_confusion"] = grown_confusion(basis, version.own_baseline)
    if with_charts:
        report["details"] = [documents.detail(snapshot, choice, DRAWN_POINTS) for choice in every_choice(snapshot)]
        first = documents.detail(snapshot, Choice(), DRAWN_POINTS)
        report["shown_first"] = first and {key: first[key] for key in ("version", "window", "class")}
    return report


def in_order(report: Json) -> Json:
    """For reading: the worst model first, where the period that was asked for speaks for each."""
    models = []
    for model in report["models"]:
        wholes = (cohort for cohort in model["cohorts"] or () if cohort["name"] == WHOLE)
        whole = max(wholes, key=lambda cohort: cohort["predictions"], default=None)
        of_period = whole and {"version": whole["version"], "window": whole, "baseline_auc": whole["baseline_auc"]}
        models.append(model if model["cohorts"] is None else model | {"headline": of_period})
    return report | {"models": worst_first(models)}


def cohorts_json(
    model: ModelSpec, cohorts: Iterable[Cohort], direction: int, *, with_charts: bool = False
) -> list[Json]:
    return [_cohort(model, cohort, direction, with_charts=with_charts) for cohort in cohorts]


def _cohort(model: ModelSpec, cohort: Cohort, direction: int, *, with_charts: bool) -> Json:
    figures, zone = cohort.figures, model.timezone
    basis = Basis.of(model, figures, probabilities=not figures.label_free.total.improbable[0])
    # Like every other cohort's, the total's end is excluded, so it must not be cut back to the second of its last row.
    end = figures.span.end + -figures.span.end % SECOND * (figures.name == WHOLE)
    written: Json = {
        "version": cohort.version,
        **window_json(basis),
        "from": moment(figures.span.start, zone),
        "to": moment(end, zone),
        "immature": round(figures.label_free.summary.predictions[0] - figures.labeled.summary.predictions[0]),
        "complete": cohort.complete,
        "psi_reference": cohort.psi_reference,
        "baseline_auc": baseline_auc(model, cohort.usual_aucs),
        "scores": _scores(basis, direction),
        "parts": parts_json(basis, cohort.usual_aucs, cohort.parts),
        "grown_confusion": grown_confusion(basis, cohort.own_baseline),
    }
    if with_charts and figures.name == WHOLE:
        written["probabilities"] = basis.probabilities
        written["details"] = [
            {"class": name, **scores_json(basis, cohort.own_baseline, score, direction, DRAWN_POINTS)}
            for score, name in enumerate(model.score_columns)
        ]
    return written


def _scores(basis: Basis, direction: int) -> list[Json]:
    """One entry for a binary model, and one for each class of a multiclass one."""
    model, figures = basis.model, basis.window.labeled
    configured = model.thresholds or ()
    return [
        {
            "class": name,
            **groups_json(basis.over([figures.by_class[score].part(slice(1))]))[0],
            "deciles": (thresholds := Thresholds(basis, figures, score, direction)).deciles(),
            "advice": thresholds.advice(configured),
        }
        for score, name in enumerate(model.score_columns)
    ]

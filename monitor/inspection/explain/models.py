"""Explains one window or span of a configured model, with the daemon's code for when and why."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from monitor.errors import AucmonError, ConfigError, SourceError
from monitor.evaluate.alerts.subject import Subject
from monitor.evaluate.explaining.explainer import Explainer
from monitor.evaluate.explaining.explanation import BAR_FOR_ONE_LOOK, Explanation
from monitor.evaluate.snapshot import Snapshot
from monitor.export.page.explanations import explanation_json
from monitor.inspection.explain.explaining import with_every_column
from monitor.json_types import Json
from monitor.runner.cohorts import History
from monitor.runner.loading import LoadedModel
from monitor.runner.parts import parts_of
from monitor.settings.section import suggestion
from monitor.source.failures import SchemaError
from monitor.times import Span


class Choice(NamedTuple):
    version: str | None = None
    window: str | None = None
    span: Span | None = None
    by: Sequence[str] = ()


def trouble(snapshot: Snapshot) -> tuple[bool, float]:
    leading = snapshot.findings and snapshot.findings.leading
    return (True, leading[1].trouble) if leading else (False, 0)


def explain_model(loaded: LoadedModel, snapshot: Snapshot, choice: Choice) -> Json:
    model, state = loaded.model, loaded.state
    if snapshot.findings is None:
        raise AucmonError(f"{snapshot.name}: the poll failed, and the log says why")
    if model.is_fleet and snapshot.name != state.name:
        model = model.member(snapshot.name.removeprefix(f"{state.name}/"))
    evaluator = loaded.member(snapshot.name).evaluator
    now, notes = snapshot.findings.at, list[str]()
    if (blindness := snapshot.findings.blindness) and not choice.span:
        notes.append(f"The AUC cannot be judged now: {blindness}.")
    with ExitStack() as stack:
        if span := choice.span:
            # As much again before it, where the change may have begun.
            history = History(loaded.sync, Span(span.start - span.length, span.end))
            stack.enter_context(history.filled_from_source(now))
            notes += [history.problem] * bool(history.problem)
            records = parts_of(state, history).of(snapshot.name)
            subjects = _chosen(evaluator.subjects(now, records), choice.version, span)
            explainers = [Explainer.of_span(subject, span) for subject in subjects]
        else:
            windows = [one for one in model.windows if choice.window in (None, one.name)]
            if not windows:
                raise ConfigError(f"--window: {snapshot.name} has {', '.join(one.name for one in model.windows)}")
            subjects = _chosen(evaluator.subjects(now), choice.version, None)
            explainers = [Explainer.of_window(subject, window) for subject in subjects for window in windows]
        if not explainers:
            nothing = explanation_json(Explanation("", missing="there are no predictions"), model)
            return {"name": snapshot.name, "version": choice.version or "", **nothing, "notes": notes}
        each = [(explainer.why_and_where(BAR_FOR_ONE_LOOK), explainer) for explainer in explainers]
        explanation, explainer = max(each, key=lambda one: (not one[0].missing, one[0].is_real, one[0].trouble))
        try:
            explanation, more = with_every_column(explanation, explainer, model, choice.by, loaded.sync.traffic)
        except SourceError as error:
            if choice.by:
                raise (ConfigError(str(error)) if isinstance(error, SchemaError) else error) from None
            more = [f"Only the segments were searched: {error}"]
        explanation = replace(explanation, onset=evaluator.explanations.onset(explainer, explanation, afresh=True))
    written = explanation_json(explanation, model)
    return {"name": snapshot.name, "version": explainer.subject.version.name, **written, "notes": notes + more}


def _chosen(subjects: Sequence[Subject], version: str | None, span: Span | None) -> list[Subject]:
    """That version, or else those that have rows in the span, or else those that are served."""
    if version is None:
        return [
            one
            for one in subjects
            if (one.version.rows.within(span).length if span else one.version in one.versions.served)
        ]
    if version not in (names := [one.version.name for one in subjects]):
        remedy = suggestion(version, names) if any(names) else "it has no versions"
        raise ConfigError(f"--version: the model has no version {version!r}: {remedy}")
    return [one for one in subjects if one.version.name == version]

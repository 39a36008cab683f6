"""What the rows that were read are like: their classes, their labels' delay, and which way the scores point."""

from collections import Counter
from collections.abc import Iterator
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from monitor.evaluate.snapshot import Findings, VersionFigures
from monitor.inspection.check.notes import Note, fact, failure, hazard, warning
from monitor.inspection.check.sensitivity import fullest
from monitor.inspection.delays import measure_delay
from monitor.inspection.mapping.waiting import ENOUGH_ROWS, possible_defaults
from monitor.records.fields import DECISION
from monitor.records.labels import REASONS, UNLABELED, LabelClasses, explain_reason
from monitor.records.layout import Flaw, Records, text_code
from monitor.records.operations import join, pick
from monitor.settings.schema import Model
from monitor.settings.spec import IGNORED, NEGATIVE, POSITIVE
from monitor.sync.model_state import ModelState, StoredRecords
from monitor.times import ALWAYS, MINUTE, NO_TIME, spell_duration, spell_instant

_NOISE = 2
"""In standard errors."""


def describe_rows(model: Model, state: ModelState[StoredRecords], now: int) -> Iterator[Note]:
    label_classes, layout = LabelClasses(model, state.stored.layout), state.stored.layout
    parts, waiting = [layout.zeros()], 0
    for records in state.ledger.scan(ALWAYS):
        parts.append(pick(records, label_classes.usable(records)))
        waiting += int((records["flaw"] == Flaw.LABEL_ONLY).sum())
    if not len(usable := join(parts)):
        return
    times, classes = usable["time"], label_classes.classes(usable)
    first, last = spell_instant(int(times.min())), spell_instant(int(times.max()))
    yield fact(
        "rows", f"{len(usable):,} to count" + (f", from {first} to {last}" if model.columns.predicted_at else "")
    )
    yield fact(
        "classes", _spell_classes(model, Counter(dict(zip(*np.unique(classes, return_counts=True), strict=True))))
    )
    if (classes != UNLABELED).any():
        yield from _describe_labels(model, usable, classes, now)
    elif waiting:
        yield warning(
            f"none of the {waiting:,} labels belongs to a prediction that was read: "
            "check that label_source.columns.id holds the values of columns.id"
        )
    else:
        yield warning("no row has a label yet, so only the figures that need none are there")
    if not model.multiclass and model.unlabeled == "ignore" and POSITIVE in classes and NEGATIVE not in classes:
        yield warning("no label is negative: if only positives get one, set unlabeled: negative and a maturity")
    if model.columns.amount and not usable["amount"].any():
        yield hazard("no row has an amount above 0: check that columns.amount holds plain numbers")
    if model.columns.decision:
        yield from _describe_decisions(model, usable, state.names.of(DECISION.name))


def _describe_decisions(model: Model, usable: Records, names: dict[int, str]) -> Iterator[Note]:
    flagged = np.isin(usable["decision"], [text_code(text) for text in model.flagged_decisions]).sum()
    seen = ", ".join(sorted(filter(None, names.values()))[:10]) or "only NULL"
    yield fact("decisions", f"{flagged:,} flagged; the values are {seen}")
    if not flagged:
        yield hazard("no row's decision counts as flagged: list those that do under decisions.flagged")
    for text in (*model.decisions.flagged, *model.decisions.blocked) if flagged else ():
        if text not in names.values():
            yield warning(f"no row has the decision {text}: check its spelling under decisions")


def describe_rejections(findings: Findings, examples: dict[str, list[str]]) -> Note:
    if not (total := sum(findings.rejected.values())):
        return fact("rejected", "none")
    count = f"{total:,} of {total + findings.rows:,} rows are rejected"
    note = failure(f"{count}, so alerts would not be ready:") if findings.mostly_rejected else warning(f"{count}:")
    reasons = sorted(filter(findings.rejected.get, REASONS), key=lambda reason: -findings.rejected[reason])
    return note._replace(details=[explain_reason(reason, findings.rejected[reason], examples) for reason in reasons])


def wrong_way_round(model: Model, version: VersionFigures) -> Iterator[Note]:
    for name, figures in zip(model.score_columns, fullest(version).labeled.by_class, strict=True):
        if not (auc := float(figures.auc[0])) < 0.5:
            continue
        subject = f"the AUC of class {name}" if name else "the AUC"
        if not 0.5 - auc > _NOISE * sqrt(figures.auc_variance[0]):
            cause = "that is within chance, so check that columns.score and the label are the right columns"
        elif model.multiclass:
            cause = "check that columns.score gives each class its own column"
        elif model.higher_score_means == "negative":
            cause = f"high scores go with positives here, so without higher_score_means: negative it is {1 - auc:.3f}"
        else:
            cause = (
                "high scores go with negatives. If they are meant to, as on a credit scorecard or as the other "
                f"class's probability, set higher_score_means: negative for {1 - auc:.3f}; else swap the classes"
            )
        yield warning(f"{subject} is {auc:.3f}, below 0.5: {cause}")


def _spell_classes(model: Model, rows: Counter[int]) -> str:
    names = dict(enumerate(model.score_columns)) if model.multiclass else {POSITIVE: "positive", NEGATIVE: "negative"}
    without = "unlabeled, and negative once mature" if model.unlabeled == "negative" else "unlabeled"
    names |= {kind: name for kind, name in ((IGNORED, "ignored"), (UNLABELED, without)) if rows[kind]}
    return ", ".join(f"{rows[kind]:,} {name}" for kind, name in names.items())


def _describe_labels(model: Model, usable: Records, classes: NDArray[np.int8], now: int) -> Iterator[Note]:
    times, labeled, negative = usable["time"], classes != UNLABELED, (classes == NEGATIVE) & (not model.multiclass)
    if (delay := measure_delay(times[labeled], usable["labeled_at"][labeled])) is None:
        audit = spell_duration(model.source.audit_interval)
        yield fact("label delay", f"unknown, as labels have no times; the audit finds late ones, every {audit}")
        return
    yield fact("label delay", str(delay))
    timeless = (usable["labeled_at"] == NO_TIME) & (labeled | (model.label_source is None))
    defaults = possible_defaults(times, negative, timeless)
    counted = int((defaults & (times <= now - model.maturity)).sum())
    if counted >= ENOUGH_ROWS and model.unlabeled == "ignore" and (negative & ~timeless).any():
        yield hazard(
            f"{counted:,} negatives have no label time, though the positives beside them have. If that label is only "
            "the column's default, they lower the AUC and can page falsely: make it NULL in a query, as `aucmon init` "
            "does. If they are real negatives, set unlabeled: negative and a maturity"
        )
    elif delay.in_bulk:
        return
    elif (model.unlabeled == "negative" or defaults.any()) and delay.most > max(MINUTE, model.maturity):
        yield (warning if model.unlabeled == "negative" else hazard)(
            f"over 10% of the labels come after the maturity of {spell_duration(model.maturity)}, and count as "
            f"negative until then: raise maturity to about {spell_duration(delay.nearly_all)}"
        )
    elif labeled.all() and not (model.label_source or model.columns.labeled_at):
        return  # no row waits for its label, so updated_at tells of other changes
    elif delay.median > max(MINUTE, model.maturity + min(window.length or delay.median for window in model.windows)):
        yield warning(f"most labels come too late for the shortest window: set maturity: {spell_duration(delay.most)}")

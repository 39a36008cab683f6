"""Gives each of a table's columns its part."""

from collections.abc import Callable, Sequence

from monitor.inspection.mapping import confidence, evidence, identity, labels, naming, timing
from monitor.inspection.mapping.choice import ColumnOptions, DoubtError, UnsuitableError, listed, the_one
from monitor.inspection.mapping.classes import find_classes
from monitor.inspection.mapping.joins import Join, find_join
from monitor.inspection.mapping.logits import with_softmax
from monitor.inspection.mapping.members import find_groups, suspect_fleet
from monitor.inspection.mapping.reading import Reading
from monitor.inspection.mapping.scores import SOFTMAX, Output, are_logits, find_output, output_with
from monitor.inspection.mapping.tables import Table
from monitor.inspection.sample import Values
from monitor.source.decoding.instants import UNREADABLE
from monitor.source.relation import Relation

Others = Callable[[], Sequence[Relation]] | None
"""The tables that could hold the labels. Files have none, and need neither an id nor a time."""

_MAKE_LABEL = "make a label in a view that is 1 if it came within the time that the model predicts for, and else 0"


def assign(table: Table, options: ColumnOptions, others: Others) -> Reading:
    """For a table with a row for each prediction, or for each change of one."""
    output = None
    if options.score == SOFTMAX and not table.find(SOFTMAX):
        table, output = with_softmax(table)
    segments = [table.named(name, "segment") for name in options.segment]
    ids = [table.named(name, "id") for name in options.id]
    version, for_each = find_groups(table, table.besides(*segments))
    if options.for_each:
        for_each = None if options.for_each.casefold() == "none" else table.named(options.for_each, "for-each")
    groups = [*filter(None, [for_each, version])]
    label = table.find(options.label or "")
    free = table.besides(*groups)

    score = table.named(options.score, "score") if options.score and not output else None
    output = output or (output_with(score, free) if score else find_output(table.name, free))
    if not options.score and confidence.seems_ranked(output):
        cause = (
            f"{listed(output.columns)} fall in size in every row, like scores by rank and not by class. If they are, "
            "give each class a column in a view, and if not, confirm them"
        )
        raise DoubtError(cause, "score", [output.name])
    if are_logits(output):
        return assign(table, options._replace(score=SOFTMAX), others)
    time = _find_time(table, options.time, optional=not others)
    free = _without(free, *output.columns, time, label)
    marks = identity.Marks(table.name, output.columns[-1], time, groups)

    def join_for(wanted: str | None) -> Join | None:
        keys = ids or identity.possible_ids(free, marks)
        return find_join(table, keys, output, others(), wanted, for_each) if others and keys and len(ids) < 2 else None

    if not options.label:
        label, join = _find_label(_without(free, *segments, *ids), _without(table.times, time), output, marks, join_for)
    else:
        join = None if label else join_for(options.label)
        label = join.truth if join else table.named(options.label, "label")
    if label.present.any() and label.name in [each.name for each in (join.table if join else table).times]:
        raise UnsuitableError(f"{label.name} holds times, and not classes: {_MAKE_LABEL}")
    if prediction := confidence.find_prediction(free := _without(free, label), output, label):
        table, positive = confidence.with_probability(table, output, prediction, label, options.positive)
        settled = options._replace(score=confidence.PROBABILITY, label=(join or label).name, positive=positive)
        reason = f"{output.name} is the confidence in {prediction.name}, whichever class that is"
        return assign(table, settled, others)._replace(reasons=(reason,))
    if not score and confidence.seems_confidence(output, label):
        cause = f"{output.name} is never under an even share, like the confidence in a class that no column holds"
        raise DoubtError(cause, "score", [output.name])
    if not score and (rivals := labels.rival_scores(output, label, free)):
        raise DoubtError(f"{output.name} may be a feature, and another column the score", "score", [*rivals, output])
    classes = find_classes(label, output, score, options.positive)
    if not (options.for_each or for_each) and (fleet := suspect_fleet(_without(free, *segments), marks, label)):
        column, sign = fleet
        if sign and naming.may_name_model(column.name):  # either alone could be a feature's
            return assign(table, options._replace(for_each=column.name), others)
        sign = sign or f"{column.name} holds {listed([*column.categories][:3]) or 'many values'}"
        raise DoubtError(f"{sign}, as in a table of several models", "for_each", [column, "none"])

    later = _without(table.times, time)
    labeled_at = join.labeled_at if join else timing.find_labeled_at(later, label)
    # A column that spells the label another way changes with it.
    steady = [each for each in free if not evidence.mirrors(each, label)]
    ids = [join.own_id] if join else ids or identity.find_ids(steady, marks)
    if time and others and not ids:
        ids = identity.stand_in_ids(steady, marks.score, time, groups)
    updated_at = timing.find_updated_at(_without(later, labeled_at), [*ids, *groups] * bool(ids))
    return Reading(table, classes, label, join, ids, time, labeled_at, updated_at, version, for_each, segments)


def _find_time(table: Table, wanted: str | None, *, optional: bool) -> Values | None:
    time = table.named(wanted, "time") if wanted else timing.find_predicted_at(table.times)
    if time and (time in table.times or (time.instants > UNREADABLE).any()):
        return time
    events = [each for each in table.besides() if not naming.says(each.name, naming.NO_EVENT)]
    timing.refuse_ambiguous_dates([time] if time else [each for each in events if naming.says(each.name, naming.TIME)])
    if time:
        raise UnsuitableError(f"{time.name} holds no times: they are timestamps, ISO 8601 text or epoch numbers")
    if optional:
        return None
    if table.times:
        raise DoubtError(f"no time in {table.name} seems to be the prediction's", "time", table.times)
    raise UnsuitableError(f"{table.name} has no column of times: add one that says when each prediction was made")


def _find_label(
    columns: Sequence[Values],
    times: Sequence[Values],
    output: Output,
    marks: identity.Marks,
    join_for: Callable[[None], Join | None],
) -> tuple[Values, Join | None]:
    if paired := confidence.find_paired_truth(columns, output):
        return paired, None
    possible = labels.possible_labels(columns, output)
    left = labels.likeliest_labels(possible, output)
    # Where the labels have a table of their own, neither is_mobile nor a pipeline's predicted `label` is the truth.
    named = any(naming.says_only(each.name, naming.OUTCOME) for each in left)
    if (not named or confidence.could_be_confidence(output)) and (join := join_for(None)):
        return join.truth, join
    event = timing.find_event(times, next(iter(left), None))
    or_event = f". If {event.name} is the outcome, {_MAKE_LABEL}" if event else ""
    if left:
        late = [each for each in left if marks.time and labels.comes_late(each, marks.time.instants)]
        label = the_one(late or left, f"several columns of {marks.table} could be the label", "label")
        is_alone = not event and all(each is label or identity.could_be_id(each) for each in columns)
        # A score predicts the features that its model leans on as it does the outcome, so that alone shows nothing.
        if late or is_alone or labels.is_outcome(label, output) or labels.is_hinted(label, output):
            return label, None
        cause = f"{output.name} predicts {label.name}, which may be the outcome or a feature that the model leans on"
        raise DoubtError(cause + or_event, "label", [label, *possible])
    if possible:
        cause = f"no column of {marks.table} is named like a label, or is a yes or no that {output.name} predicts"
        if cuts := listed(each for each in possible if labels.is_own_cut(each, output)):
            cause = f"{cuts} follows from {output.name} in every row, as a decision would and no outcome does"
        raise DoubtError(cause + or_event, "label", possible)
    raise UnsuitableError(
        f"{marks.table} has no column that looks like a label, and no other table holds labels for its ids: name it "
        f"with --label, as COLUMN or TABLE.COLUMN, or write the config by hand{or_event}"
    )


def _without(columns: Sequence[Values], *taken: Values | None) -> list[Values]:
    return [values for values in columns if values not in taken]

"""Holds a config against the evidence by which `init` chooses, to find what would give a believable wrong figure."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import product

from monitor.errors import ConfigError, SourceError
from monitor.inspection.check.notes import Note, hazard, hint, warning
from monitor.inspection.delays import wait_for_labels, waits_as_negative
from monitor.inspection.mapping import changes, confidence, identity, joins, labels, members, naming, scores, timing
from monitor.inspection.mapping.choice import ColumnOptions, DoubtError, listed
from monitor.inspection.mapping.class_rows import find_class_rows
from monitor.inspection.mapping.classes import Classes, find_classes
from monitor.inspection.mapping.last_rows import coarser_id
from monitor.inspection.mapping.logits import lacks_softmax
from monitor.inspection.mapping.reading import Reading
from monitor.inspection.mapping.tables import Table, sample_table
from monitor.inspection.sample import Values, count_distinct
from monitor.settings import sources
from monitor.settings.schema import Model
from monitor.settings.spec import NEGATIVE, POSITIVE
from monitor.settings.values import normal_label, parse_duration
from monitor.source.catalog import describe, stacked
from monitor.source.database import Database

_ASK_INIT = "`aucmon init` writes the query for it"


def find_hazards(model: Model, now: int) -> Iterator[Note]:
    with ExitStack() as stack:

        def sample(named: sources.Relation) -> Table:
            database = stack.enter_context(closing(Database(named.url or model.source.url, model.source.timeout)))
            return sample_table(database, stacked(describe(database, named), named.score_by_version), query=named.query)

        try:
            label_table = sample(model.label_source) if model.label_source else None
            reading = _as_configured(model, sample(model.source), label_table)
            logs = _logs(model, reading)
            yield from map(hazard, _hazards(model, reading, logs, now))
            yield from map(warning, filter(None, [changes.rival_labels([*logs.values()][-1])]))
        except (ConfigError, SourceError) as error:
            # The sample takes in columns that the daemon never reads, so its failure is not the model's.
            cause = error.cause if isinstance(error, DoubtError) else error
            yield hint(f"the choice of columns could not be tried on a sample: {cause}")


def _as_configured(model: Model, table: Table, label_table: Table | None) -> Reading:
    def column(name: str | None) -> Values | None:
        return table.named(name, "") if name else None

    columns, ids, join = model.columns, [table.named(name, "id") for name in model.columns.id or ()], None
    if model.label_source and label_table:
        theirs = model.label_source.columns
        label = label_table.named(theirs.label, "label") if theirs.label else None
        fleet = column(model.for_each)
        place = int(len(ids) > 1 and ids[0] is fleet)
        join = joins.Join(ids[place], label_table, label_table.named(theirs.id[place], "id"), label, fleet)
    truth = join.truth if join else table.named(columns.label or "", "label")
    kinds = {each: model.label_classes.get(normal_label(each)) for each in truth.categories}
    high, low = ([each for each in kinds if kinds[each] == kind] for kind in (POSITIVE, NEGATIVE))
    spellings = {normal_label(each): each for each in kinds}
    by_class = {
        spellings.get(normal_label(of), of): table.named(name, "score") for of, name in model.score_columns.items()
    }
    times = column(columns.predicted_at), None if join else column(columns.labeled_at), column(columns.updated_at)
    groups = column(columns.version), column(model.for_each)
    segments = [table.named(name, "segment") for name in model.segments]
    return Reading(table, Classes(by_class, high, low, []), truth, join, ids, *times, *groups, segments)


def _logs(model: Model, reading: Reading) -> dict[str, changes.Log]:
    """By their keys in the config, the one that has the labels last."""
    logs = {"source": reading.log}
    if model.label_source and (join := reading.join):
        # A join goes by one column, where a config may name several.
        ids = [join.table.named(name, "id") for name in model.label_source.columns.id]
        logs["label_source"] = join.log._replace(key=list(dict.fromkeys([*join.log.key, *ids])))
    return logs


def _hazards(model: Model, reading: Reading, logs: dict[str, changes.Log], now: int) -> Iterator[str]:
    table, output = reading.table, reading.output
    for (key, log), find in product(logs.items(), changes.FINDERS):
        for cut in find(log, ColumnOptions(label=reading.label.name)):
            is_excused = key != "source" or cut.seen_in in (*reading.segments, *reading.groups)
            if cut.seen_in and not (cut.doubt and is_excused):
                otherwise = ". If it means something else, list it under segments" * bool(cut.doubt)
                yield f"{cut.cause}, and they count all the same: add to {key}.where: {cut.kept_sql}{otherwise}"
    if (rows := find_class_rows(table, output.columns[0])) and rows.classes not in reading.groups:
        yield f"a prediction has a row for each value of {rows.classes.name}, each with that class's score: {_ASK_INIT}"
        return
    free = table.besides(*output.columns, *reading.groups, reading.label)
    for found in (
        _of_class_columns(model, reading),
        _of_score(reading, free),
        _of_label(reading, free),
        _of_models(reading, free),
        _of_time(reading.predicted_at, table.times),
        _of_ids(reading, free),
    ):
        with suppress(ConfigError):  # what `init` would ask about, the config has settled
            yield from found
    if model.unlabeled == "ignore" and (reading.join is None or len(reading.ids) == 1):
        wait = wait_for_labels(reading, now)
        length = parse_duration(wait or "0s")
        if waits_as_negative(reading) and length > model.maturity:
            yield f"the newest rows have no positives, as if negative were only a default: set maturity: {wait}"
        elif model.longest_window and length > 2 * (model.maturity + model.longest_window):
            yield f"rows mostly lack their labels until they are {wait} old, past every window: set maturity: {wait}"


def _of_class_columns(model: Model, reading: Reading) -> Iterator[str]:
    classes = reading.classes
    if lacks_softmax(reading):
        yield "a class's logit counts only against the others': `aucmon init --score softmax` writes the query for it"
        return
    fellows = scores.output_with(reading.marks.score, reading.table.columns)
    if len(fellows.columns) > 1 and model.higher_score_means == "positive":
        meant = classes.positive if len(fellows.columns) == 2 or model.classes.positive else ()
        right = find_classes(reading.label, fellows, None, meant)
        if right.scores != classes.scores and right.multiclass >= classes.multiclass:
            each_class = ", ".join(f"{of}: {each.name}" for of, each in right.scores.items())
            spelled = f"{{{each_class}}}" if right.multiclass else right.scores[""].name
            yield f"{listed(fellows.columns)} are the scores of one class each: set columns.score to {spelled}"


def _of_score(reading: Reading, free: list[Values]) -> Iterator[str]:
    table, label, output, (score, *more) = reading.table, reading.label, reading.output, reading.output.columns
    if said := confidence.find_prediction(free, output, label):
        if labels.is_own_cut(said, output):
            yield f"{label.name} only says whether {said.name} was right: {confidence.MAKE_TRUTH}"
        else:
            yield f"{score.name} is the confidence in {said.name}, whichever class that is: {_ASK_INIT}"
    plausible = scores.is_named_as_score(score.name) or scores.is_probability(score)
    if more or (plausible and labels.is_predicted(label, output)):
        return
    rivals = (scores.Output((each,)) for each in labels.rival_scores(output, label, free))
    for other in (scores.find_output(table.name, [score, *free, label]), *rivals):
        if not scores.rank_alike(output, other) and (not plausible or labels.is_predicted(label, other)):
            inside = f", inside JSON: {_ASK_INIT}" if other.name in table.added else ""
            yield f"the model's output seems to be not {score.name} but {other.name}{inside}"
            return


def _of_label(reading: Reading, free: list[Values]) -> Iterator[str]:
    table, join, label, output = reading.table, reading.join, reading.label, reading.output
    if labels.is_own_cut(label, output):
        yield (
            f"{label.name} follows from {output.name} in every row: either the score is a copy of the truth, or the "
            "label is the model's own decision"
        )
    if labels.is_predicted(label, output):
        return
    if not join:
        others = labels.likeliest_labels(labels.possible_labels([label, *free], output), output)
        if names := [each.name for each in others if labels.is_predicted(each, output)]:
            yield f"{output.name} does not predict {label.name}, but does {listed(names)}: check which is the outcome"
    elif len(reading.ids) == 1:
        if joins.has_own_scores(theirs := join.table.base):
            yield (
                f"{join.table.name} has scores of its own, and {output.name} does not predict its labels: they may "
                "be another model's"
            )
        ids = identity.possible_ids(free, reading.marks)
        other = joins.find_join(table, ids, output, [theirs] * bool(theirs.table), join.name, join.for_each)
        if other and labels.is_predicted(other.truth, output):
            yield (
                f"the labels belong to the predictions by other ids: set columns.id to {other.own_id.name}, and "
                f"label_source.columns.id to {other.id.name}"
            )


def _of_models(reading: Reading, free: list[Values]) -> Iterator[str]:
    free = [each for each in free if each not in reading.segments]
    suspect = None if reading.for_each else members.suspect_fleet(free, reading.marks, reading.label)
    fleet = members.find_groups(reading.table, free)[1] or (suspect and suspect[0])
    if fleet and fleet.distinct_count > 1:
        yield (
            f"{fleet.name} seems to name {fleet.distinct_count:,} models, whose rows are pooled in one figure: set "
            f"for_each: {fleet.name}, or choose one with source.where. If it is a feature, list it under segments"
        )
    join = None if reading.for_each in reading.ids else reading.join
    if join and join.member and count_distinct([join.id, join.member]) > count_distinct([join.id]):
        yield (
            f"{join.table.name} has a label for each {join.member.name} and id, and one of them would count for all "
            f"the models: add {join.member.name} to the id on both sides"
        )


def _of_time(time: Values | None, times: list[Values]) -> Iterator[str]:
    if time and (timing.is_loaders(time, times) or naming.says(time.name, naming.OF_CHANGING)):
        own = timing.find_predicted_at(times)
        if own and not timing.agree(time, own):
            yield (
                f"{time.name} is when a row was loaded or changed: set columns.predicted_at to {own.name}, and "
                f"columns.updated_at to {time.name}"
            )


def _of_ids(reading: Reading, free: list[Values]) -> Iterator[str]:
    table, groups, own = reading.table, reading.groups, coarser_id(reading)
    if ids := [own] if own else identity.find_ids(free, reading.marks):
        counted = identity.count_predictions([*reading.ids, *groups]) if reading.ids else table.rows
        if own or identity.count_predictions([*ids, *groups]) + int((~ids[0].present).sum()) < counted:
            yield f"rows that share {listed(ids)} are one prediction's, and each of them counts: make that columns.id"

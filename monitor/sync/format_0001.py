"""Recognises the config that a state of format 0001 was counted under, which its migration cannot know.

That format hashed Python's spelling of plain values. The migration leaves those hashes in the places of the new ones.
"""

import hashlib
from dataclasses import replace

from monitor.records.fields import configured
from monitor.settings.schema import Model
from monitor.settings.sources import Relation
from monitor.sync.stored_settings import Digests, Mode, StoredSettings


def recognised(stored: StoredSettings, model: Model, mode: Mode) -> StoredSettings:
    """With the present digests for whatever is known not to have changed."""
    old, new, labels = stored.digests, Digests.of(model, mode), model.label_source
    if old.form != (_hashed(*mode.baked_in.values()) if mode.baked_in else ""):
        return stored
    everything = _hashed(
        _place(model.source),
        model.source.timezone.key,
        (mode.name, tuple(mode.counted_apart.values()) or None),
        model.columns.model_dump(exclude_defaults=True),
        sorted(model.label_classes),
        model.segments,
        labels and (_place(labels), str(labels.timezone), labels.columns.model_dump(exclude_defaults=True)),
    )
    if old.details == everything:
        columns = {each.name: column for each, column in configured(model.columns).items()}
        return replace(stored, digests=new, field_columns=columns)
    if sorted(stored.layout.scores) != sorted(model.score_columns):
        return stored
    if old.label_selection == _hashed(labels and (labels.table, labels.query)):
        old = replace(old, label_selection=new.label_selection)
    return replace(stored, digests=replace(old, form=new.form))


def _place(relation: Relation) -> tuple[object, ...]:
    url = relation.url and relation.url.url
    return url and (url.host, url.port, url.database), relation.table, relation.query, relation.where


def _hashed(*settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:32]

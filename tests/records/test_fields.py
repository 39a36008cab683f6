import json

from monitor.records.fields import FIELDS, VERSION, WEIGHT
from monitor.records.layout import BLANK, Flaw, Layout, converted
from monitor.settings.schema import FleetColumns
from monitor.settings.spec import ModelSpec

RELEASED = {"scores": [""], "spellings": ["1", "0"], "weighted": True, "versioned": True, "segments": ["a", "b"]}


def test_every_field_has_a_config_key_and_codes_of_its_own():
    assert {field.name for field in FIELDS} <= set(FleetColumns.model_fields)
    flaws = [*Flaw, *(field.flaw for field in FIELDS if field.flaw)]
    assert len(set(flaws)) == len(flaws)
    assert len({field.stored_as for field in FIELDS}) == len(FIELDS)
    assert all(bool(field.flaw) == bool(field.rejected_for) for field in FIELDS)


def test_a_released_layout_keeps_its_bytes_and_its_json():
    layout = Layout.from_json(RELEASED)
    offsets = {name: offset for name, (_, offset) in layout.dtype.fields.items()}
    assert list(offsets) == ["time", "id", "labeled_at", "score", "weight", "version", "segment", "label", "flaw"]
    assert list(offsets.values()) == [0, 8, 16, 24, 32, 40, 48, 64, 65]
    assert (layout.dtype["weight"], layout.dtype["version"], WEIGHT.flaw) == ("<f8", "<i8", 4)
    assert json.loads(json.dumps(layout.to_json())).items() >= RELEASED.items()


def test_older_predictions_get_a_new_fields_default():
    old, new = Layout(("",), ()), Layout(("",), (), (WEIGHT, VERSION))
    records = old.zeros(2)
    records["id"], records["flaw"] = [7, 8], [Flaw.NONE, Flaw.LABEL_ONLY]
    assert converted(records, old, new)[["id", "weight", "version"]].tolist() == [(7, 1, BLANK), (8, 0, BLANK)]


def test_a_field_outlasts_its_column_unless_it_tells_predictions_apart():
    assert Layout.of(ModelSpec(), Layout.from_json(RELEASED)).fields == (WEIGHT,)

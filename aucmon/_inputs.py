"""Checks what a caller passes, and turns it into a model and NumPy arrays."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError

from monitor.arrays import Floats, Mask
from monitor.settings.spec import ModelSpec
from monitor.settings.values import normal_label

_NO_LABEL = ("", "none", "nan", "<na>")


def model_of(**settings: object) -> ModelSpec:
    try:
        return ModelSpec.model_validate(as_in_a_config(settings))
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise ValueError(": ".join([*map(str, first["loc"][:1]), first["msg"].removeprefix("Value error, ")])) from None


def as_in_a_config(value: object) -> Any:
    """A config's scalars are all text, and it leaves out what is not given."""
    if isinstance(value, Mapping):
        return {str(key): as_in_a_config(item) for key, item in value.items() if item is not None}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [as_in_a_config(item) for item in value]
    return str(value)


def column(name: str, values: ArrayLike, rows: int | None = None) -> NDArray[Any]:
    array = np.asarray(values)
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        array = np.where(values.mask, np.array(None), array)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} has the shape {array.shape}: pass one column, as in predict_proba(X)[:, 1]")
    if rows not in (None, len(array)):
        raise ValueError(f"{name} has {len(array):,} rows and labels has {rows:,}: pass one for each label")
    return array


def numbers(name: str, values: ArrayLike, rows: int) -> Floats:
    array = column(name, values, rows)
    try:
        floats: Floats = array.astype(float, copy=False, casting="same_kind" if array.dtype.kind == "c" else "unsafe")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from None
    if not (finite := np.isfinite(floats)).all():
        raise ValueError(f"{name} is NaN, missing or infinite in row {finite.argmin():,}: leave such rows out")
    return floats


def weights_of(values: ArrayLike, rows: int) -> Floats:
    if ((weights := numbers("weights", values, rows)) < 0).any():
        raise ValueError(f"weights is negative in row {(weights < 0).argmax():,}: leave such rows out")
    return weights


def rows_by_label(model: ModelSpec, labels: NDArray[Any]) -> dict[str | None, Mask]:
    """By each label's normal spelling, and None for the rows without one. Labels are few, so each takes a pass."""
    if labels.dtype.kind not in "biuf":
        labels = labels.astype(str)
    found: dict[str | None, Mask] = {}
    seen, classes = np.zeros(len(labels), bool), model.label_classes
    while not seen.all():
        value = labels[seen.argmin()]
        rows = labels == value if value == value else np.isnan(labels)
        label: str | None = normal_label(value)
        if label not in classes:
            if label not in _NO_LABEL:
                known = (
                    "is not a key of scores" if model.multiclass else "is unknown: name it as positive= or negative="
                )
                raise ValueError(f"the label {str(value)!r} {known}")
            label = None
        found[label] = found[label] | rows if label in found else rows
        seen |= rows
    if not model.classes.negative and {"0", "-1"} <= found.keys() and classes["0"] == classes["-1"]:
        raise ValueError("labels has both 0 and -1: pass None for unknown outcomes, or negative=[0, -1]")
    return found

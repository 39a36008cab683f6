"""Which column plays which part."""

import re
from typing import Annotated, Self

from pydantic import Discriminator, Field, Tag, model_validator

from monitor.settings.section import KeyProblemError, Section
from monitor.settings.values import Name, OneOrMany, normal_label

MAX_CLASSES = 50
MAX_ID_COLUMNS = 8
SCORE, VERSION = "aucmon_score", "aucmon_version"
"""The columns that `score_by_version` is read as."""

IdColumns = Annotated[tuple[Name, ...], OneOrMany, Field(min_length=1, max_length=MAX_ID_COLUMNS)]
# Told apart by their shape, so that a mistake is held against one of the two alone.
ScoreColumns = Annotated[
    Annotated[Name, Tag("[one]")] | Annotated[dict[Name, Name], Tag("[each]")],
    Discriminator(
        lambda given: {str: "[one]", dict: "[each]"}.get(type(given)),
        custom_error_type="score_shape",
        custom_error_message="must be one column, or map each class to its column, as in {cat: p_cat, dog: p_dog}",
    ),
]


class Columns(Section):
    id: IdColumns | None = ("id",)
    """None where each row is one prediction."""
    score: ScoreColumns = "score"
    label: Name | None = "label"
    predicted_at: Name | None = "predicted_at"
    labeled_at: Name | None = "labeled_at"
    updated_at: Name | None = None
    weight: Name | None = None
    version: Name | None = None
    decision: Name | None = None
    amount: Name | None = None
    score_by_version: Annotated[dict[Name, Name], Field(min_length=1, max_length=MAX_CLASSES)] | None = None

    @model_validator(mode="after")
    def _scores_can_work(self) -> Self:
        if self.score_by_version:
            if (self.score, self.version) not in (("score", None), (SCORE, VERSION)):
                raise KeyProblemError("score_by_version", "takes the place of score and version: remove those")
            if not all(re.fullmatch(r"[\w .+:/@-]+", name) for name in self.score_by_version):
                raise KeyProblemError("score_by_version", "must name versions in letters, digits, spaces and .+:/@-")
            vars(self).update(score=SCORE, version=VERSION)
        if isinstance(self.score, dict):
            if not 2 <= len(self.score) <= MAX_CLASSES:
                raise KeyProblemError(
                    "score", f"must be one column, or map 2 to {MAX_CLASSES} classes to their columns"
                )
            if len({normal_label(name) for name in self.score}) < len(self.score):
                raise KeyProblemError("score", "names a class twice: labels are compared in any letter case")
        return self


class LabelColumns(Section):
    id: IdColumns = ("id",)
    label: Name | None = "label"
    labeled_at: Name | None = "labeled_at"
    updated_at: Name | None = None

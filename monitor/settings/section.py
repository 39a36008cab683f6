"""What all sections of the config share."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationInfo, model_validator

PART_OF_URL = re.compile("://|@")


class KeyProblemError(ValueError):
    """A problem that a section's validator finds with one of its keys, so that the message can point at that line."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, validate_default=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        # A missing space makes a key of a URL, and a comma within {} makes keys of the pieces of its password.
        if piece := next((key for key in given if PART_OF_URL.search(key)), None):
            raise KeyProblemError(piece, "is not a key: put a space after each colon, and the URL in quotes")
        values = {}
        for key, value in given.items():
            name = key.lower()
            if name not in known:
                raise KeyProblemError(key, f"is not a known key: {cls._home_of(name) or suggestion(name, known)}")
            if name in values:
                raise KeyProblemError(key, "is given twice: remove one")
            values[name] = value
        return values

    @classmethod
    def _home_of(cls, key: str) -> str | None:
        """The remedy for a key that is indented too little."""
        sections = {name: field.annotation for name, field in cls.model_fields.items()}
        homes = [name for name, section in sections.items() if key in getattr(section, "model_fields", ())]
        return f"indent it under {' or '.join(homes[:3])}" if homes else None


def as_typed(default: object) -> Any:
    """A default, spelled as in the file: it goes through the same validation."""
    return default


def suggestion(wrong: str, choices: list[str]) -> str:
    by_lower_case = {choice.lower(): choice for choice in choices}
    # People seldom get a word's start wrong, so `labels` means label_source rather than unlabeled.
    begun = [choice for choice in by_lower_case if choice[:3] == wrong.lower()[:3]]
    close = get_close_matches(wrong.lower(), begun, n=1) or get_close_matches(wrong.lower(), by_lower_case, n=1)
    return f"did you mean {by_lower_case[close[0]]}?" if close else f"use one of {', '.join(choices[:40])}"


def beside(folder: Path, path: Path | str) -> Path:
    """Unlike `Path.expanduser`, this leaves the home of an unknown user as it is, for the open to fail on."""
    return folder / os.path.expanduser(path)  # noqa: PTH111


def config_folder(info: ValidationInfo) -> Path:
    """Where relative paths start."""
    return Path((info.context or {}).get("folder", "")).absolute()

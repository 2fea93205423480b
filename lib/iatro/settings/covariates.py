"""The user's own covariates: from the claims by code lists, or from a file."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import Field, computed_field, model_validator

from iatro.settings.codes import Atc, Icd10Codes
from iatro.settings.section import Section

ALL_DAYS = 36500
_FROM_CLAIMS = ("codes", "except_codes", "atc", "except_atc")


class Covariate(Section):
    codes: Icd10Codes = Field(default=(), description="1 if a stay or long-term condition has such a code")
    except_codes: Icd10Codes = Field(default=(), description="Longer codes to leave out of those")
    atc: tuple[Atc, ...] = Field(default=(), description="1 if a drug with such an ATC prefix was bought")
    except_atc: tuple[Atc, ...] = Field(default=(), description="Longer prefixes to leave out of those")
    days: int = Field(
        default=ALL_DAYS,
        ge=1,
        le=ALL_DAYS,
        description="Days before the index date that count; by default all",
    )
    file: Path | None = Field(
        default=None, description="Instead of lists: a table of `person_id`, `date` and numbers"
    )
    column: str | None = Field(
        default=None, min_length=1, description="The file's column; default: the covariate's name"
    )
    dated: bool = Field(
        default=True, description="false if the file has no dates, and its values were all fixed before entry"
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file is None:
            if not (self.codes or self.atc):
                raise ValueError("give codes, atc or file")
            if self.column or not self.dated:
                raise ValueError("column and dated describe a file, and none is given")
        elif any(getattr(self, name) for name in _FROM_CLAIMS):
            raise ValueError("give code lists or a file, not both")
        elif not self.dated and self.days != ALL_DAYS:
            raise ValueError("days needs a file with dates")
        return self

    @computed_field
    def sha256(self) -> str | None:
        """Of the file, so that a change to it is a change to the settings. Its reader reports a lost file."""
        if self.file is not None:
            with suppress(OSError), self.file.open("rb") as content:
                return hashlib.file_digest(content, "sha256").hexdigest()
        return None

"""Code lists as users write them: dotted, lower-case, or as ranges."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from iatro.settings.section import Section

_ICD10 = re.compile(r"[A-Z]([0-9][0-9A-Z+]{0,6})?")
_ICD10_RANGE = re.compile(r"([A-Z])([0-9]{2,4})[-–]\1([0-9]{2,4})")
_ATC = re.compile(r"[A-Z]([0-9]{2}([A-Z]([A-Z]([0-9]{2})?)?)?)?")


def _tidy(code: str) -> str:
    return re.sub(r"[\s.]", "", code).upper()


def _expand(code: str) -> list[str]:
    if _ICD10.fullmatch(code):
        return [code]
    if found := _ICD10_RANGE.fullmatch(code):
        letter, first, last = found.groups()
        if len(first) == len(last) and first <= last:
            return [f"{letter}{number:0{len(first)}}" for number in range(int(first), int(last) + 1)]
    raise ValueError(f"{code!r} is neither an ICD-10 code such as K59.0 nor a range such as F20-F25")


def _icd10(codes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({each for code in codes for each in _expand(_tidy(code))}))


def is_atc(code: str) -> bool:
    return _ATC.fullmatch(code) is not None


def _atc(code: str) -> str:
    if not is_atc(_tidy(code)):
        raise ValueError(f"{code!r} is not an ATC code or the start of one, such as N05A or N05AH02")
    return _tidy(code)


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", name):
        raise ValueError("a name is a letter, then up to 59 letters, digits or underscores")
    return name


Icd10Codes = Annotated[tuple[str, ...], AfterValidator(_icd10)]
Atc = Annotated[str, AfterValidator(_atc)]
Name = Annotated[str, AfterValidator(_name)]


class CodeList(Section):
    """A set of diagnoses. A bare list stands for its `codes`."""

    codes: Icd10Codes = Field(min_length=1, description="ICD-10 codes or ranges, matched by prefix")
    except_codes: Icd10Codes = Field(default=(), description="Longer codes to leave out of those")

    @model_validator(mode="before")
    @classmethod
    def _from_bare_list(cls, given: object) -> object:
        return {"codes": given} if isinstance(given, list | tuple) else given

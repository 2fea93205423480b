"""Options that several commands share."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, Token, validators

from iatro.errors import InputError
from iatro.files.places import place
from iatro.files.spelling import DateOrder, DecimalMark, Spelling


def _places(kind: object, tokens: Sequence[Token]) -> Path | tuple[Path, ...]:
    places = tuple(place(token.value) for token in tokens)
    return places[-1] if kind is Path else places


Place = Annotated[Path, Parameter(converter=_places)]
LakeOption = Annotated[Place, Parameter(help="The lake's folder, or its s3:// address.")]
StudyFile = Annotated[Path, Parameter(help="The study file.")]
StudyChoice = Annotated[str | None, Parameter(help="A study's file or name; needed if the lake has several.")]
RunChoice = Annotated[int | None, Parameter(help="An earlier run to read; by default the last finished one.")]
Spark = Annotated[
    bool | None,
    Parameter(negative="--no-spark", help="Always or never use Spark; by default, for work of 3 GB or more."),
]
Json = Annotated[bool, Parameter(help="Print a summary of the run as JSON, also when it fails.")]


@Parameter(name="*")
@dataclass(frozen=True)
class Reading:
    encoding: str = "utf-8"
    """The encoding of text files, such as cp1252."""
    dates: DateOrder | None = None
    """How to read 03/04/2019 in a plain file whose other dates do not tell."""
    decimal: DecimalMark | None = None
    """How to read 1,500 in a file whose other numbers do not tell."""
    max_reject_share: Annotated[float, Parameter(validator=validators.Number(gte=0, lte=1))] = 0.01
    """A delivery fails if it, or a file in it, has more than this share of rejects, and more than 20."""

    @property
    def spelling(self) -> Spelling:
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise InputError(f"--encoding: no encoding is named {self.encoding}") from None
        return Spelling(self.encoding, self.dates, self.decimal)


USUAL_READING = Reading()

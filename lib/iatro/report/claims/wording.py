"""Names and numbers as the report spells them."""

import json
import re
from collections.abc import Iterable

from iatro.report.cells import MISSING, number
from iatro.report.claims.results import Row
from iatro.settings.design import ANY
from iatro.settings.study import Study

_LABEL_LENGTH = 26
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


def printable(text: str) -> str:
    """Control characters would break an SVG file, or steer the terminal that prints the findings."""
    return _UNPRINTABLE.sub(" ", text)


def drug(study: Study, atc: str) -> str:
    return printable(study.drug_name(atc))


def spaced(name: str) -> str:
    """The name of an outcome, disorder or variable, within a sentence."""
    return "any event" if name == ANY else name.replace("_", " ")


def title(name: str) -> str:
    return capital(spaced(name))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def clipped(label: str, length: int = _LABEL_LENGTH) -> str:
    """Short enough for a figure."""
    return label if len(label) <= length else f"{label[: length - 1]}…"


def listed(items: Iterable[str], last: str = "and") -> str:
    *first, final = items
    return f"{', '.join(first)} {last} {final}" if first else final


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def differences(study: Study, other: Study) -> str:
    """What the first study sets otherwise."""
    changed = study.differences(other)
    lists = [spaced(key.removeprefix("outcomes.")) for key in changed if key.startswith("outcomes.")]
    settings = [
        key
        if value is None or isinstance(value, dict)
        else f"{key} = {json.dumps(value, ensure_ascii=False)}"
        for key, value in changed.items()
        if not key.startswith("outcomes.")
    ]
    return (
        printable("; ".join([*settings, *([f"the codes of {listed(lists)}"] if lists else [])])) or "nothing"
    )


def dose(mg_day: float) -> str:
    return f"{float(f'{mg_day:.4g}'):,g} mg"


def ratio(value: float) -> str:
    """A fit on few sets can give hundreds of digits, or what would round to zero."""
    return "<0.01" if value < 0.01 else ">999" if value > 999 else number(value)


def odds_ratio(row: Row) -> str:
    return f"{ratio(row['odds_ratio'])} ({ratio(row['ci_low'])} to {ratio(row['ci_high'])})"


def probability(value: float | None) -> str:
    if value is None:
        return MISSING
    return "< 0.001" if value < 0.001 else f"{value:.3f}"

"""A commented study file, made from the settings' own descriptions and defaults."""

import json
import textwrap
from collections.abc import Iterator
from datetime import date
from typing import Any

from pydantic import BaseModel

from iatro.settings.study import Period, Study

_REQUIRED = ("name", "start")


def study_template() -> str:
    example = Study(name="main", period=Period(start=date(2013, 1, 1)))
    opening = (
        "# A study. Only `name` and `period.start` are required; a line that begins `#key` shows a default."
    )
    return "\n".join([opening, *_section(example, "")]) + "\n"


def _section(section: BaseModel, prefix: str) -> Iterator[str]:
    values = section.model_dump(exclude_none=True, round_trip=True)
    fields = type(section).model_fields
    is_table = {name: isinstance(values.get(name), dict) for name in fields}
    for name in sorted(fields, key=is_table.__getitem__):
        yield from (
            ("", *_comment(fields[name].description))
            if is_table[name] or not prefix
            else _comment(fields[name].description)
        )
        if isinstance(inner := getattr(section, name), BaseModel):
            yield f"[{prefix}{name}]"
            yield from _section(inner, f"{prefix}{name}.")
        elif is_table[name]:
            yield f"#[{prefix}{name}]"
            yield from (f"#{key} = {_toml(value)}" for key, value in values[name].items())
        else:
            yield (
                f"{'' if name in _REQUIRED else '#'}{name} = {_toml(values[name])}"
                if name in values
                else f"# {name} = ..."
            )


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", 110, initial_indent="# ", subsequent_indent="# ")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return str(value) if isinstance(value, date) else json.dumps(value)

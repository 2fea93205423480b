"""What every part of a settings file has in common."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from iatro.errors import InputError

CONF = Path(str(files("iatro.conf")))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def extended(cls, base: Mapping[str, object], own: Mapping[str, object]) -> dict[str, object]:
        """A file's settings over those of the file that it `extends`."""
        return merged(base, own)


AnySection = TypeVar("AnySection", bound=Section)


def load(kind: type[AnySection], path: Path) -> AnySection:
    """Read a TOML file strictly: an unknown key is an error."""
    try:
        return kind.model_validate(_with_base(kind, path, ()))
    except ValidationError as error:
        raise InputError(f"{path}: {_faults(error)}") from error


def merged(base: Mapping[str, object], changes: Mapping[str, object]) -> dict[str, object]:
    """Tables merge key by key. Any other value, a list too, is replaced."""
    result = {**base, **changes}
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(before := base.get(key), dict):
            result[key] = merged(before, change)
    return result


def _with_base(kind: type[Section], path: Path, extended_by: tuple[Path, ...]) -> dict[str, object]:
    """The file's settings, over those of the file that it `extends`."""
    settings = _anchored(_read(path), path)
    if (base_name := settings.pop("extends", None)) is None:
        return settings
    if not isinstance(base_name, str) or not (base_path := path.parent / base_name).is_file():
        raise InputError(f"{path}: extends: {base_name!r} is not the name of a file")
    chain = (*extended_by, path)
    if any(base_path.samefile(each) for each in chain):
        raise InputError(f"{path}: extends: {base_name!r} leads back to this file")
    return kind.extended(_with_base(kind, base_path, chain), settings)


def _read(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error


def _anchored(table: Mapping[str, object], source: Path) -> dict[str, object]:
    """A path is the value of a key named `file`, and starts from the folder of the file that gives it."""
    anchored = dict(table)
    for key, value in table.items():
        if isinstance(value, dict):
            anchored[key] = _anchored(value, source)
        elif key == "file" and isinstance(value, str):
            if not (source.parent / value).is_file():
                raise InputError(f"{source}: file: {value!r} is not the name of a file")
            anchored[key] = str((source.parent / value).resolve())
    return anchored


def _faults(error: ValidationError) -> str:
    def describe(where: tuple[int | str, ...], kind: str, message: str) -> str:
        cause = "unknown key" if kind == "extra_forbidden" else message.removeprefix("Value error, ")
        return f"{'.'.join(map(str, where))}: {cause}" if where else cause

    return "; ".join(describe(fault["loc"], fault["type"], fault["msg"]) for fault in error.errors())

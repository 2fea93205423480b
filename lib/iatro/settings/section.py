"""What every part of a settings file has in common."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from iatro.errors import InputError

CONF = Path(str(files("iatro.conf")))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


AnySection = TypeVar("AnySection", bound=Section)


def load(kind: type[AnySection], path: Path) -> AnySection:
    """Read a TOML file strictly: an unknown key is an error."""
    try:
        return kind.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {_faults(error)}") from error


def _faults(error: ValidationError) -> str:
    def describe(where: tuple[int | str, ...], kind: str, message: str) -> str:
        cause = "unknown key" if kind == "extra_forbidden" else message.removeprefix("Value error, ")
        return f"{'.'.join(map(str, where))}: {cause}" if where else cause

    return "; ".join(describe(fault["loc"], fault["type"], fault["msg"]) for fault in error.errors())

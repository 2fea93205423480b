"""Copies of the shipped study files, for a folder of the user's."""

import json
import os
import re
from pathlib import Path

from iatro.errors import InputError
from iatro.settings.section import CONF, load
from iatro.settings.study import Study

ALL_CHECKS = "checks"
_EXTENDS = 'extends = "main.toml"'


def shipped_files(target: Path, like: str, base: Path | None) -> dict[Path, str]:
    """Each file to write, with its text. For `checks`, the target is a folder."""
    texts = {
        path.stem: path.read_text(encoding="utf-8") for path in sorted((CONF / "studies").glob("*.toml"))
    }
    checks = {name: text for name, text in texts.items() if _EXTENDS in text}
    if like not in (*texts, ALL_CHECKS):
        raise InputError(f"--like: give {ALL_CHECKS}, or one of {', '.join(texts)}")
    if like not in (*checks, ALL_CHECKS):
        if base is not None:
            raise InputError(f"--base: {like} stands alone, and extends no study")
        return {target: texts[like]}
    if base is None:
        raise InputError(f"--like {like} varies a study of yours: give its file as --base")
    paths = {name: target / f"{name}.toml" for name in checks} if like == ALL_CHECKS else {like: target}
    return {path: _rebased(checks[name], name, path, base) for name, path in paths.items()}


def _rebased(text: str, like: str, path: Path, base: Path) -> str:
    """Named after its base, so that the checks of two studies can share a lake."""
    values = {
        "extends": Path(os.path.relpath(base.resolve(), path.parent.resolve())).as_posix(),
        "name": f"{load(Study, base).name}-{like}",
    }
    return re.sub(
        r"(?m)^(extends|name) = .*$",
        lambda line: f"{line[1]} = {json.dumps(values[line[1]], ensure_ascii=False)}",
        text,
    )

"""Writes the reference pages that come from the code: `make docs`. A test checks that they are current."""

from pathlib import Path

from iatro.settings.template import study_template
from iatro_schemas.catalogue import LAKE_TABLES, STUDY_TABLES

SQL_TYPES = {
    "String": "text",
    "Date": "date",
    "Boolean": "boolean",
    "Int": "integer",
    "Float": "real",
    "List": "list",
}
TABLES_OPENING = """\
# Tables

A table's key is in bold. [Querying](sql.md) shows how to read them. The delivered lines under
`L/sources` are internal.
"""
STUDY_OPENING = """\
# The study file

A study is one TOML file, checked strictly: an unknown key is an error. One lake holds any number of studies,
each under its `name`. Another disease or drug class needs no code. [The method](method.md) and
[the models](models.md) explain the settings; `conf/studies/` has examples, the paper's own choices
among them.

```toml
name = "lagged"
extends = "main.toml"  # optional: take another file's settings, and change only these

[doses]
lag_days = 30
```

`iatro init FILE` writes this:
"""


def table_lines(table):
    yield f"\n### `{table.name}`\n\n{table.meaning}.\n\n| Column | Type | Meaning |\n|---|---|---|"
    for column in table.columns:
        name = f"**`{column.name}`**" if column.name in table.key else f"`{column.name}`"
        kind = next(sql for start, sql in SQL_TYPES.items() if str(column.dtype).startswith(start))
        yield f"| {name} | {kind} | {column.meaning} |"


def pages():
    lines = [TABLES_OPENING.rstrip()]
    for title, tables in ("The lake's", LAKE_TABLES), ("Each study's", STUDY_TABLES):
        lines += [f"\n## {title}", *(line for table in tables.values() for line in table_lines(table))]
    return {
        "tables.md": "\n".join(lines) + "\n",
        "study-file.md": f"{STUDY_OPENING}\n```toml\n{study_template()}```\n",
    }


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")

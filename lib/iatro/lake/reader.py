"""A finished run, as analysts see it."""

import glob
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from iatro.errors import InputError
from iatro.files.places import on_s3, spark_address
from iatro.lake.manifest import read_manifest
from iatro.lake.snapshot import Snapshot
from iatro_schemas.catalogue import SOURCE_TABLES, STUDY_TABLES, TABLES

if TYPE_CHECKING:
    import duckdb
    from pyspark.sql import SparkSession

_NOT_FLAT = {"list", "array", "struct", "map", "union", "interval", "blob"}
_LISTS_TABLES = re.compile(r"(?i)\b(show|duckdb_\w+|information_schema|query|query_table|sqlite_\w+)\b")


class Reader(Snapshot):
    """It stays on its run, whatever is written afterwards."""

    @classmethod
    def open(cls, root: Path, study: str | None = None, run: int | None = None) -> "Reader":
        manifest = read_manifest(root, run)
        if study is None and len(manifest.studies) == 1:
            [study] = manifest.studies
        if study is not None and study not in manifest.studies:
            raise InputError(f"{root}: no study {study!r}; it has {', '.join(manifest.studies) or 'none'}")
        return cls(root.resolve(), manifest, study)

    @property
    def run(self) -> int:
        return self.manifest.run

    @property
    def tables(self) -> list[str]:
        return sorted(self.pins().keys() - SOURCE_TABLES)

    def read(self, name: str) -> pl.DataFrame:
        return self.scan(name).collect()

    def explain_person(self, person_id: str, index_date: date | None = None) -> pl.DataFrame:
        """A matched subject's SHAP values by outcome, input and month. This is personal data."""
        from iatro.lake.person import explain_person

        return explain_person(self, person_id, index_date)

    def named_in(self, query: str) -> list[str]:
        return [name for name in self.pins() if name in re.findall(r"\w+", query.lower())]

    def sql(self, query: str) -> pl.DataFrame:
        with self.querying(query) as result:
            return pl.DataFrame(result.pl())

    def flat_batches(self, query: str) -> Iterator[pl.DataFrame]:
        """The result in batches, the first of them empty, with what CSV has no type for as text."""
        with self.querying(query) as result:
            columns = (
                f"#{place}::VARCHAR" if kind.id in _NOT_FLAT else f"#{place}"
                for place, kind in enumerate(result.types, 1)
            )
            names = result.project("*").columns
            named = (
                f'{column} AS "{name.replace(chr(34), chr(34) * 2)}"'
                for column, name in zip(columns, names, strict=True)
            )
            batches = result.project(", ".join(named)).to_arrow_reader()
            yield pl.DataFrame(batches.schema.empty_table())
            yield from map(pl.DataFrame, batches)

    @contextmanager
    def querying(self, query: str) -> Iterator["duckdb.DuckDBPyRelation"]:
        """One SELECT, in a database that can read this run's files and touch nothing else."""
        import duckdb

        with tempfile.TemporaryDirectory(prefix="iatro-") as spill, duckdb.connect() as database:
            try:
                if [each.type for each in database.extract_statements(query)] != [
                    duckdb.StatementType.SELECT
                ]:
                    raise InputError("give one SELECT statement: `iatro sql` cannot change the lake")
                self._attach(database, query, spill)
                yield database.sql(query)
            except duckdb.Error as error:
                raise InputError(self._explained(error, query)) from None

    def _attach(self, database: "duckdb.DuckDBPyConnection", query: str, spill: str) -> None:
        names = {*self.named_in(query), *(self.tables if _LISTS_TABLES.search(query) else ())}
        files = {name: [str(file) for file in self.files(name)] for name in names}
        for name, its_files in files.items():
            if on_s3(self.root):
                # DuckDB would have to download an extension to read S3 itself.
                database.register(name, self.scan(name))
            elif its_files:
                database.read_parquet(list(map(glob.escape, its_files)), hive_partitioning=False).create_view(
                    name
                )
            else:
                database.from_arrow(TABLES[name].empty().to_arrow()).create(name)
            for column in TABLES[name].columns:
                database.execute(f'COMMENT ON COLUMN {name}."{column.name}" IS {_quoted(column.meaning)}')
        database.execute(f"SET temp_directory = {_quoted(spill)}")
        folders = [str(self.path(name)) for name in names]
        database.execute("SET allowed_directories = ?", [[*folders, *map(glob.escape, folders)]])
        database.execute("SET autoinstall_known_extensions = false; SET enable_external_access = false")
        database.execute("SET lock_configuration = true")

    def _explained(self, error: Exception, query: str) -> str:
        missing = re.search(r"Table with name \"?(\w+)\"? does not exist", str(error))
        if missing and missing[1].lower() in STUDY_TABLES and self.study is None and self.manifest.studies:
            return f"{missing[1]} belongs to a study: give --study, one of {', '.join(self.manifest.studies)}"
        if missing:
            return f"no table {missing[1]} in run {self.run}; it has {', '.join(self.tables)}"
        # A failed cast quotes the value, which may be an id.
        return re.sub(r"'([^'\n]*)'", lambda text: text[0] if text[1] in query else "'...'", str(error))

    def spark_views(self) -> list[str]:
        """Spark SQL that gives each table its bare name, pinned to this run."""
        paths = {name: spark_address(self.path(name)).replace("`", "``") for name in self.tables}
        return [
            f"CREATE OR REPLACE TEMPORARY VIEW {name} AS "
            f"SELECT * FROM delta.`{path}` VERSION AS OF {self.pins()[name].version}"
            for name, path in paths.items()
        ]

    def register(self, spark: "SparkSession") -> None:
        for statement in self.spark_views():
            spark.sql(statement)


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"

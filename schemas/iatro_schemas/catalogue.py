"""Every table, by name and by where it lives."""

from iatro_schemas import claims, design, ledger, results, sources

SOURCE_TABLES = {table.name: table for table in sources.TABLES}
LAKE_TABLES = {table.name: table for table in (*claims.TABLES, *ledger.TABLES)}
STUDY_TABLES = {table.name: table for table in (*design.TABLES, *results.TABLES)}
TABLES = SOURCE_TABLES | LAKE_TABLES | STUDY_TABLES

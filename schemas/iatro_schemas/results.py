"""What the models and the fits found."""

from iatro_schemas.table import Table

TABLES: tuple[Table, ...] = ()

"""What came in, what became of every row, and how good the result is."""

from iatro_schemas.claims import ATC
from iatro_schemas.table import DATE, FLAG, INT, LONG, TEXT, Column, Table

FILE_ID = Column("file_id", INT, "The delivered file; see `deliveries`")
FILE = Column("file", TEXT, "The file's path when it was read")

DELIVERIES = Table(
    "deliveries",
    "One row a delivered file",
    ("file_id",),
    (
        FILE_ID,
        Column("delivery", INT, "The delivery's number, as `iatro withdraw` takes it"),
        Column("folder", TEXT, "The folder that it came in"),
        FILE,
        Column("kind", TEXT, "The source table"),
        Column("sha256", TEXT, "Its content's digest"),
        Column("rows", LONG, "Rows read"),
        Column("run", INT, "The run that loaded it"),
        Column("withdrawn", FLAG, "Its rows are no longer used"),
    ),
)

REJECTS = Table(
    "rejects",
    "Rows that could not be loaded",
    ("file_id", "line"),
    (
        FILE_ID,
        FILE,
        Column("line", LONG, "The line of the file, or the row of a Parquet file"),
        Column("reason", TEXT, "The column and what is wrong with it"),
        Column(
            "raw", TEXT, "The columns that iatro reads, as JSON; the whole line if its fields are miscounted"
        ),
    ),
)

ACCOUNTS = Table(
    "accounts",
    "What became of every delivered row; a file's counts add up to its `rows` in `deliveries`",
    ("file_id", "state", "reason"),
    (
        FILE_ID,
        Column("kind", TEXT, "The source table"),
        Column("state", TEXT, "loaded, filtered, pending or rejected"),
        Column("reason", TEXT, "The rule, the partner awaited or the fault; empty if loaded", optional=True),
        Column("rows", LONG, "How many"),
    ),
)

VOLUMES = Table(
    "volumes",
    "Claims by month of care, with a row for every month from the first to the last",
    ("source", "month"),
    (
        Column("source", TEXT, "dispensations, general stays or psychiatric stays"),
        Column("month", DATE, "Its first day"),
        Column("rows", LONG, "Lines dispensed or stays begun"),
        Column(
            "flag", TEXT, "gap: under half the usual; incomplete: late claims are still due", optional=True
        ),
    ),
)

DRUG_QUALITY = Table(
    "drug_quality",
    "How well each substance's lines could be dosed",
    ("atc",),
    (
        ATC,
        Column("lines", LONG, "Pharmacy lines, dosed or not"),
        Column("imputed_lines", LONG, "Lines whose pack took the substance's median"),
        Column("undosed_lines", LONG, "Lines left pending because no pack of the substance could be dosed"),
        Column("implausible_lines", LONG, "Lines of more than 20 times the substance's median mg"),
        Column("lone_cancellations", LONG, "Person-days whose lines sum to less than nothing"),
    ),
)

RUNS = Table(
    "runs",
    "One row a finished run",
    ("run",),
    (
        Column("run", INT, "Its number, as `iatro sql --run` takes it"),
        Column("finished", TEXT, "When, in UTC and ISO 8601"),
        Column("command", TEXT, "ingest, run, withdraw or forget"),
        Column("study", TEXT, "The study that it worked on", optional=True),
        Column("stages", TEXT, "The stages that it rebuilt"),
        Column("deliveries", TEXT, "The deliveries in force, in the order they apply, as JSON"),
        Column("tables", TEXT, "Each table's Delta version, as JSON"),
        Column("settings", TEXT, "The study's settings, as JSON", optional=True),
        Column("packages", TEXT, "The versions of iatro and its libraries, as JSON"),
    ),
)

TABLES = (DELIVERIES, REJECTS, ACCOUNTS, VOLUMES, DRUG_QUALITY, RUNS)

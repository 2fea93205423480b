"""Frames as Parquet bytes."""

import polars as pl

# Nearly every value differs. Trying a dictionary on them, as Polars' writer does, doubles the time.
_DISTINCT = {"record", "claim_id", "group", "line"}
_ROWS_A_GROUP = 250_000


def for_keeping(frame: pl.DataFrame) -> bytes:
    """With no Arrow schema inside, since not every reader knows Polars' types."""
    return _encoded(frame, compression="zstd", compression_level=1, store_schema=False)


def for_moving(frame: pl.DataFrame) -> bytes:
    return _encoded(frame, compression="lz4")


def _encoded(frame: pl.DataFrame, **options: object) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet

    repeating = [name for name in frame.columns if name not in _DISTINCT]
    pyarrow.parquet.write_table(
        frame.to_arrow(compat_level=pl.CompatLevel.newest()),
        stream := pa.BufferOutputStream(),
        row_group_size=_ROWS_A_GROUP,
        use_dictionary=repeating,
        write_statistics=False,
        **options,
    )
    return bytes(stream.getvalue())

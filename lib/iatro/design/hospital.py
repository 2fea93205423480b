"""Days in hospital, where drugs leave no claim."""

import polars as pl

from iatro.design.timeline import Spans, ints, moment


def hospital_days(stays: pl.DataFrame, people: pl.DataFrame) -> Spans:
    """From admission to discharge, both included. Overlapping stays count once, and day care not at all."""
    nights = stays.filter(pl.col("kind") != "day").join(people.select("person_id", "person"), on="person_id")
    return Spans.merging(ints(nights, moment("admitted")), ints(nights, moment("discharged") + 1))

"""Random draws that depend on ids alone, so that row order and partitioning change nothing."""

import hashlib

import polars as pl
import polars_hash


def draw(seed: int, purpose: str, *ids: str | pl.Expr) -> pl.Expr:
    """A uniform 64-bit number for each row's ids. Polars' own hash changes between versions."""
    text = polars_hash.concat_str([pl.lit(f"{seed}|{purpose}"), *ids], separator="|")
    return text.nchash.xxh3_64()


def seed_for(seed: int, *ids: object) -> int:
    """A 63-bit seed for the generator of one person, block or model."""
    text = "|".join(map(str, (seed, *ids)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1

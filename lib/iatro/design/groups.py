"""Pools the substances of a group into one exposure, in mg of the group's reference."""

import numpy as np
import polars as pl

from iatro.settings.drugs import DrugSettings
from iatro_schemas.design import EXPOSURE_WINDOWS


def grouped(windows: pl.DataFrame, settings: DrugSettings) -> pl.DataFrame:
    """One dose unit of any member counts as one of the reference. A member with no unit stays on its own."""
    groups, factors = {}, {}
    for atc in windows["atc"].unique() if settings.groups else ():
        group, unit = settings.group_of(atc), settings.drug_unit(atc)
        if group and unit and (reference_unit := settings.drug_unit(group)):
            groups[atc], factors[atc] = group, reference_unit / unit
    if not groups:
        return windows
    key, atc = EXPOSURE_WINDOWS.key, pl.col("atc")
    parts = windows.with_columns(
        pl.col("smoothed_mg_day") * atc.replace_strict(factors, default=1.0), atc.replace(groups), member=atc
    ).sort(*key, "member")
    # Members are added in the order of their codes, so that partitioning changes no digit.
    total = parts.select(pl.struct(key).rle_id()).to_series()
    doses = np.bincount(total.to_numpy(), parts["smoothed_mg_day"].to_numpy())
    return parts.filter(total.is_first_distinct()).select(*key, smoothed_mg_day=doses)


def left_out_of_groups(exposures: pl.Series, settings: DrugSettings) -> list[str]:
    return [
        f"{atc} has no dose unit, so it is studied apart from {group}: give substances.{atc}.unit_mg_day."
        for atc in exposures.sort()
        if atc not in settings.groups and (group := settings.group_of(atc))
    ]

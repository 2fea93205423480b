"""What no claim shows, under the ids of the claims: planted effects, doses taken and risks run."""

import polars as pl

from iatro_synth.claims.parameters import Parameters
from iatro_synth.claims.products import products
from iatro_synth.claims.world import Block

_EFFECTS = pl.Schema(
    {
        "outcome": pl.String(),
        "atc": pl.String(),
        "timing": pl.String(),
        "unit_mg_day": pl.Float64(),
        "odds_ratio": pl.Float64(),
    }
)


def true_effects(parameters: Parameters) -> pl.DataFrame:
    """The planted odds ratios. Any pair of drug and outcome that is not here has an odds ratio of 1."""
    effects = pl.DataFrame([effect.model_dump() for effect in parameters.effects], schema=_EFFECTS)
    names = products().select("atc", pl.col("substance").str.to_lowercase()).unique()
    return effects.join(names, on="atc", maintain_order="left").select(
        "outcome", "atc", "substance", "timing", "unit_mg_day", "odds_ratio"
    )


def true_doses(block: Block) -> pl.DataFrame:
    """`mg_day` taken from `first_day` to `last_day`, in hospital too. Rows that overlap add up."""
    doses, date_of = block.doses, block.scenario.date_of
    return doses.select(
        person_id=block.people["person_id"].gather(doses["person"]),
        atc=products()["atc"].gather(doses["product"]),
        first_day=date_of(pl.col("start").clip(0)),
        last_day=date_of(pl.col("stop") - 1),
        mg_day="mg_day",
    )


def true_risks(block: Block) -> pl.DataFrame:
    """The probability of each outcome at each inpatient stay of the claims, and whether it occurred."""
    stays = block.records.filter(pl.col("junk").is_null(), ~pl.col("twin"))
    stays = stays.unique("stay", keep="first", maintain_order=True)
    return stays.join(block.events, on="stay", maintain_order="left_right").select(
        "stay_id", "person_id", "admitted", "outcome", "risk", "occurred"
    )

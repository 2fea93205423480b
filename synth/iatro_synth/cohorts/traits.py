"""Patients' traits from a Gaussian copula, and linear effects of them."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, PositiveFloat, model_validator
from scipy import stats
from scipy.special import ndtr

from iatro.prognosis.columns import ID, SIMULATED_ID
from iatro.settings.section import Section
from iatro.stats.metrics import Floats

Share = Annotated[float, Field(ge=0, le=1)]
# A term is a trait, a level such as "subtype=BD-I", or a product of them: "genetic_load * subtype=BD-I".
# A yes/no trait and a level count as 0 or 1; any other trait counts in standard deviations.
Effects = dict[str, float]


class _Trait(Section):
    # Loadings on named normal factors. Two traits correlate by the sum of their loadings' products.
    blocks: dict[str, float] = Field(default_factory=dict)
    # Moves the latent normal, in standard deviations, by traits listed earlier.
    shifts: Effects = Field(default_factory=dict)
    measurement_sd: float = Field(default=0, ge=0)
    digits: int = 0

    @model_validator(mode="after")
    def _loadings_fit(self) -> Self:
        if sum(loading**2 for loading in self.blocks.values()) > 1:
            raise ValueError("the squares of the loadings add up to more than 1")
        return self


class Flag(_Trait):
    shape: Literal["flag"]
    share: Share

    def quantile(self, rank: Floats) -> Floats:
        return (rank > 1 - self.share).astype(np.float64)


class Levels(_Trait):
    shape: Literal["levels"]
    shares: dict[str, PositiveFloat] = Field(min_length=1)

    def quantile(self, rank: Floats) -> Floats:
        shares = np.array(list(self.shares.values()))
        return np.searchsorted(shares.cumsum()[:-1] / shares.sum(), rank).astype(np.float64)


class Bounded(_Trait):
    """A number with about this mean and standard deviation before it is cut to its range."""

    shape: Literal["normal", "lognormal", "beta", "count"]
    mean: float
    sd: PositiveFloat
    range: tuple[float, float]

    @model_validator(mode="after")
    def _exists(self) -> Self:
        low, high = self.range
        if not low < self.mean < high or (self.shape in ("lognormal", "count") and self.mean <= 0):
            raise ValueError("the mean must lie within the range, and above 0 for a lognormal or a count")
        if self.shape == "beta" and self.sd**2 >= (self.mean - low) * (high - self.mean):
            raise ValueError("no beta distribution on this range has so large an sd")
        return self

    def quantile(self, rank: Floats) -> Floats:
        low, high = self.range
        if self.shape == "count":
            chance = min(self.mean / self.sd**2, 0.999)
            counts: Floats = stats.nbinom.ppf(rank, self.mean * chance / (1 - chance), chance)
            return counts.clip(low, high)
        if self.shape == "beta":
            centre, spread = (self.mean - low) / (high - low), self.sd / (high - low)
            size = centre * (1 - centre) / spread**2 - 1
            law = stats.beta(centre * size, (1 - centre) * size, low, high - low)
        elif self.shape == "lognormal":
            variance = np.log1p((self.sd / self.mean) ** 2)
            law = stats.lognorm(np.sqrt(variance), scale=self.mean * np.exp(-variance / 2))
        else:
            law = stats.norm(self.mean, self.sd)
        return np.asarray(law.ppf(law.cdf(low) + rank * (law.cdf(high) - law.cdf(low))))


Trait = Annotated[Flag | Levels | Bounded, Field(discriminator="shape")]


class UnknownTermError(LookupError):
    """An effect names no trait, or one that is only drawn later."""


class Population:
    """True values, as terms for effects, and what a clinic would record of them."""

    def __init__(self, traits: Mapping[str, Trait], size: int, generator: np.random.Generator) -> None:
        self.size = size
        self.terms: dict[str, Floats] = {}
        names = sorted({block for trait in traits.values() for block in trait.blocks})
        factors = {name: generator.standard_normal(size) for name in names}
        ids = pl.DataFrame({ID: [f"{SIMULATED_ID}{number:05}" for number in range(1, size + 1)]})
        columns = []
        for name, trait in traits.items():
            own_share = np.sqrt(1 - sum(loading**2 for loading in trait.blocks.values()))
            latent = own_share * generator.standard_normal(size) + self.effect(trait.shifts)
            latent += sum(loading * factors[block] for block, loading in trait.blocks.items())
            columns.append(self._record(name, trait, trait.quantile(ndtr(latent)), generator))
        self.recorded = ids.with_columns(columns)

    def effect(self, effects: Effects, **more_terms: Floats) -> Floats:
        terms, total = self.terms | more_terms, np.zeros(self.size)
        for term, size in effects.items():
            parts = [part.strip() for part in term.split("*")]
            if unknown := set(parts) - set(terms):
                raise UnknownTermError(min(unknown))
            total = total + size * np.prod(np.broadcast_arrays(*(terms[part] for part in parts)), axis=0)
        return total

    def _record(self, name: str, trait: Trait, true: Floats, generator: np.random.Generator) -> pl.Series:
        if isinstance(trait, Levels):
            self.terms |= {f"{name}={level}": 1.0 * (true == at) for at, level in enumerate(trait.shares)}
            return pl.Series(name, list(trait.shares)).gather(true.astype(int))
        if isinstance(trait, Flag):
            self.terms[name] = true
            return rounded(name, true, 0)
        self.terms[name] = (true - true.mean()) / (true.std() or 1.0)
        return rounded(
            name, np.clip(generator.normal(true, trait.measurement_sd), *trait.range), trait.digits
        )


def rounded(name: str, values: Floats, digits: int) -> pl.Series:
    # Adding zero turns -0.0 into 0.0.
    column = pl.Series(name, values.round(digits) + 0.0)
    return column if digits > 0 else column.cast(pl.Int64)


def intercept_for(prevalence: float, needed: Floats) -> float:
    """The intercept that gives this share of patients the event, from the least that each would need."""
    events = min(max(round(prevalence * len(needed)), 1), len(needed) - 1)
    return float(np.sort(needed)[events - 1 : events + 1].mean())

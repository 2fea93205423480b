"""From the doses taken to the lines that pharmacies bill."""

import numpy as np
import polars as pl

from iatro_synth.claims.admissions import hospital_days, hospital_spells
from iatro_synth.claims.arrays import Ints, latest, sample
from iatro_synth.claims.people import identified
from iatro_synth.claims.products import products
from iatro_synth.claims.scenario import Scenario

# People make do rather than open a pack for less than this share of it.
_STRETCH = 0.25
_LATEST_DAYS = 27 * 30
_CLAIM = ("person", "day", "billing")
JUNK = ("for_information", "for_information_too", "hospital_billing")


def draw_purchases(scenario: Scenario, doses: pl.DataFrame, stays: pl.DataFrame) -> pl.DataFrame:
    """At each visit, the whole packs that carry a course to the next. Hospitals supply their own days."""
    person, start, stop = (doses[column].to_numpy() for column in ("person", "start", "stop"))
    home_days = stop - start - hospital_days(scenario, stays).total(person, start, stop)
    pack = products()["mg_per_pack"].to_numpy()[doses["product"].to_numpy()]
    need = doses["mg_day"].to_numpy() * home_days / pack
    opens = np.diff(doses["course"].to_numpy(), prepend=-1) != 0
    running = need.cumsum()
    so_far = (running - (running - need)[latest(opens)]).round(6)
    bought = np.maximum(np.ceil(so_far - _STRETCH), so_far > 0)
    packs = np.where(opens, bought, np.diff(bought, prepend=0)).astype(np.int64)
    day = _when_home(scenario, stays, person, start)
    purchases = doses.select("person", "product").with_columns(day=day, packs=packs)
    return purchases.filter((packs > 0) & (day >= 0) & (day < stop))


def _when_home(scenario: Scenario, stays: pl.DataFrame, person: Ints, day: Ints) -> Ints:
    """A visit that falls during a stay is made on the day of discharge."""
    spells = hospital_spells(stays)
    # Wide enough for the visits before the first day not to fall among the previous person's.
    stride = 10 * scenario.days
    offset = spells["person"].to_numpy() * stride
    starts, stops = (np.append(-stride, offset + spells[edge].to_numpy()) for edge in ("start", "stop"))
    place = person * stride + day
    discharge = stops[np.searchsorted(starts, place, side="right") - 1] - 1
    return np.asarray(day + np.maximum(discharge - place, 0))


def draw_lines(scenario: Scenario, block: int, people: pl.DataFrame, purchases: pl.DataFrame) -> pl.DataFrame:
    """Pharmacy lines as they reach the insurer, with corrections, delays and rows to be filtered out.

    A `claim` is what one visit bills at one time; `line` numbers its products.
    """
    rng, mess = scenario.generator(block, "billing"), scenario.parameters.mess
    wrong = rng.random(purchases.height) < mess.corrected
    billed = purchases.with_columns(pl.col("packs") + pl.Series(wrong * rng.integers(0, 3, purchases.height)))
    copies = [sample(rng, purchases, mess.junk / len(JUNK)) for _ in JUNK]
    billings = (billed, billed.filter(wrong).with_columns(-pl.col("packs")), purchases.filter(wrong), *copies)
    lines = pl.concat(rows.with_columns(billing=pl.lit(n)) for n, rows in enumerate(billings))
    lines = lines.sort(_CLAIM, maintain_order=True)
    opens = lines.select(pl.any_horizontal(pl.col(_CLAIM).diff() != 0).fill_null(True)).to_series().to_numpy()
    claim = opens.cumsum()
    lines = lines.with_columns(
        claim=claim,
        line=np.arange(lines.height) - latest(opens) + 1,
        processed=_processed(rng, scenario, lines.filter(opens))[claim - 1],
        junk=pl.col("billing").replace_strict(
            dict(enumerate(JUNK, 3)), default=None, return_dtype=pl.Enum(JUNK)
        ),
    )
    lines = identified(lines, people, "day").with_columns(
        date=scenario.date_of("day"), processed=scenario.date_of("processed"), block=pl.lit(block)
    )
    lines = lines.with_columns(flow_month=scenario.month_of(pl.col("processed")))
    return lines.filter(pl.col("flow_month") < scenario.flow_months).drop("person", "day", "billing")


def _processed(rng: np.random.Generator, scenario: Scenario, claims: pl.DataFrame) -> Ints:
    """The day the insurer handles each claim. A cancellation and its replacement follow their original."""
    count, day, billing = claims.height, claims["day"].to_numpy(), claims["billing"].to_numpy()
    late = rng.random(count) < scenario.parameters.mess.late
    delay = np.minimum(rng.exponential(np.where(late, 120, 5)), _LATEST_DAYS).astype(np.int64)
    # Claims are sorted by billing, so the latest original or cancellation is of the same visit.
    correction = delay[latest(billing == 0)] + rng.integers(1, 120, count)[latest(billing <= 1)]
    return np.asarray(day + np.where(np.isin(billing, (1, 2)), np.minimum(correction, _LATEST_DAYS), delay))

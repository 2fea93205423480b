"""What people truly take. Treatment changes at pharmacy visits, and carries on in hospital."""

import numpy as np
import polars as pl

from iatro_synth.claims.arrays import Ints, Reals, Timeline, latest
from iatro_synth.claims.parameters import Companion, DoseEffect, Role
from iatro_synth.claims.products import products
from iatro_synth.claims.scenario import Scenario

MONTH_DAYS = 30
_TITRATION = 0.5  # of the dose, in the first interval on a new product


def draw_doses(scenario: Scenario, block: int, people: pl.DataFrame) -> pl.DataFrame:
    """One row for each product taken between two visits: `mg_day` from `start` until before `stop`.

    The rows of a `course` are adjacent and in order.
    """
    rng, treatment = scenario.generator(block, "treatment"), scenario.parameters.treatment
    shortest, longest = treatment.visit_days
    steps = rng.integers(shortest, longest + 1, (people.height, scenario.days // shortest + 3))
    visits = steps.cumsum(axis=1) - steps[:, :1] - rng.integers(longest, size=(people.height, 1))
    need = scenario.parameters.severity.treatment_ratio ** people["severity"].to_numpy()
    parts = []
    for name, role in treatment.roles.items():
        share = people["group"].replace_strict(role.users, default=0.0, return_dtype=pl.Float64).to_numpy()
        users = np.flatnonzero(rng.random(people.height) < share * need)
        parts.append(_courses(rng, role, products().filter(role=name), users, visits))
    doses = _numbered(parts)
    doses = _numbered([doses, *(_alongside(rng, doses, pair) for pair in scenario.parameters.companions)])
    taken = rng.random(doses.height) >= treatment.missed
    onset, exit_day = (people[column].gather(doses["person"]) for column in ("onset", "exit"))
    return doses.with_columns(stop=pl.min_horizontal("stop", exit_day)).filter(
        taken, pl.col("start") >= onset, pl.col("stop") > pl.col("start").clip(0)
    )


def _courses(
    rng: np.random.Generator, role: Role, packs: pl.DataFrame, users: Ints, visits: Ints
) -> pl.DataFrame:
    """Cut each user's visits into courses, each a gap, a switch of product or a change of dose."""
    intervals = visits.shape[1] - 1
    first = np.arange(len(users) * intervals) % intervals == 0
    opens = first | (rng.random(len(first)) < 1 / role.visits)
    count = int(opens.sum())
    active = rng.random(count) < role.active
    switches = first[opens] | (rng.random(count) < role.switch)
    product = _choose(rng, packs, count)[latest(switches)]
    is_oral = products()["interval_days"].is_null().to_numpy()[product]
    titrated = (switches | ~np.roll(active, 1)) & ~first[opens] & is_oral

    course = opens.cumsum() - 1
    cells = np.flatnonzero(active[course])
    course, person, visit = course[cells], users[cells // intervals], cells % intervals
    mg_day = _prescribe(rng, product)[course] * np.where(opens[cells] & titrated[course], _TITRATION, 1)
    start, stop = visits[person, visit], visits[person, visit + 1]
    spans = pl.DataFrame({"person": person, "course": course, "start": start, "stop": stop})
    return spans.with_columns(product=product[course], mg_day=mg_day)


def _choose(rng: np.random.Generator, packs: pl.DataFrame, count: int) -> Ints:
    weights = packs["weight"].to_numpy()
    return rng.choice(packs["product"].to_numpy().astype(np.int64), count, p=weights / weights.sum())


def _prescribe(rng: np.random.Generator, product: Ints) -> Reals:
    options = products()["mg_day"].gather(product)
    return options.list.get(pl.Series(rng.integers(options.list.len().to_numpy()))).to_numpy()


def _alongside(rng: np.random.Generator, doses: pl.DataFrame, pair: Companion) -> pl.DataFrame:
    leading = of_substance(doses, pair.atc)
    courses, course = np.unique(leading["course"].to_numpy(), return_inverse=True)
    product = _choose(rng, products().filter(atc=pair.companion), len(courses))
    added = leading.with_columns(product=product[course], mg_day=_prescribe(rng, product)[course])
    return added.filter((rng.random(len(courses)) < pair.share)[course])


def _numbered(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """One frame, in which no two parts share a course number."""
    doses = pl.concat(part.with_columns(pl.col("course") * len(parts) + n) for n, part in enumerate(parts))
    return doses.rechunk()


def of_substance(doses: pl.DataFrame, atc: str) -> pl.DataFrame:
    return doses.filter((products()["atc"] == atc).gather(doses["product"]))


def exposure(scenario: Scenario, doses: pl.DataFrame, effect: DoseEffect, person: Ints, day: Ints) -> Reals:
    """The true mean daily dose before each day, weighted over months by the effect's timing, in its units."""
    taken = Timeline(of_substance(doses, effect.atc), pl.col("mg_day"), scenario.days)
    weights = scenario.parameters.timings[effect.timing]
    months = [
        taken.total(person, day - MONTH_DAYS * (back + 1), day - MONTH_DAYS * back)
        for back in range(len(weights))
    ]
    return np.asarray(np.average(months, axis=0, weights=weights) / MONTH_DAYS / effect.unit_mg_day)

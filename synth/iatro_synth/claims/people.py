"""Who the people are, what ails them, and the ids they go by."""

import numpy as np
import polars as pl

from iatro_synth.claims.arrays import Flags, Ints, pick, sample
from iatro_synth.claims.scenario import YEAR_DAYS, Scenario

_HISTORY_DAYS = 15 * 365
_SCRAMBLE = 7_919_301_337  # coprime with ten, so distinct numbers get distinct ids


def draw_people(scenario: Scenario, block: int) -> pl.DataFrame:
    """One row a person; `person` is the row number. They are followed until before `exit`."""
    rng, parameters = scenario.generator(block, "people"), scenario.parameters
    numbers = np.array(scenario.members(block))
    count = len(numbers)
    shares = np.array([group.share for group in parameters.groups.values()])
    group = rng.choice(len(shares), count, p=shares / shares.sum())
    female = rng.random(count) < np.array([group.female for group in parameters.groups.values()])[group]
    youngest, oldest = parameters.people.ages
    age_months = rng.integers(12 * youngest, 12 * (oldest + 1), count)

    pairs = np.repeat(rng.random(count // 2) < parameters.mess.twins, 2)
    twin = np.append(pairs, np.zeros(count % 2, bool))
    elder = np.arange(count) - (twin & (numbers % 2 == 1))
    age = age_months[elder] / 12
    death = rng.exponential(YEAR_DAYS / (parameters.people.deaths_per_year * 2 ** ((age - 45) / 10)))
    unknown = np.where(rng.random(count) < parameters.mess.unknown_sex_or_age, rng.integers(1, 3, count), 0)
    people = pl.DataFrame(
        {
            "person": np.arange(count),
            "group": pl.Series(list(parameters.groups)).gather(group),
            "female": female[elder],
            "age": age,
            "birth_date": (np.datetime64(scenario.start, "M") - age_months[elder]).astype("datetime64[D]"),
            "sex_known": unknown != 1,
            "birth_known": unknown != 2,
            "severity": rng.standard_normal(count),
            "onset": _onsets(rng, scenario, count, parameters.people.diagnosed_before),
            "exit": np.minimum(death + 1, scenario.days).astype(np.int64),
            "dies": death < scenario.days,
            "twin": twin,
        }
    )
    return people.hstack(_ids(rng, scenario, numbers, numbers[elder], twin))


def _onsets(rng: np.random.Generator, scenario: Scenario, count: int, before: float) -> Ints:
    earlier, during = rng.integers(-_HISTORY_DAYS, 0, count), rng.integers(scenario.days, size=count)
    return np.where(rng.random(count) < before, earlier, during)


def _ids(rng: np.random.Generator, scenario: Scenario, own: Ints, elder: Ints, twin: Flags) -> pl.DataFrame:
    """Twins share a `pseudonym` and differ in `rank`. Others may take a second one on `second_from`."""

    def spelt(prefix: str, numbers: Ints) -> pl.Expr:
        return prefix + pl.lit(pl.Series((numbers + 1) * _SCRAMBLE % 10**13)).cast(pl.String).str.zfill(13)

    changes = ~twin & (rng.random(len(own)) < scenario.parameters.mess.second_id)
    has_lifelong_id = pl.lit(pl.Series(changes | twin | (rng.random(len(own)) < 0.95)))
    return pl.select(
        pseudonym=spelt("SIMA", elder),
        rank=pl.Series(1 + own - elder),
        second_pseudonym=spelt("SIMB", own),
        second_from=pl.when(pl.Series(changes)).then(pl.Series(rng.integers(scenario.days, size=len(own)))),
        lifelong_id=pl.when(has_lifelong_id).then(spelt("SIMP", own)),
        fund=pl.Series(rng.integers(1, 96, len(own))),
    ).with_columns(person_id=pl.coalesce("lifelong_id", pl.concat_str("pseudonym", "rank")))


def identified(rows: pl.DataFrame, people: pl.DataFrame, day: str) -> pl.DataFrame:
    """The rows with the ids that their person went by on that day."""
    ids = people.select("person_id", "pseudonym", "rank", "second_pseudonym", "second_from", "twin", "fund")
    changed = pl.when(pl.col(day) >= pl.col("second_from")).then("second_pseudonym")
    return (
        rows.hstack(ids[rows["person"]])
        .with_columns(pseudonym=changed.otherwise("pseudonym"))
        .drop("second_pseudonym", "second_from")
    )


def draw_illnesses(scenario: Scenario, block: int, people: pl.DataFrame) -> pl.DataFrame:
    """Each person's disorders and chronic illnesses, and whether a long-term condition records them."""
    rng, parameters = scenario.generator(block, "illnesses"), scenario.parameters
    found = []
    for name, group in parameters.groups.items():
        members = people.filter(group=name).select("person", "onset")
        for codes in group.codes:
            registered = rng.random(members.height) < parameters.people.registered
            icd10 = pick(rng, codes, members.height)
            found.append(members.with_columns(icd10=icd10, psychiatric=True, registered=registered))
    for code, illness in parameters.comorbidities.items():
        ill = sample(rng, people.select("person"), illness.share)
        onset = _onsets(rng, scenario, ill.height, before=0.7)
        registered = rng.random(ill.height) < illness.registered
        found.append(
            ill.with_columns(onset=onset, icd10=pl.lit(code), psychiatric=False, registered=registered)
        )
    illnesses = pl.concat(found)
    return illnesses.filter(illnesses["onset"] < people["exit"].gather(illnesses["person"]))

"""Splitting an extract by the month in which its rows reached the insurer."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from iatro.errors import InputError
from iatro_synth.claims.scenario import Scenario
from iatro_synth.claims.world import Paperwork

# Each file of a delivery: its name, less part number and extension, and its rows.
Files = Iterator[tuple[str, pl.DataFrame]]


@dataclass(frozen=True)
class Delivery:
    folder: str
    flow_months: range


def schedule(scenario: Scenario, count: int) -> list[Delivery]:
    """Runs of flow months, as even as may be, in folders named after their last."""
    months = scenario.flow_months
    if not 1 <= count <= months:
        raise InputError(f"deliveries: must be from 1 to {months}, the flow months of {scenario.years} years")
    if count == 1:
        return [Delivery("", range(months))]
    runs = [range(months * n // count, months * (n + 1) // count) for n in range(count)]
    return [Delivery(f"{scenario.start.year + run[-1] // 12}-{run[-1] % 12 + 1:02}", run) for run in runs]


def delivered(scenario: Scenario, whole: Paperwork, delivery: Delivery) -> Paperwork:
    """The claims and hospital years of these months, and the registries whole as they then stood."""
    months = delivery.flow_months
    arrives = pl.col("flow_month").is_between(months[0], months[-1])

    def known(when: pl.Expr) -> pl.Expr:
        return scenario.month_of(when) <= months[-1]

    death, change = scenario.date_of(pl.col("exit") - 1), scenario.date_of("second_from")
    return Paperwork(
        people=whole.people.with_columns(
            death_date=pl.when(pl.col("dies") & known(death)).then(death),
            second_from=pl.when(known(change)).then(change),
        ),
        conditions=whole.conditions.filter(known(pl.col("recorded"))),
        lines=whole.lines.filter(arrives),
        records=whole.records.filter(arrives),
        diagnoses=whole.diagnoses,
    )

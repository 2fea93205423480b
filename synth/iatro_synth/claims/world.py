"""A simulated population: what truly happened to it, and what was written down."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import polars as pl

from iatro_synth.claims.admissions import draw_stays
from iatro_synth.claims.coding import draw_conditions, draw_diagnoses
from iatro_synth.claims.events import draw_events
from iatro_synth.claims.people import draw_illnesses, draw_people
from iatro_synth.claims.pharmacy import draw_lines, draw_purchases
from iatro_synth.claims.records import draw_records
from iatro_synth.claims.scenario import Scenario
from iatro_synth.claims.treatment import draw_doses


@dataclass(frozen=True)
class Paperwork:
    """All that either form of extract is written from."""

    people: pl.DataFrame
    conditions: pl.DataFrame
    lines: pl.DataFrame
    records: pl.DataFrame
    diagnoses: pl.DataFrame  # of each record, by its `number`


class Block:
    """The lives of one block of people. The same scenario and number always give the same lives."""

    def __init__(self, scenario: Scenario, number: int) -> None:
        self.scenario, self.number = scenario, number
        self.people = draw_people(scenario, number)
        self.doses = draw_doses(scenario, number, self.people)
        self.stays = draw_stays(scenario, number, self.people, self.doses)
        self.events = draw_events(scenario, number, self.people, self.doses, self.stays)
        self.records = draw_records(scenario, number, self.people, self.stays)

    def paperwork(self) -> Paperwork:
        scenario, number, people = self.scenario, self.number, self.people
        illnesses = draw_illnesses(scenario, number, people)
        diagnoses = draw_diagnoses(scenario, number, self.stays, illnesses, self.events)
        return Paperwork(
            people=people,
            conditions=draw_conditions(scenario, number, people, illnesses),
            lines=draw_lines(scenario, number, people, draw_purchases(scenario, self.doses, self.stays)),
            records=self.records,
            diagnoses=self.records.select("number", "stay").join(
                diagnoses, on="stay", maintain_order="left_right"
            ),
        )


def paperwork(scenario: Scenario, blocks: Iterable[int]) -> Paperwork:
    return paperwork_of(Block(scenario, number) for number in blocks)


def paperwork_of(blocks: Iterable[Block]) -> Paperwork:
    parts = [block.paperwork() for block in blocks]
    return Paperwork(*(pl.concat(getattr(part, field.name) for part in parts) for field in fields(Paperwork)))

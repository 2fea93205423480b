"""Exact 1:1 matching of 600,000 candidate stays, against R's MatchIt."""

import subprocess
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
from benchmarks.harness import agreed, is_quick, measure, report
from benchmarks.programs import workplace

from iatro.design.matching import match
from iatro.settings.design import DesignSettings

EXACT = ["month", "ward", "sex", "disorders", "comorbidities", "charlson", "age"]
# R times its own matching, so that its start and its reading of the file do not count.
# Dropping the strata that lack a case or a control first makes MatchIt many times faster.
R_PROGRAM = """
d <- read.csv(commandArgs(TRUE)[1])
loadNamespace("MatchIt") -> matchit
t <- system.time({
    d$stratum <- as.integer(factor(do.call(paste, d[names(d) != "events"])))
    d <- d[d$stratum %in% intersect(d$stratum[d$events == 1], d$stratum[d$events == 0]), ]
    m <- MatchIt::matchit(events ~ 1, d, distance = runif(nrow(d)), exact = ~stratum, m.order = "data")
})
cat(t[3], t[1] + t[2], sum(!is.na(m$match.matrix)))
"""


def made_up_stays(count):
    generator = np.random.default_rng(1)

    def among(values, shares=None):
        return pl.Series(values).gather(generator.choice(len(values), count, p=shares))

    stays = pl.DataFrame(
        {
            "month": among(pl.date_range(date(2014, 7, 1), date(2022, 12, 1), "1mo", eager=True)),
            "ward": among(["general", "psychiatric"]),
            "sex": among(["F", "M"]),
            "disorders": among([1, 2, 3], [0.5, 0.4, 0.1]),
            "comorbidities": among([0, 1, 2, 4], [0.91, 0.05, 0.03, 0.01]),
            "charlson": among([0, 1, 2], [0.8, 0.15, 0.05]),
            "age": among(range(18, 66)),
            "events": among([0, 1], [0.9, 0.1]),
            "lot": generator.integers(2**63, size=count, dtype=np.uint64),
        }
    )
    number = pl.int_range(pl.len()).cast(pl.String)
    return stays.with_columns(
        person_id=number,
        stay_id=number,
        index_date="month",
        counted=0,
        earlier=0,
        ever="events",
    )


def main():
    count = 20_000 if is_quick(__doc__) else 600_000
    stays, settings = made_up_stays(count), DesignSettings(outcomes={"event": {"codes": ["R33"]}})
    # iatro matches twice here: for the outcome, and for the pooled outcomes.
    ours = measure(lambda: match(stays, settings, seed=1)["matched_sets"], repeats=3)
    with workplace() as folder:
        stays.select("events", *EXACT).write_csv(folder / "stays.csv")
        command = ["Rscript", "--vanilla", "-e", R_PROGRAM.strip(), folder / "stays.csv"]
        peer = measure(lambda: subprocess.run(command, capture_output=True, check=False))
    if peer.answer.returncode:
        raise SystemExit("This needs an Rscript on PATH that has MatchIt, such as conda-forge's r-matchit.")
    seconds, cpu_seconds, pairs = map(float, peer.answer.stdout.split())
    agreement = agreed(
        "the numbers of pairs", abs(len(ours.answer.filter(outcome="event", is_case=True)) - pairs), 0
    )
    report(
        f"Matching, {count:,} stays",
        ours,
        "MatchIt",
        replace(peer, seconds=seconds, cpu_seconds=cpu_seconds),
        5,
        agreement,
    )


if __name__ == "__main__":
    main()

"""Conditional logit on 43,591 pairs and 10 terms, against statsmodels and R's survival::clogit."""

import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from benchmarks.harness import agreed, is_quick, measure, report
from statsmodels.discrete.conditional_models import ConditionalLogit

from iatro.stats.conditional_logit import conditional_logit

TERMS = 10

# R times its own fits, so that its start and its reading of the file do not count. With one case a set,
# Breslow's method is exact too; the faster of the two is taken.
R_PROGRAM = """
library(survival)
d <- read.csv(commandArgs(TRUE)[1])
f <- reformulate(c(names(d)[-(1:2)], "strata(set)"), "case")
median_time <- function(method) {
  times <- replicate(5, system.time(fit <<- clogit(f, d, method = method)))
  c(median(times[3, ]), median(times[1, ] + times[2, ]))
}
times <- sapply(c("exact", "breslow"), median_time)
cat(sprintf("%.15g", c(times[, which.min(times[1, ])], coef(fit), sqrt(diag(vcov(fit))))))
"""


def made_up_pairs(count):
    generator = np.random.default_rng(1)
    shape = 2 * count, TERMS
    doses = generator.gamma(4, 0.25, shape) * (generator.random(shape) < 0.2)
    luck = (doses @ np.linspace(-0.3, 0.6, TERMS) + generator.gumbel(size=2 * count)).reshape(count, 2)
    return doses, (luck == luck.max(axis=1, keepdims=True)).ravel(), np.arange(2 * count) // 2


def by_iatro(doses, is_case, sets):
    return np.array(conditional_logit(doses, is_case, sets).coefficients)[:, :2].T


def by_statsmodels(doses, is_case, sets):
    """With its default optimiser, which is its fastest here, and stops short of the sixth digit."""
    fit = ConditionalLogit(is_case.astype(int), doses, groups=sets).fit(disp=False)
    return np.array([fit.params, fit.bse])


def measure_r(doses, is_case, sets):
    with tempfile.TemporaryDirectory() as folder:
        path, header = Path(folder, "pairs.csv"), ",".join(["case", "set", *(f"x{n}" for n in range(TERMS))])
        np.savetxt(path, np.column_stack([is_case, sets, doses]), "%.17g", ",", header=header, comments="")
        command = ["Rscript", "--vanilla", "-e", R_PROGRAM.strip(), str(path)]
        run = measure(lambda: subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    seconds, cpu_seconds, *answer = map(float, run.answer.split())
    return replace(run, answer=np.reshape(answer, (2, TERMS)), seconds=seconds, cpu_seconds=cpu_seconds)


def main():
    count = 1500 if is_quick(__doc__) else 43_591
    data = made_up_pairs(count)
    ours = measure(lambda: by_iatro(*data), repeats=5)

    def compare(name, peer, goal, tolerance):
        agreement = agreed("estimates and errors", np.abs(ours.answer - peer.answer).max(), tolerance)
        report(f"Conditional logit, {count:,} sets", ours, name, peer, goal, agreement)

    if shutil.which("Rscript"):
        compare("survival::clogit", measure_r(*data), 10, 1e-6)
    else:
        print("survival::clogit: not run, as there is no Rscript")
    compare("statsmodels", measure(lambda: by_statsmodels(*data)), 100, 2e-3)


if __name__ == "__main__":
    main()

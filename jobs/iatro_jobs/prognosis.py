"""The two cohort studies' commands. Their libraries load only once one of them runs."""

from pathlib import Path

from iatro.files.spelling import DecimalMark, Spelling


def destabilisation(
    *,
    out: Path,
    seed: int = 1,
    seeds: int = 1,
    data: Path | None = None,
    model: Path | None = None,
    settings: Path | None = None,
    parameters: Path | None = None,
    encoding: str = "utf-8",
    decimal: DecimalMark | None = None,
    workers: int | None = None,
) -> None:
    """Predict mood destabilisation on an SSRI from a patient's visits.

    Parameters
    ----------
    out
        The folder for report.html, metrics.csv, predictions.csv and the locked model.
    seed
        Fixes the simulated cohort, the split, the fits and the bootstrap.
    seeds
        Repeat the study with this many consecutive seeds, and report the spread.
    data
        Your cohort as CSV, Excel or Parquet, one row a visit. Without it a cohort is simulated and
        written as cohort.csv, which shows the columns.
    model
        An earlier run's folder. Its locked model is validated on --data, and nothing is fitted.
    settings
        The study's columns and models: an edited copy of a run's settings.toml.
    parameters
        The simulator's numbers: an edited copy of a run's parameters.toml.
    encoding
        Of a CSV file, such as cp1252.
    decimal
        The decimal mark, if the file's numbers could be read either way.
    workers
        How many analyses run at once; one a core by default. It changes no figure.
    """
    from iatro_jobs.cohort_study import DESTABILISATION, Request

    spelling = Spelling(encoding, decimal=decimal)
    DESTABILISATION.run(Request(out, seed, seeds, data, model, settings, parameters, spelling, workers))


def non_response(
    *,
    out: Path,
    seed: int = 1,
    seeds: int = 1,
    data: Path | None = None,
    model: Path | None = None,
    settings: Path | None = None,
    parameters: Path | None = None,
    encoding: str = "utf-8",
    decimal: DecimalMark | None = None,
    workers: int | None = None,
) -> None:
    """Predict non-response to an antidepressant in bipolar depression, at baseline and at week 2.

    Parameters
    ----------
    out
        The folder for report.html, metrics.csv, predictions.csv and the locked model.
    seed
        Fixes the simulated cohort, the split, the fits and the bootstrap.
    seeds
        Repeat the study with this many consecutive seeds, and report the spread.
    data
        Your cohort as CSV, Excel or Parquet, one row a patient. Without it a cohort is simulated and
        written as cohort.csv, which shows the columns.
    model
        An earlier run's folder. Its locked model is validated on --data, and nothing is fitted.
    settings
        The study's columns and models: an edited copy of a run's settings.toml.
    parameters
        The simulator's numbers: an edited copy of a run's parameters.toml.
    encoding
        Of a CSV file, such as cp1252.
    decimal
        The decimal mark, if the file's numbers could be read either way.
    workers
        How many analyses run at once; one a core by default. It changes no figure.
    """
    from iatro_jobs.cohort_study import NON_RESPONSE, Request

    spelling = Spelling(encoding, decimal=decimal)
    NON_RESPONSE.run(Request(out, seed, seeds, data, model, settings, parameters, spelling, workers))

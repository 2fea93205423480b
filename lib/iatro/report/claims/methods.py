"""The methods, worded from the settings that made the results."""

import polars as pl

from iatro.report.claims.results import Results
from iatro.report.claims.wording import counted, drug, listed, spaced, title
from iatro.report.page import Page, Strong
from iatro.settings.codes import CodeList
from iatro.settings.covariates import ALL_DAYS, Covariate
from iatro.settings.design import Cohort
from iatro.settings.drugs import DrugList
from iatro.settings.study import Study
from iatro.stats.odds_ratios import FALSE_DISCOVERY_RATE

_CONTROLS = {
    "risk-set": "admitted in the same calendar month with no record of the event so far",
    "never-case": "admitted in the same calendar month who never had the event",
    "cohort": "out of hospital on a day of the same calendar month, with no record of the event so far",
}
_MATCHED = {"disorders": "the cohort’s disorders", "charlson": "Charlson index"}
_COMPARATORS = {
    "no_drugs": "the same network without doses",
    "xgboost": "XGBoost",
    "random_forest": "a random forest",
}
_REFITS = (
    " Each pair was also fitted with the drug alone, with drugs as any use, and by the case’s ward. For each "
    "finding, a restricted cubic spline with knots at zero and at the 35th, 65th and 95th percentiles of the "
    "users’ doses was tested against the straight line by likelihood ratio."
)


def add_methods(page: Page, results: Results) -> None:
    study = results.study
    page.section("Methods")
    for heading, text in methods(study, trained=results["model_summary"].height > 0).items():
        page.paragraph(Strong(f"{heading}."), f" {text}")
    lists = [
        *(("Disorder", name, codes, "") for name, codes in study.cohort.disorders.items()),
        *(
            ("Event", name, codes, ", ".join(codes.roles or study.cases.roles))
            for name, codes in study.outcomes.items()
        ),
        *(("Comorbidity", name, codes, "") for name, codes in study.comorbidities.items()),
    ]
    rows = [(kind, title(name), _codes(codes), roles) for kind, name, codes, roles in lists]
    rows += [("Covariate", title(name), _covariate(each), "") for name, each in study.covariates.items()]
    columns = ("Kind", "Name", "ICD-10 codes, matched by prefix", "Diagnoses that make a case")
    page.table("code_lists", pl.DataFrame(rows, schema=columns, orient="row"), "Code lists")
    if results.notes:
        page.subsection("Notes from the run")
        page.bullets(results.notes)


def methods(study: Study, trained: bool = True) -> dict[str, str]:
    """Each paragraph, under its heading."""
    parts = {"Design": _design, "Matching": _matching, "Doses": _doses, "Odds ratios": _odds_ratios}
    return {
        name: worded(study) for name, worded in (parts | ({"Models": _models} if trained else {})).items()
    }


def period(study: Study) -> str:
    start, end = (day and f"{day.day} {day:%B %Y}" for day in (study.period.start, study.period.end))
    return f"from {start} to {end}" if end else f"from {start}"


def _codes(codes: CodeList | Covariate) -> str:
    return " ".join(codes.codes) + (f", except {' '.join(codes.except_codes)}" if codes.except_codes else "")


def _covariate(covariate: Covariate) -> str:
    sources = [_codes(covariate), _atc(covariate) * bool(covariate.atc), "from a file" * bool(covariate.file)]
    days = f", in the last {counted(covariate.days, 'day')}" if covariate.days < ALL_DAYS else ""
    return " or ".join(filter(None, sources)) + days


def _design(study: Study) -> str:
    cohort, window = study.cohort, counted(study.window_months, "month")
    run_in = study.window_months if cohort.run_in_months is None else cohort.run_in_months
    conditions = [
        f"at age {cohort.min_age} to {cohort.max_age}",
        f"at least {counted(run_in, 'month')} after entry" if run_in else "after entry",
    ]
    if run_in < study.window_months:
        conditions.append(f"at least {window} into the period")
    if cohort.no_stay_days:
        conditions.append(f"with no hospital day in the {counted(cohort.no_stay_days, 'day')} before")
    return (
        f"This is a nested case-control study of claims {period(study)}. People entered the cohort "
        f"{_entry(study.cohort)}. A case was an inpatient admission with the event, {listed(conditions)}, of "
        "someone with no earlier record of that event. Its first day is the index date."
    )


def _entry(cohort: Cohort) -> str:
    routes = {
        "condition": "a long-term condition",
        "stay": f"a hospital stay within {counted(cohort.stay_years, 'year')}",
        "stay_and_purchases": f"a stay within {counted(cohort.old_stay_years, 'year')} with "
        f"{counted(cohort.purchases, 'purchase')} of a related drug within "
        f"{counted(cohort.purchase_years, 'year')}",
    }
    ways = []
    if new := cohort.new_users:
        ways.append(
            f"at their first purchase under {_atc(new)} after {counted(new.washout_days, 'day')} with none"
        )
    if cohort.disorders:
        evidence = listed((routes[route] for route in cohort.routes), "or")
        ways.append(f"once they had {listed(map(spaced, cohort.disorders), 'or')}, shown by {evidence}")
    return ", ".join(ways)


def _atc(drugs: DrugList | Covariate) -> str:
    return f"ATC {', '.join(drugs.atc)}" + (
        f" (except {listed(drugs.except_atc)})" if drugs.except_atc else ""
    )


def _matching(study: Study) -> str:
    matching = study.matching
    unused = {
        "ward": matching.controls == "cohort",
        "disorders": not study.cohort.disorders,
        "comorbidities": not study.comorbidities,
    }
    exact = [name for name in matching.exact if not unused.get(name)]
    years = matching.age_tolerance_years
    age = f"age within {counted(years, 'year')}" if years else "age"
    variables = [*(_MATCHED.get(name, name) for name in exact), age]
    controls = "one control" if matching.ratio == 1 else f"up to {matching.ratio} controls"
    return (
        f"Each case was matched to {controls} from among members {_CONTROLS[matching.controls]}. They were "
        f"matched on {listed(variables)}, as known before the index date. Ties were broken with seed "
        f"{study.seed}."
    )


def _doses(study: Study) -> str:
    doses = study.doses
    groups = [f"{drug(study, name)}, {_atc(group)}" for name, group in study.groups.items()]
    pooled = f" Doses were added up, in dose units, within each group: {'; '.join(groups)}." if groups else ""
    end = f"{counted(doses.lag_days, 'day')} before the index date" if doses.lag_days else "the index date"
    return (
        f"The drugs studied were those under {_atc(study.drugs)}. Each purchase was spread evenly until the "
        f"next, if that came within {counted(doses.max_gap_days, 'day')}. Otherwise it lasted its labelled "
        f"supply or the mean of the latest intervals, or {counted(doses.lone_days, 'day')} if it stood "
        f"alone. Daily doses were averaged over each of {counted(study.window_months, 'month')} of 30 days "
        f"counted back from {end}, from earlier purchases only, and smoothed across neighbouring "
        f"months.{pooled}"
    )


def _odds_ratios(study: Study) -> str:
    fits = study.odds_ratios
    terms = ["hospital days 1-30, 31-90 and 91-180 before"] * fits.adjust_for_hospital_days
    terms += [f"the covariates {listed(map(spaced, study.covariates))}"] if study.covariates else []
    adjusted = f", adjusted for {', and for '.join(terms)}" if terms else ""
    if any(each.file for each in study.covariates.values()):
        adjusted += ". A covariate with missing values was entered with an indicator of them"
    cap = f" Doses were capped at the {fits.dose_cap_quantile:g} quantile among each drug’s users."
    return (
        "For each event, conditional logistic regression on the latest month’s smoothed dose took together "
        "every drug whose dose differed within at least "
        f"{counted(fits.min_discordant_sets, 'set')}{adjusted}.{cap * (fits.dose_cap_quantile < 1)} Firth’s "
        f"method was used {'to reduce small-sample bias' if fits.reduce_bias else 'under separation'}. "
        "Benjamini-Hochberg q-values were taken over all drugs and "
        f"events, the pooled events included. A finding has a q-value of {FALSE_DISCOVERY_RATE} or less."
        + _REFITS
        * fits.refit
    )


def _models(study: Study) -> str:
    models = study.models
    sizes = [str(size) for size in dict.fromkeys(models.hidden_sizes)]
    size = f"hidden size {listed(sizes, 'or')}{', chosen by five-fold AUC' * (len(sizes) > 1)}"
    sets = f"at most {models.max_sets:,} of the pooled sets" if models.max_sets else "the pooled sets"
    others = [_COMPARATORS[name] for name in models.comparators]
    size += "; states pooled over the months" if models.readout == "pooled" else ""
    compared = f" It was compared with {listed(others)}." if others else ""
    return (
        f"A bidirectional GRU ({size}) read each month’s doses and whether it held a hospital day, with "
        f"age, sex and disorders, on {sets}. It was trained in five folds with a learning rate of "
        f"{models.learning_rate:g} for at most {counted(models.max_epochs, 'epoch')}, stopping after "
        f"{models.patience} without improvement. A fifth of the people were held out for testing.{compared} "
        "SHAP values were estimated by expected gradients on the test subjects, against a background of "
        "training subjects."
    )

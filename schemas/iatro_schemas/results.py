"""What the models and the fits found."""

import polars as pl

from iatro_schemas.claims import ATC, PERSON_ID
from iatro_schemas.design import INDEX_DATE, MONTHS_BEFORE, OUTCOME
from iatro_schemas.table import FLAG, INT, LONG, REAL, TEXT, Column, Table

MODEL = Column("model", TEXT, "bigru, no_drugs, xgboost or random_forest")
FOLD = Column("fold", INT, "The fold held out for validation, 1 to 5")
FEATURE = Column("feature", TEXT, "An ATC code, in_hospital, age, female, or a disorder's name")
KIND = Column("kind", TEXT, "drug, hospital or static")
_VALUES = pl.List(pl.Float32())


def _measure(name: str, meaning: str) -> Column:
    return Column(name, REAL, meaning, optional=True)


MODEL_INPUTS = Table(
    "model_inputs",
    "The models' inputs, and their scaling as learnt outside `test`",
    ("feature",),
    (
        FEATURE,
        KIND,
        Column("position", INT, "Its place in `shap_values.by_feature`, from 0"),
        _measure("cap", "A drug's highest dose in mg a day; higher ones count as this"),
        Column("centre", REAL, "Taken from the value first; 0 but for age"),
        Column("scale", REAL, "The value is then divided by this"),
    ),
)

MODEL_SEARCH = Table(
    "model_search",
    "Each candidate setting on each fold",
    ("model", "value", "fold"),
    (
        MODEL,
        Column("setting", TEXT, "hidden_size, depth or leaf_size"),
        Column("value", INT, "The setting's value"),
        FOLD,
        _measure("auc", "Mean over the outcomes, on the fold held out"),
        _measure("mean_auc", "Its mean over the folds"),
        Column("chosen", FLAG, "This value has the model's highest mean"),
    ),
)

TRAINING_CURVE = Table(
    "training_curve",
    "The epochs of the networks that were kept",
    ("model", "fold", "epoch"),
    (
        MODEL,
        FOLD,
        Column("epoch", INT, "Counted from 1"),
        Column("train_loss", REAL, "Weighted cross-entropy during the epoch"),
        Column("validation_loss", REAL, "The same on the fold held out"),
        _measure("validation_auc", "Mean over the outcomes"),
        Column("is_best", FLAG, "This epoch's weights were kept"),
    ),
)

PREDICTIONS = Table(
    "predictions",
    "Each model's score for each test subject",
    ("model", "outcome", "person_id", "index_date"),
    (
        MODEL,
        OUTCOME,
        PERSON_ID,
        INDEX_DATE,
        Column("has_event", FLAG, "The subject is a case whose stay carries the outcome"),
        Column("probability", REAL, "From a matched, class-weighted sample: a score, not a risk"),
    ),
)

METRICS = Table(
    "metrics",
    "Each model on `test`, by outcome",
    ("model", "outcome"),
    (
        MODEL,
        OUTCOME,
        _measure("auc", "Area under the ROC curve"),
        _measure("auc_low", "Lower end of its 95% interval, resampling people"),
        _measure("auc_high", "Upper end"),
        _measure("sensitivity", "At the threshold"),
        _measure("specificity", "At the threshold"),
        _measure("threshold", "Youden's, on out-of-fold scores outside `test`"),
        Column("subjects", LONG, "Test subjects"),
        Column("events", LONG, "Those with the outcome"),
        Column("status", TEXT, "ok, or too_few_events, and then the measures are empty"),
    ),
)

MODEL_SUMMARY = Table(
    "model_summary",
    "Each model on `test`, over the outcomes that could be scored",
    ("model",),
    (
        MODEL,
        _measure("auc", "Mean over those outcomes"),
        _measure("auc_low", "Lower end of its 95% interval, resampling people"),
        _measure("auc_high", "Upper end"),
        _measure("gain", "Its AUC less that of no_drugs"),
        _measure("gain_low", "Lower end of the paired 95% interval"),
        _measure("gain_high", "Upper end"),
        Column("outcomes", INT, "Outcomes in the mean"),
        Column("setting", TEXT, "What the search chose, such as `hidden_size = 6`"),
        Column("parameters", INT, "Weights in one fold's network; empty for trees", optional=True),
        Column("train_subjects", LONG, "Subjects in the five folds"),
        Column("test_subjects", LONG, "Subjects in `test`"),
    ),
)

SHAP_VALUES = Table(
    "shap_values",
    "Each explained subject's expected gradients, summed over months and over features",
    ("outcome", "person_id", "index_date"),
    (
        OUTCOME,
        PERSON_ID,
        INDEX_DATE,
        Column("probability", REAL, "The biGRU's score"),
        Column("gap", REAL, "The sum of the values, less the score's distance from the background's mean"),
        Column("by_feature", _VALUES, "Signed sums over months, in the order of `model_inputs.position`"),
        Column("by_month", _VALUES, "Sums of absolute values over the monthly inputs; month 0 first"),
    ),
)

SHAP_FEATURES = Table(
    "shap_features",
    "How much each input moves the biGRU's score",
    ("outcome", "feature"),
    (
        OUTCOME,
        FEATURE,
        KIND,
        Column("importance", REAL, "Mean share of a subject's total absolute value; an outcome's sum to 1"),
        Column("rank", INT, "1 is the outcome's most important"),
        _measure(
            "direction", "Correlation of the input with its signed share: above 0, more raises the score"
        ),
        Column("months_to_half", INT, "Latest months that hold half of it; empty if static", optional=True),
    ),
)

SHAP_LEVELS = Table(
    "shap_levels",
    "Signed shares by the input's level, in place of a dot a person; no row for 10 people or fewer",
    ("outcome", "feature", "position"),
    (
        OUTCOME,
        FEATURE,
        Column("position", INT, "0 for none or no; 1 to 3 for thirds of the others; 3 for yes"),
        Column("level", TEXT, "none, low, middle, high; or no, yes"),
        Column("subjects", LONG, "Subjects at this level"),
        Column("share", REAL, "Their mean signed share"),
        Column("share_low", REAL, "Its lower quartile"),
        Column("share_high", REAL, "Its upper quartile"),
    ),
)

SHAP_MONTHS = Table(
    "shap_months",
    "How much each month moves the biGRU's score",
    ("outcome", "months_before"),
    (
        OUTCOME,
        MONTHS_BEFORE,
        Column("importance", REAL, "Mean share of a subject's monthly values; an outcome's sum to 1"),
        Column("cumulative", REAL, "The sum from month 0 to this one"),
        _measure("drug_importance", "The same share among doses alone, without hospital months"),
    ),
)

SHAP_SUMMARY = Table(
    "shap_summary",
    "Each outcome's explanation as a whole",
    ("outcome",),
    (
        OUTCOME,
        Column("subjects", LONG, "Test subjects explained"),
        Column("draws", INT, "Background draws for each"),
        Column("months_to_half", INT, "The latest months that together reach 50%", optional=True),
        Column("baseline", REAL, "The background's mean score"),
        Column("additivity_gap", REAL, "Mean absolute `shap_values.gap`"),
        _measure("relative_gap", "That, over the scores' mean absolute distance from the baseline"),
    ),
)

STATUSES = {
    "ok": "The likelihood has a maximum in this drug; the interval is Wald's",
    "separated": "The likelihood has no maximum in this drug; Firth's estimate is given",
    "too_few_sets": "The dose differs within too few sets",
    "not_estimable": "The dose is the same within every set",
    "collinear": "The dose cannot be told apart from other terms",
    "not_converged": "The fit did not settle",
    "overflow": "The odds ratio or its interval is too large a number; choose a smaller unit",
}

ODDS_RATIOS = Table(
    "odds_ratios",
    "Conditional logistic regression on month 0's smoothed dose",
    ("model", "outcome", "atc"),
    (
        OUTCOME,
        ATC,
        Column(
            "model", TEXT, "all: every drug, on the outcome's own sets. top10: the paper's, on pooled sets"
        ),
        Column("unit_mg_day", REAL, "The odds ratio is for this many more mg a day"),
        _measure("odds_ratio", "Empty unless the status is ok or separated"),
        _measure("ci_low", "Lower end of the 95% interval"),
        _measure("ci_high", "Upper end"),
        _measure("p_value", "Two-sided"),
        _measure("q_value", "Benjamini-Hochberg, over the model's drugs and outcomes"),
        Column("sets", LONG, "Matched sets in the fit"),
        Column("status", TEXT, "; ".join(f"{name}: {meaning}" for name, meaning in STATUSES.items())),
        _measure("log_odds_ratio", "For one unit"),
        _measure("standard_error", "Of the log odds ratio"),
        Column("discordant_sets", LONG, "Sets within which the dose differs"),
        Column("exposed_cases", LONG, "Cases with a dose above 0"),
        Column("exposed_controls", LONG, "Controls with a dose above 0"),
        Column("cap_mg_day", REAL, "Higher doses counted as this"),
        _measure("detectable_odds_ratio", "The smallest that gives p < 0.05 with 80% power, for one unit"),
        Column("is_indication", FLAG, "The study's `indications` list the drug as given for the outcome"),
    ),
)

_MEASURES = ("odds_ratio", "ci_low", "ci_high", "p_value", "log_odds_ratio", "standard_error")
_AS_IN_ODDS_RATIOS = (*_MEASURES, "sets", "discordant_sets", "status")

CHECKS = Table(
    "checks",
    "Each pair that has an `all` odds ratio, fitted in other ways on the same sets",
    ("fit", "outcome", "atc"),
    (
        OUTCOME,
        ATC,
        Column(
            "fit",
            TEXT,
            "crude: the drug alone. any_use: all drugs as yes or no. general_ward, psychiatric_ward: the "
            "sets whose case was admitted there",
        ),
        _measure("unit_mg_day", "The odds ratio is for this many more mg a day; empty for any_use"),
        *(column for column in ODDS_RATIOS.columns if column.name in _AS_IN_ODDS_RATIOS),
    ),
)

DOSE_RESPONSE = Table(
    "dose_response",
    "Each finding's odds ratio by dose, from a restricted cubic spline in the `all` model",
    ("outcome", "atc", "mg_day"),
    (
        OUTCOME,
        ATC,
        Column("mg_day", REAL, "From 0 to the users' 95th percentile"),
        Column("odds_ratio", REAL, "Against no dose"),
        Column("ci_low", REAL, "Lower end of the pointwise 95% interval"),
        Column("ci_high", REAL, "Upper end"),
        Column("p_nonlinear", REAL, "Likelihood-ratio test of the spline against a straight line"),
        Column("knots", INT, "3 or 4; the test has two fewer degrees of freedom"),
    ),
)

TRAIN_TABLES = (MODEL_INPUTS, MODEL_SEARCH, TRAINING_CURVE, PREDICTIONS, METRICS, MODEL_SUMMARY)
SHAP_TABLES = (SHAP_VALUES, SHAP_FEATURES, SHAP_LEVELS, SHAP_MONTHS, SHAP_SUMMARY)
TABLES = (*TRAIN_TABLES, *SHAP_TABLES, ODDS_RATIOS, CHECKS, DOSE_RESPONSE)

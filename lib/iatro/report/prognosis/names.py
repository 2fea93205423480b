"""What a reader sees for each model, analysis and metric."""

from typing import Any

from iatro.models.stacking import ENSEMBLE
from iatro.prognosis.comparison import META_ONLY
from iatro.prognosis.scoring import ORACLE, TREAT_ALL
from iatro.report.theme import BLUE, GREEN, INK, MUTED, ORANGE, PURPLE, SKY, VERMILION

ANALYSES = {
    "landmark": "Landmark analysis",
    "paper": "Paper's protocol (leaks)",
    "week2": "At week 2",
    "baseline": "At baseline",
}
METRICS = {
    "auc": "AUC",
    "f1": "F1",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "brier": "Brier",
}
MODELS = {
    ENSEMBLE: "Ensemble",
    "tcn": "TCN",
    "lstm": "LSTM",
    "random_forest": "Random forest",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "logistic": "Logistic",
    "length_only": "Length only",
    ORACLE: "Oracle",
    META_ONLY: "Ensemble, meta-learner only",
    TREAT_ALL: "Treat all",
}
_COLOURS = {
    ENSEMBLE: INK,
    "tcn": BLUE,
    "lstm": SKY,
    "random_forest": SKY,
    "xgboost": VERMILION,
    "lightgbm": BLUE,
    "logistic": GREEN,
    "length_only": PURPLE,
    ORACLE: ORANGE,
}
_DASHES = {ORACLE: "--", "length_only": "-.", TREAT_ALL: ":"}


def colour(model: str) -> str:
    return _COLOURS.get(model, MUTED)


def line(model: str) -> dict[str, Any]:
    """A model's line looks the same in every figure, and the stack's is on top."""
    width, layer = (2.2, 3) if model == ENSEMBLE else (1.2, 2)
    return {"color": colour(model), "ls": _DASHES.get(model, "-"), "lw": width, "zorder": layer}

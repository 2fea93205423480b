"""What is kept of each population, so that a run resumes and a summary needs no fit."""

import json
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from iatro_synth.claims.truth import true_effects
from iatro_synth.validation.plan import Trial

_TEXT, _INT, _REAL = pl.String(), pl.Int64(), pl.Float64()
_ESTIMATES = ("unit_mg_day", "log_odds_ratio", "standard_error", "ci_low", "ci_high", "p_value", "q_value")
_TRAINED = {"analysis": _TEXT, "training": _INT, "outcome": _TEXT}

# But for `dose_totals`, these are the lake's tables, cut down and marked with their analysis.
COLUMNS: dict[str, dict[str, pl.DataType]] = {
    "odds_ratios": dict.fromkeys(("analysis", "doses", "model", "outcome", "atc", "status"), _TEXT)
    | {"sets": _INT}
    | dict.fromkeys(_ESTIMATES, _REAL),
    "shap_features": _TRAINED | {"feature": _TEXT, "rank": _INT, "months_to_half": _INT},
    "shap_months": _TRAINED | {"months_before": _INT, "drug_importance": _REAL},
    "metrics": _TRAINED | {"model": _TEXT, "auc": _REAL},
    "dose_totals": {
        "analysis": _TEXT,
        "recent_stay": pl.Boolean(),
        "atc": _TEXT,
        "claims": _REAL,
        "true": _REAL,
    },
}
_RECIPE = "recipe.json"


@dataclass(frozen=True)
class Saved:
    root: Path
    method: Mapping[str, Any]
    """Which version of the pipeline made them. Results of another are made again."""

    def has(self, trial: Trial) -> bool:
        path = self._folder(trial) / _RECIPE
        return path.is_file() and path.read_text(encoding="utf-8") == self._recipe(trial)

    def write(self, trial: Trial, results: Iterable[tuple[str, pl.DataFrame]]) -> None:
        tables = {name: [pl.DataFrame(schema=columns)] for name, columns in COLUMNS.items()}
        for name, rows in results:
            tables[name].append(rows.select(pl.col(key).cast(kind) for key, kind in COLUMNS[name].items()))
        folder = self._folder(trial)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for name, parts in tables.items():
            pl.concat(parts).write_csv(folder / f"{name}.csv")
        # Written last, so that a folder which has it is whole.
        (folder / _RECIPE).write_text(self._recipe(trial), encoding="utf-8")

    def read(self, trials: Iterable[Trial]) -> dict[str, pl.DataFrame]:
        """Each table and the planted `effects`, of all these trials, by `experiment` and `seed`."""
        tables: dict[str, list[pl.DataFrame]] = {name: [] for name in (*COLUMNS, "effects")}
        for trial in trials:
            own = {
                name: pl.read_csv(self._folder(trial) / f"{name}.csv", schema=columns)
                for name, columns in COLUMNS.items()
            }
            for name, rows in (own | {"effects": true_effects(trial.scenario.parameters)}).items():
                which = {"experiment": pl.lit(trial.experiment), "seed": pl.lit(trial.scenario.seed, _INT)}
                tables[name].append(rows.with_columns(**which))
        return {name: pl.concat(parts) for name, parts in tables.items()}

    def _folder(self, trial: Trial) -> Path:
        return self.root / "populations" / trial.name

    def _recipe(self, trial: Trial) -> str:
        return json.dumps({"method": self.method, **trial.recipe()}, indent=1)

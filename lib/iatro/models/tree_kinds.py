"""A random forest, XGBoost and LightGBM for one outcome, each kept in a form that needs no pickle."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import lightgbm
import numpy as np
import xgboost
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from iatro.models.preparation import Scaler
from iatro.models.recipes import Options
from iatro.models.samples import Arrays, Model, Samples, nested, part_of
from iatro.stats.metrics import Floats

# What the three libraries raise for an option that they cannot take.
REFUSALS = (ValueError, TypeError, lightgbm.basic.LightGBMError)
_LEAF = -1


@dataclass(frozen=True)
class TreeModel(Model):
    scaler: Scaler
    stored: Arrays
    # What the search chose, for the report. Prediction does not need it.
    options: Options = field(default_factory=dict)

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        return cls(Scaler(**part_of(arrays, "scaler")), part_of(arrays, "trees"))

    @staticmethod
    @abstractmethod
    def grow(table: Floats, labels: Floats, trees: int, options: Options, seed: int) -> Arrays:
        """Fit on a table with no missing value."""

    @abstractmethod
    def native(self) -> Any:
        """The trees as their own library, and shap, take them."""

    def inputs(self, samples: Samples) -> NDArray[np.float32]:
        """In single precision, as scikit-learn, XGBoost and shap compare values with thresholds."""
        return self.scaler.filled(samples.table).astype(np.float32)

    def arrays(self) -> Arrays:
        return nested({"scaler": self.scaler.arrays(), "trees": self.stored})


class XGBoost(TreeModel):
    @staticmethod
    def grow(table: Floats, labels: Floats, trees: int, options: Options, seed: int) -> Arrays:
        fixed = {"objective": "binary:logistic", "seed": seed, "nthread": 1, "validate_parameters": True}
        booster = xgboost.train({**options, **fixed}, xgboost.DMatrix(table, labels, nthread=1), trees)
        return {"booster": np.frombuffer(booster.save_raw("ubj"), dtype=np.uint8)}

    def native(self) -> xgboost.Booster:
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.stored["booster"].tobytes()))

    def scores(self, samples: Samples) -> Floats:
        margins = self.native().inplace_predict(self.inputs(samples), predict_type="margin")
        return np.asarray(margins, dtype=np.float64)

    def parameters(self) -> int:
        return sum(tree.count("leaf=") for tree in self.native().get_dump())


class LightGBM(TreeModel):
    @staticmethod
    def grow(table: Floats, labels: Floats, trees: int, options: Options, seed: int) -> Arrays:
        fixed = {"objective": "binary", "seed": seed, "num_threads": 1, "verbosity": -1}
        repeatable = {"deterministic": True, "force_col_wise": True}
        booster = lightgbm.train({**options, **fixed, **repeatable}, lightgbm.Dataset(table, labels), trees)
        return {"booster": np.frombuffer(booster.model_to_string().encode(), dtype=np.uint8)}

    def native(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.stored["booster"].tobytes().decode())

    def scores(self, samples: Samples) -> Floats:
        return np.asarray(self.native().predict(self.inputs(samples), raw_score=True))

    def parameters(self) -> int:
        return sum(tree["num_leaves"] for tree in self.native().dump_model()["tree_info"])


class Forest(TreeModel):
    """Its trees add up as probabilities, so those are its scores. Nodes are stored tree after tree."""

    @staticmethod
    def grow(table: Floats, labels: Floats, trees: int, options: Options, seed: int) -> Arrays:
        forest = RandomForestClassifier(trees, random_state=seed, **options).fit(table, labels)
        grown = [tree.tree_ for tree in forest.estimators_]
        parts = ("children_left", "children_right", "feature", "threshold")
        return {
            **{part: np.concatenate([getattr(tree, part) for tree in grown]) for part in parts},
            "risk": np.concatenate([tree.value[:, 0, 1] for tree in grown]),
            "roots": np.cumsum([0, *(tree.node_count for tree in grown[:-1])]),
        }

    def native(self) -> dict[str, Any]:
        nodes, roots = self.stored, self.stored["roots"]
        columns = {
            **{part: nodes[part] for part in ("children_left", "children_right")},
            "children_default": nodes["children_left"],
            "features": nodes["feature"],
            "thresholds": nodes["threshold"],
            "values": nodes["risk"][:, None] / len(roots),
            "node_sample_weight": np.ones(len(nodes["risk"])),
        }
        by_tree = zip(*(np.split(column, roots[1:]) for column in columns.values()), strict=True)
        return {
            "trees": [dict(zip(columns, tree, strict=True)) for tree in by_tree],
            "input_dtype": np.float32,
        }

    def scores(self, samples: Samples) -> Floats:
        table, nodes = self.inputs(samples), self.stored
        roots = nodes["roots"]
        reached = np.tile(roots, (len(table), 1))
        rows, trees = np.nonzero(nodes["children_left"][reached] != _LEAF)
        while len(rows):
            at = reached[rows, trees]
            goes_left = table[rows, nodes["feature"][at]] <= nodes["threshold"][at]
            at = roots[trees] + np.where(goes_left, nodes["children_left"][at], nodes["children_right"][at])
            reached[rows, trees] = at
            goes_on = nodes["children_left"][at] != _LEAF
            rows, trees = rows[goes_on], trees[goes_on]
        return np.asarray(nodes["risk"][reached].mean(axis=1))

    def risks(self, samples: Samples) -> Floats:
        return self.scores(samples)

    def parameters(self) -> int:
        return int((self.stored["children_left"] == _LEAF).sum())


TREE_KINDS: dict[str, type[TreeModel]] = {"random_forest": Forest, "xgboost": XGBoost, "lightgbm": LightGBM}

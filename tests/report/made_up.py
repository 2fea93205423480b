"""A small study's results, written by hand, and readers for the report made from them."""

import base64
import re
from datetime import date
from html.parser import HTMLParser
from xml.etree import ElementTree

import polars as pl

from iatro.report.claims.compose import write_report
from iatro.report.claims.results import TABLES, Results
from iatro.settings.study import Study
from iatro_schemas.catalogue import TABLES as SCHEMAS

LITHIUM, CLOZAPINE, DIAZEPAM = "N05AN01", "N05AH02", "N05BA01"
STEPS = ("In the claims", "Not a twin", "No earlier record", "Admitted with it", "Matched to a control")


def study(**settings):
    period = {"start": date(2020, 1, 1), "end": date(2021, 12, 31)}
    outcomes = {"seizures": ["R568"], "thyroid_disorder": ["E03"]}
    return Study.model_validate({"name": "main", "period": period, "outcomes": outcomes} | settings)


def table(name, rows):
    return pl.DataFrame(list(rows), SCHEMAS[name].schema)


def attrition(**persons):
    counts = {
        "seizures": (9000, 8800, 8000, 700, 650),
        "thyroid_disorder": (9000, 8800, 8200, 500, 420),
        "any": (9000, 8800, 7500, 1100, 1000),
    } | persons
    rows = [
        {"outcome": outcome, "position": position, "step": step, "persons": count}
        for outcome, remaining in counts.items()
        for position, (step, count) in enumerate(zip(STEPS, remaining, strict=True))
    ]
    return table("attrition", rows)


def balance(**means):
    means = {"age": 41.26, "sex": 0.473, "bipolar": 0.48, "schizophrenia": 0.62, "charlson": 0.25} | means
    rows = (
        {"outcome": "any", "variable": name, "cases": x, "controls": x, "smd": 0} for name, x in means.items()
    )
    return table("balance", rows)


def estimate(outcome, atc, ratio, q, **more):
    usual = {"model": "all", "unit_mg_day": 100, "status": "ok", "log_odds_ratio": 0.5, "standard_error": 0.1}
    counts = {"sets": 400, "discordant_sets": 177, "exposed_cases": 123, "exposed_controls": 61}
    measures = {
        "odds_ratio": ratio,
        "ci_low": ratio * 0.8,
        "ci_high": ratio * 1.25,
        "p_value": q / 4,
        "q_value": q,
    }
    return {"outcome": outcome, "atc": atc} | usual | counts | measures | more


ESTIMATES = (
    estimate("thyroid_disorder", LITHIUM, 2.4, 1e-9, unit_mg_day=400),
    estimate("seizures", CLOZAPINE, 1.6, 0.012),
    estimate("seizures", DIAZEPAM, 0.4, 0.04, status="separated"),
    estimate("seizures", LITHIUM, 1.2, 0.051),
    estimate("any", "N05AH04", 1.2, 0.03),
    estimate("seizures", LITHIUM, 3.2, 0.001, model="top10"),
    {
        "outcome": "thyroid_disorder",
        "atc": DIAZEPAM,
        "model": "all",
        "status": "too_few_sets",
        "unit_mg_day": 10,
    },
)


def _refits():
    def fit(name, atc, ratio, **more):
        row = estimate("seizures", atc, ratio, 0.01, fit=name, **more)
        return {column: row.get(column) for column in SCHEMAS["checks"].schema}

    curve = {"outcome": "thyroid_disorder", "atc": LITHIUM, "p_nonlinear": 0.31, "knots": 4}
    return {
        "checks": [
            fit("crude", CLOZAPINE, 1.7),
            fit("any_use", CLOZAPINE, 1.1, unit_mg_day=None),
            fit("general_ward", CLOZAPINE, 0.9),
            fit("psychiatric_ward", CLOZAPINE, 8.88, discordant_sets=9),
        ],
        "dose_response": [
            curve | {"mg_day": mg, "odds_ratio": ratio, "ci_low": ratio**0.8, "ci_high": ratio**1.2}
            for mg, ratio in ((0, 1), (400, 2.2), (800, 5.5))
        ],
    }


def _models():
    aucs = {"auc": 0.6412, "auc_low": 0.6, "auc_high": 0.68}
    gain = {"gain": 0.05, "gain_low": 0.02, "gain_high": 0.08}
    sizes = {"setting": "hidden_size = 6", "outcomes": 1, "train_subjects": 1600, "test_subjects": 400}
    scores = {"sensitivity": 7 / 93, "specificity": 0.6, "subjects": 400, "events": 93, "status": "ok"}
    losses = {"train_loss": 0.1, "validation_loss": 0.2, "validation_auc": 0.6, "is_best": True}
    return {
        "model_summary": [{"model": "bigru"} | aucs | gain | sizes, {"model": "no_drugs"} | aucs | sizes],
        "metrics": [{"model": "bigru", "outcome": "seizures"} | aucs | scores],
        "training_curve": [{"model": "bigru", "fold": 1, "epoch": epoch} | losses for epoch in (1, 2)],
    }


def _explanation():
    features = (
        ("thyroid_disorder", LITHIUM, "drug", 0.3, 1, 0.9, 8),
        ("seizures", CLOZAPINE, "drug", 0.01, 14, 0.9, 2),
        ("seizures", DIAZEPAM, "drug", 0.1, 2, 0.5, 3),
        ("seizures", "age", "static", 0.2, 1, None, None),
    )
    level = {"position": 3, "level": "high", "subjects": 393, "share": 0.2}
    whole = {
        "subjects": 400,
        "draws": 200,
        "months_to_half": 3,
        "additivity_gap": 0.0042,
        "relative_gap": 0.07,
    }
    return {
        "shap_features": [dict(zip(SCHEMAS["shap_features"].schema, row, strict=True)) for row in features],
        "shap_levels": [{"outcome": "thyroid_disorder", "feature": LITHIUM} | level],
        "shap_months": [{"outcome": "seizures", "months_before": n, "importance": 0.5} for n in (0, 1)],
        "shap_summary": [{"outcome": name} | whole for name in ("seizures", "thyroid_disorder")],
    }


def _quality():
    months = {(2020, 1): (1234, None), (2020, 2): (7, "gap"), (2021, 12): (804, "incomplete")}
    months |= {(2022, 1): (11, "incomplete")}
    accounts = (
        ("loaded", None, 2056),
        ("rejected", "date: not a date", 3),
        ("filtered", "for information", 42),
    )
    faults = {"imputed_lines": 195, "undosed_lines": 0, "implausible_lines": 4, "lone_cancellations": 0}
    return {
        "volumes": [
            {"source": "dispensations", "month": date(*month, 1), "rows": rows, "flag": flag}
            for month, (rows, flag) in months.items()
        ],
        "accounts": [{"kind": "ER_PHA_F", "state": s, "reason": r, "rows": n} for s, r, n in accounts],
        "drug_quality": [{"atc": LITHIUM, "lines": 1996} | faults],
    }


def results(settings=None, tables=None, **fields):
    """Every table filled. `tables` replaces some, as frames or rows."""
    rows = only(odds_ratios=ESTIMATES, **_refits())
    rows |= _models() | _explanation() | _quality() | (tables or {})
    frames = {
        name: each if isinstance(each, pl.DataFrame) else table(name, each) for name, each in rows.items()
    }
    return Results(study(**settings or {}), frames, **fields)


def only(**tables):
    """The `tables` of a study in which all others are empty."""
    return dict.fromkeys(TABLES, ()) | {"attrition": attrition(), "balance": balance()} | tables


class Report(HTMLParser):
    """What a reader can get out of a written report."""

    def __init__(self, folder, made_from=None):
        super().__init__()
        if made_from is not None:
            write_report(made_from, folder)
        self.path, self.files = folder / "report.html", folder / "report_files"
        self.tags, self.links, self._words = set(), [], []
        self.html = self.path.read_text(encoding="utf-8")
        self.feed(re.sub(r"<style>.*?</style>", "", self.html, flags=re.DOTALL))
        self.text = " ".join("".join(self._words).split())
        self.findings = (self.files / "findings.txt").read_text(encoding="utf-8")

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self._words.append(" | " if tag in ("td", "th") else "")

    def handle_data(self, data):
        self._words.append(data)

    def csv(self, name):
        return pl.read_csv(self.files / f"{name}.csv")

    def drawn(self, name):
        """The texts of a figure, which must be well-formed XML."""
        texts = ElementTree.parse(self.files / f"{name}.svg").iterfind(".//{*}text")
        return ["".join(text.itertext()) for text in texts]

    def everything(self):
        """The page, the figures embedded in it, and every file."""
        embedded = [base64.b64decode(link.split(",")[1]).decode() for link in self.links if "base64" in link]
        return [self.text, *embedded, *(path.read_text(encoding="utf-8") for path in self.files.iterdir())]

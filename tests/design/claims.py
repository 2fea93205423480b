"""Small sets of claims, written out or generated, and the four stages run on them as the jobs do."""

import random
import zlib
from dataclasses import dataclass, field, fields
from datetime import date, timedelta

import polars as pl
from hypothesis import strategies as st

from iatro.design.attrition import added_up, outcome_attrition
from iatro.design.balance import balance, unmatched_balance
from iatro.design.candidates import find_candidates
from iatro.design.cohort import select_cohort
from iatro.design.covariates import from_claims, from_files
from iatro.design.doses import monthly_doses
from iatro.design.matching import independent_by, match
from iatro.design.windows import subject_windows
from iatro.settings.design import DesignSettings
from iatro_schemas import claims as schemas

START, END = date(2015, 1, 1), date(2019, 12, 31)
CLOZAPINE, LITHIUM, DIAZEPAM, PARACETAMOL = "N05AH02", "N05AN01", "N05BA01", "N02BE01"


def day(given):
    return date.fromisoformat(given) if isinstance(given, str) else given


def settings(**sections):
    return DesignSettings.model_validate(sections)


@dataclass
class Claims:
    persons: list = field(default_factory=list)
    conditions: list = field(default_factory=list)
    stays: list = field(default_factory=list)
    diagnoses: list = field(default_factory=list)
    dispensations: list = field(default_factory=list)

    def person(self, who, born="1980-06-01", sex="F", died=None, twin=False):
        row = {"sex": sex, "birth_date": day(born), "death_date": day(died), "twin": twin}
        self.persons.append({"person_id": who, **row})
        return self

    def member(self, who, **traits):
        return self.person(who, **traits).condition(who, "F200", "2010-01-01")

    def condition(self, who, icd10, start, end=None):
        row = {"icd10": icd10, "start_date": day(start), "end_date": day(end)}
        self.conditions.append({"person_id": who, **row})
        return self

    def stay(self, who, admitted, *codes, nights=2, ward="general", kind="inpatient", stay_id=None):
        """A code is primary unless given with its role. A stay with `nights=None` is still open."""
        ids = {"stay_id": stay_id or f"s{len(self.stays)}-{who}", "person_id": who}
        discharged = None if nights is None else day(admitted) + timedelta(nights)
        self.stays.append(
            {**ids, "admitted": day(admitted), "discharged": discharged, "ward": ward, "kind": kind}
        )
        for code in codes:
            icd10, role = (code, "primary") if isinstance(code, str) else code
            self.diagnoses.append({**ids, "icd10": icd10, "role": role})
        return self

    def buy(self, who, on, mg=3000, atc=CLOZAPINE, supply=None):
        row = {"date": day(on), "atc": atc, "mg": float(mg), "supply_days": supply, "mg_imputed": False}
        self.dispensations.append({"claim_id": str(len(self.dispensations)), "person_id": who, **row})
        return self

    def frames(self):
        declared = {table.name: table.schema for table in schemas.TABLES}
        return {f.name: pl.DataFrame(getattr(self, f.name), schema=declared[f.name]) for f in fields(self)}


def by(key, step, tables, names, buckets=1, **arguments):
    """Stands in for the lake: whole keys go to buckets, in shuffled order if there are several."""
    parts = []
    for bucket in range(buckets):
        share = {name: tables[name] for name in names.split()}
        if buckets > 1:
            share = {name: _bucket(frame, key, bucket, buckets) for name, frame in share.items()}
        parts.append(step(**share, **arguments))
    return {name: pl.concat(part[name] for part in parts) for name in parts[0]}


def _bucket(frame, key, bucket, buckets):
    mine = pl.Series([zlib.crc32(str(each).encode()) % buckets == bucket for each in frame[key]], dtype=bool)
    return frame.filter(mine).sample(fraction=1, shuffle=True, seed=buckets)


def through_cohort(claims, study=None, buckets=1):
    tables, study = claims.frames(), study or settings()
    names = "persons conditions stays diagnoses dispensations"
    tables |= by("person_id", select_cohort, tables, names, buckets, rules=study.cohort, start=START, end=END)
    return tables | {"cohort_attrition": added_up(tables["counts"])}


def through_doses(claims, study=None, buckets=1):
    tables, study = through_cohort(claims, study, buckets), study or settings()
    return tables | by(
        "person_id", monthly_doses, tables, "cohort persons dispensations", buckets, settings=study
    )


def through_match(claims, study=None, buckets=1, seed=1):
    tables, study = through_cohort(claims, study, buckets), study or settings()
    names, common = (
        "cohort cohort_disorders persons conditions stays diagnoses",
        {"settings": study, "seed": seed},
    )
    tables |= by("person_id", find_candidates, tables, names, buckets, **common, start=START, end=END)
    tables |= by(independent_by(study.matching), match, tables, "candidates", buckets, **common)
    attrition = outcome_attrition(tables["cohort_attrition"], tables["counts"], tables["matched_sets"], study)
    return tables | {
        "attrition": attrition,
        "balance": balance(tables["matched_sets"], study),
        "unmatched_balance": unmatched_balance(tables["matched_sets"], tables["unmatched_cases"], study),
    }


def windows(claims, subjects, study=None, buckets=1):
    rows, schema = (
        [(who, day(index)) for who, index in subjects],
        {"person_id": pl.String, "index_date": pl.Date},
    )
    tables = claims.frames() | {"matched_sets": pl.DataFrame(rows, schema, orient="row")}
    names, study = "matched_sets dispensations stays", study or settings()
    listed = {name: each for name, each in study.covariates.items() if each.file is None}
    coded = by("person_id", from_claims, tables, f"{names} conditions diagnoses", buckets, covariates=listed)
    covariates = pl.concat([coded["covariates"], from_files(tables["matched_sets"], study.covariates)])
    return by("person_id", subject_windows, tables, names, buckets, settings=study) | {
        "covariates": covariates
    }


def generated(seed, people=40):
    """Few months, ages and codes, so that strata fill and dates meet the rules' boundaries."""
    rng, claims = random.Random(seed), Claims()
    for who in (f"p{number}" for number in range(people)):
        claims.person(
            who,
            born=rng.choice([None, "2000-02-29", "1952-03-02", *[f"198{n}-03-01" for n in range(3)] * 8]),
            sex=rng.choice([None, *"FFFFFFFFFFFFFFFFMMMM"]),
            died=_any_day(rng) if rng.random() < 0.1 else None,
            twin=rng.random() < 0.03,
        )
        if rng.random() < 0.7:
            claims.condition(who, "F200", "2012-05-01")
        if rng.random() < 0.4:
            begun = _any_day(rng)
            claims.condition(who, _any_code(rng), begun, rng.choice([None, begun + timedelta(365)]))
        _add_stays(rng, claims, who)
        _add_purchases(rng, claims, who)
    return claims


def _any_day(rng):
    first = date(rng.randint(2009, 2020), rng.choice([1, 3, 7]), 1)
    return first + timedelta(rng.choice([-1, 0, 0, 1, 30]))


def _any_code(rng):
    return rng.choice(["F200", "F25", "F311", "F311", "K590", "J189", "G409", "E119", "E112", "F051", "Z000"])


def _add_stays(rng, claims, who):
    for _ in range(rng.randint(0, 7)):
        crowded = rng.random() < 0.7
        codes = rng.choices(["K590", "J189", "Z000"], [1, 1, 9], k=2) if crowded else [_any_code(rng)]
        claims.stay(
            who,
            date(2018, 2, 26) + timedelta(rng.randint(0, 8)) if crowded else _any_day(rng),
            *{code: rng.choice(["primary", "related", "associated"]) for code in codes}.items(),
            nights=rng.choice([0, 0, 0, 1, 1, 2, 2, 45, None]),
            ward=rng.choice(["general"] * 3 + ["psychiatric"]),
            kind=rng.choice(["inpatient"] * 6 + ["day", "aftercare"]),
        )


def _add_purchases(rng, claims, who):
    for atc in rng.sample([CLOZAPINE, LITHIUM, DIAZEPAM, PARACETAMOL], 2):
        on = date(rng.randint(2013, 2017), 1, 1)
        for _ in range(rng.randint(0, 14)):
            mg, supply = rng.choice([0.1, 0.3, 7.5, 3000]), rng.choice([None, None, None, 14, 400])
            claims.buy(who, on, mg, atc, supply)
            if rng.random() < 0.15:
                claims.buy(who, on, -rng.choice([mg, mg, 0.2]), atc, supply)
            on += timedelta(rng.choice([0, 1, 5, 28, 30, 31, 61, 180, 181, 185, 700]))


seeds = st.integers(0, 2**32)
dose_rules = st.fixed_dictionaries(
    {"max_gap_days": st.sampled_from([180, 180, 10, 1000]), "lag_days": st.sampled_from([0, 0, 1, 45])}
)
entry_rules = st.sampled_from(
    [
        {},
        {},
        {"no_stay_days": 3},
        {"run_in_months": 1, "no_stay_days": 40},
        {"run_in_months": 0, "disorders": {}, "new_users": {"atc": ["N"], "washout_days": 30}},
    ]
)
matching_rules = st.fixed_dictionaries(
    {
        "controls": st.sampled_from(["risk-set", "never-case", "cohort"]),
        "ratio": st.sampled_from([1, 2, 5]),
        "age_tolerance_years": st.sampled_from([0, 1, 60]),
        "exact": st.sampled_from(
            [["ward", "sex", "disorders", "comorbidities", "charlson"], ["ward"], ["sex"]]
        ),
    }
)

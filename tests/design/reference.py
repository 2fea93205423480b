"""The method in slow, obvious Python: day by day and row by row. It shares only the settings and the hash."""

import calendar
import math
from collections import defaultdict
from datetime import date, timedelta
from fractions import Fraction

import polars as pl

from design.claims import END, START
from iatro.draws import draw

DAY = timedelta(1)


def plus_months(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def age(born, on):
    return on.year - born.year - ((on.month, on.day) < (born.month, born.day))


def of(rows, who):
    return [row for row in rows if row["person_id"] == who]


def holds(code_list, code):
    return code.startswith(code_list.codes) and not code.startswith(code_list.except_codes)


def purchases(claims, who, prefixes, exceptions, before=date.max):
    """{atc: [(day, mg, supply_days)]}"""
    net = defaultdict(lambda: defaultdict(Fraction))
    for line in of(claims.dispensations, who):
        if (
            line["atc"].startswith(prefixes)
            and not line["atc"].startswith(exceptions)
            and line["date"] < before
        ):
            net[line["atc"], line["date"]][line["supply_days"] or 0] += Fraction(str(line["mg"]))
    found = defaultdict(list)
    for (atc, day), by_supply in sorted(net.items()):
        if sum(by_supply.values()) > 0:
            found[atc].append(
                (day, float(sum(by_supply.values())), max(s for s in by_supply if by_supply[s] > 0))
            )
    return found


def bought_on(claims, who, prefixes, exceptions):
    return {day for each in purchases(claims, who, prefixes, exceptions).values() for day, _, _ in each}


def daily_mg(bought, max_gap):
    mg_on, intervals = defaultdict(float), []
    for place, (day, mg, supply) in enumerate(bought):
        gap = (bought[place + 1][0] - day).days if place + 1 < len(bought) else math.inf
        if gap <= max_gap:
            days = gap
            intervals.append(gap)
        else:
            last = intervals[-3:]
            days = supply or (max(math.ceil(sum(last) / len(last)), 7) if last else 30)
            intervals = []
        for offset in range(days):
            mg_on[day + offset * DAY] += mg / days
    return mg_on


def monthly_doses(claims, study):
    """{(person, atc, month): (mg_day, smoothed)}"""
    rows = {}
    for who in cohort(claims, study):
        died = of(claims.persons, who)[0]["death_date"] or date.max
        for atc, bought in purchases(claims, who, study.drugs.atc, study.drugs.except_atc).items():
            dose = defaultdict(float)
            for day, mg in daily_mg(bought, study.doses.max_gap_days).items():
                dose[day.replace(day=1)] += mg / calendar.monthrange(day.year, day.month)[1]
            for month in {plus_months(used, step) for used in dose for step in (-1, 0, 1)}:
                smoothed = (dose[plus_months(month, -1)] + 4 * dose[month] + dose[plus_months(month, 1)]) / 6
                if month <= died:
                    rows[who, atc, month] = (dose[month], smoothed)
    return rows


def exposure_window(claims, who, index, study):
    """{(atc, months_before): smoothed}"""
    rows, cut = {}, index - study.doses.lag_days * DAY
    for atc, bought in purchases(claims, who, study.drugs.atc, study.drugs.except_atc, cut).items():
        dose = defaultdict(float)
        for day, mg in daily_mg(bought, study.doses.max_gap_days).items():
            if day < cut:
                dose[((cut - day).days - 1) // 30] += mg / 30
        for back in range(study.window.months):
            if smoothed := (dose[back + 1] + 4 * dose[back] + dose[max(back - 1, 0)]) / 6:
                rows[atc, back] = smoothed
    return rows


def in_hospital(stays, day):
    return any(s["kind"] != "day" and s["admitted"] <= day <= (s["discharged"] or date.max) for s in stays)


def hospital_window(claims, who, index, study):
    stays, lag = of(claims.stays, who), study.doses.lag_days
    days = [back for back in range(1, 1000) if in_hospital(stays, index - back * DAY)]
    counts = [sum(near <= back <= far for back in days) for near, far in ((1, 30), (31, 90), (91, 180))]
    return *counts, sorted({(back - lag - 1) // 30 for back in days} & set(range(study.window.months)))


def coded_stays(claims, who):
    stays = {stay["stay_id"]: stay for stay in of(claims.stays, who)}
    return [stays[diagnosis["stay_id"]] | diagnosis for diagnosis in of(claims.diagnoses, who)]


def first_met(claims, who, disorder):
    conditions = [c for c in of(claims.conditions, who) if holds(disorder, c["icd10"])]
    discharges = [
        s["discharged"]
        for s in coded_stays(claims, who)
        if s["discharged"] and holds(disorder, s["icd10"])
        if s["role"] != "associated" or s["ward"] == "psychiatric"
    ]
    dates = bought_on(claims, who, disorder.drugs, disorder.except_drugs)
    # A route can first be met only when the period starts or when something is recorded.
    for day in sorted({START, *discharges, *dates, *(c["start_date"] for c in conditions)}):
        if not START <= day <= END:
            continue
        if any(c["start_date"] <= day <= (c["end_date"] or date.max) for c in conditions):
            return day, "condition"
        if any(left <= day <= plus_months(left, 24) for left in discharges):
            return day, "stay"
        treated = sum(on <= day <= plus_months(on, 12) for on in dates) >= 3
        if treated and any(left <= day <= plus_months(left, 60) for left in discharges):
            return day, "stay_and_purchases"
    return None


def cohort(claims, study):
    """{person: {disorder: (met_date, route)}}"""
    members = {}
    for person in claims.persons:
        who, alive = person["person_id"], (person["death_date"] or START) >= START
        met = {name: first_met(claims, who, each) for name, each in study.cohort.disorders.items()}
        ill = any(met.values()) or not met
        if ill and person["sex"] and person["birth_date"] and alive and not person["twin"]:
            members[who] = {name: found for name, found in met.items() if found}
    return members


def entry_dates(claims, study):
    """{person: entry_date}"""
    entries, rules = {}, study.cohort.new_users
    for who, met in cohort(claims, study).items():
        ill_from = min((day for day, _ in met.values()), default=START)
        if rules is None:
            entries[who] = ill_from
            continue
        dates, washout = bought_on(claims, who, rules.atc, rules.except_atc), rules.washout_days * DAY
        for day in sorted(dates):
            if max(ill_from, START + washout) <= day <= END and not any(
                day - washout <= d < day for d in dates
            ):
                entries.setdefault(who, day)
    return entries


def covariate(claims, who, index, rules):
    first = index - rules.days * DAY
    days = [s["discharged"] for s in coded_stays(claims, who) if s["discharged"] and holds(rules, s["icd10"])]
    days += bought_on(claims, who, rules.atc, rules.except_atc)
    conditions = [c for c in of(claims.conditions, who) if holds(rules, c["icd10"])]
    return any(first <= day < index for day in days) or any(
        c["start_date"] < index and (c["end_date"] or index) >= first for c in conditions
    )


def eligible(claims, person, entry, index, study):
    rules, stays = study.cohort, of(claims.stays, person["person_id"])
    run_in = 18 if rules.run_in_months is None else rules.run_in_months
    return (
        max(plus_months(entry, run_in), plus_months(START, 18), entry + DAY) <= index <= END
        and 18 <= age(person["birth_date"], index) <= 65
        and not any(in_hospital(stays, index - back * DAY) for back in range(1, rules.no_stay_days + 1))
    )


def hashes(seed, purpose, keys):
    texts = pl.DataFrame({"key": ["|".join(map(str, key)) for key in keys]}, schema={"key": pl.String})
    return texts.select(draw(seed, purpose, "key")).to_series().to_list()


def events_in(claims, stay_id, study):
    """The places of the outcomes that the stay carries."""
    coded = [row for row in claims.diagnoses if row["stay_id"] == stay_id]
    return [
        place
        for place, outcome in enumerate(study.outcomes.values())
        if any(
            holds(outcome, d["icd10"]) and d["role"] in (outcome.roles or study.cases.roles) for d in coded
        )
    ]


def index_days(claims, person, study, seed):
    """Admissions and, for `cohort` controls, one day at home in each month: (day, ward, stay_id)."""
    who = person["person_id"]
    stays = of(claims.stays, who)
    days = [(s["admitted"], s["ward"], s["stay_id"]) for s in stays if s["kind"] == "inpatient"]
    # Admissions on one day are ordered by what they carry, last outcome first, before their ids.
    days.sort(key=lambda each: (*each[:2], events_in(claims, each[2], study)[::-1], each[2]))
    if study.matching.controls == "cohort":
        months = [plus_months(START, n) for n in range(60)]
        for month, lot in zip(months, hashes(seed, "day", [(who, month) for month in months]), strict=True):
            day = month + lot % calendar.monthrange(month.year, month.month)[1] * DAY
            if day <= (person["death_date"] or day) and not in_hospital(stays, day):
                days.append((day, None, None))
    return days


def history(coded, conditions, index, study):
    """The codes on record before the index date, and the Charlson index."""
    records = [(s["icd10"], s["discharged"]) for s in coded if (s["discharged"] or index) < index]
    records += [(c["icd10"], c["end_date"] or index) for c in conditions if c["start_date"] < index]
    recent = [code for code, held in records if (index - held).days <= 365]
    found = {n: c for n, c in study.charlson.categories.items() if any(holds(c, code) for code in recent)}
    replaced = {category.replaces for category in found.values()}
    return [code for code, _ in records], sum(c.weight for name, c in found.items() if name not in replaced)


def lists_holding(lists, codes):
    return [name for name, each in lists.items() if any(holds(each, code) for code in codes)]


def candidates(claims, study, seed):
    rows, keys, members = [], [], cohort(claims, study)
    for who, entry in entry_dates(claims, study).items():
        person, met = of(claims.persons, who)[0], members[who]
        coded, conditions, seen = coded_stays(claims, who), of(claims.conditions, who), defaultdict(int)
        ever = lists_holding(study.outcomes, [record["icd10"] for record in coded + conditions])
        for index, ward, stay_id in index_days(claims, person, study, seed):
            if not eligible(claims, person, entry, index, study):
                continue
            earlier, charlson = history(coded, conditions, index, study)
            row = {
                "person_id": who,
                "stay_id": stay_id,
                "index_date": index,
                "ward": ward,
                "sex": person["sex"],
            }
            row["age"], row["charlson"] = (
                age(person["birth_date"], plus_months(index.replace(day=1), -18)),
                charlson,
            )
            row["disorders"] = [name for name, (day, _) in met.items() if day < index]
            row["comorbidities"] = lists_holding(study.comorbidities, earlier)
            row["events"] = [study.outcome_names[place] for place in events_in(claims, stay_id, study)]
            rows.append(row | {"earlier": lists_holding(study.outcomes, earlier), "ever": ever})
            keys.append((who, index, ward or "", seen[index, ward]))
            seen[index, ward] += 1
    return [row | {"lot": lot} for row, lot in zip(rows, hashes(seed, "match", keys), strict=True)]


def alike(case, control, rules):
    exact = [name for name in rules.exact if (name, rules.controls) != ("ward", "cohort")]
    near = abs(case["age"] - control["age"]) <= rules.age_tolerance_years
    return near and all(case[name] == control[name] for name in exact)


def first_cases(rows, outcomes):
    """Each person's first case, in the order of the lots."""
    first = {}
    for row in rows:
        if outcomes & set(row["events"]) and not outcomes & set(row["earlier"]):
            first.setdefault(row["person_id"], row)
    return sorted(first.values(), key=lambda row: row["lot"])


def matched_sets(rows, outcomes, rules):
    """Each set as a list of candidates, its case first. `outcomes` are pooled."""
    at_risk = sorted((row for row in rows if not outcomes & set(row["earlier"])), key=lambda row: row["lot"])
    cases = first_cases(rows, outcomes)
    free = {
        "risk-set": [row for row in at_risk if not outcomes & set(row["events"])],
        "never-case": [row for row in at_risk if not outcomes & set(row["ever"])],
        "cohort": [row for row in at_risk if row["stay_id"] is None],
    }[rules.controls]
    sets = []
    for month in sorted({case["index_date"].replace(day=1) for case in cases}):
        of_month = [[case] for case in cases if case["index_date"].replace(day=1) == month]
        for members in of_month * rules.ratio:
            case, people = members[0], {member["person_id"] for member in members}
            fits = [
                row for row in free if row["index_date"].replace(day=1) == month and alike(case, row, rules)
            ]
            if fits := [row for row in fits if row["person_id"] not in people]:
                chosen = min(fits, key=lambda row: (abs(row["age"] - case["age"]), row["lot"]))
                members.append(chosen)
                spent = "person_id" if rules.controls == "never-case" else "lot"
                free = [row for row in free if row[spent] != chosen[spent]]
        sets += [members for members in of_month if len(members) > 1]
    return sets

"""Small deliveries written by hand, and the command line run in this process."""

import contextlib
import io
import itertools
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from iatro import open_lake
from iatro_jobs.cli import main

CLAIMS_TABLES = ("persons", "dispensations", "stays", "diagnoses", "conditions")
NINE_KEYS = "FLX_DIS_DTD;FLX_TRT_DTD;FLX_EMT_TYP;FLX_EMT_NUM;FLX_EMT_ORD;ORG_CLE_NUM;DCT_ORD_NUM;PRS_ORD_NUM;REM_TYP_AFF"
HEADERS = {
    "IR_BEN_R": "BEN_NIR_PSA;BEN_RNG_GEM;BEN_IDT_ANO;BEN_SEX_COD;BEN_NAI_ANN;BEN_NAI_MOI;BEN_DCD_DTE;BEN_DTE_MAJ",
    "IR_IMB_R": "BEN_NIR_PSA;BEN_RNG_GEM;MED_MTF_COD;IMB_ALD_DTD;IMB_ALD_DTF;IMB_ETM_NAT;INS_DTE",
    "IR_PHA_R": "PHA_CIP_C13;PHA_PRS_IDE;PHA_ATC_C07;PHA_MED_NOM;PHA_DOS_PRA_DSES;PHA_DOS_UNT_DSES;PHA_UNT_NBR_DSES",
    "ER_PRS_F": f"{NINE_KEYS};BEN_NIR_PSA;BEN_RNG_GEM;EXE_SOI_DTD;DPN_QLF",
    "ER_PHA_F": f"{NINE_KEYS};PHA_ORD_NUM;PHA_PRS_C13;PHA_PRS_IDE;PHA_ACT_QSN;PHA_DEC_TOP;PHA_DEC_QSU",
    "ER_ETE_F": f"{NINE_KEYS};ETE_IND_TAA",
    "MCOC": "ETA_NUM;RSA_NUM;NIR_ANO_17;ENT_DAT;SOR_DAT;NIR_RET",
    "MCOB": "ETA_NUM;RSA_NUM;DGN_PAL;DGN_REL;GRG_GHM",
    "MCOD": "ETA_NUM;RSA_NUM;ASS_DGN",
    "RIPC": "ETA_NUM_EPMSI;RIP_NUM;NIR_ANO_17;EXE_SOI_DTD;EXE_SOI_DTF",
    "RIPRSA": "ETA_NUM_EPMSI;RIP_NUM;SEQ_SEQ_NUM;DGN_PAL;FOR_ACT;SEQ_IND",
    "RIPRSAD": "ETA_NUM_EPMSI;RIP_NUM;SEQ_SEQ_NUM;ASS_DGN",
    "persons": "person_id,sex,birth_date,death_date",
    "dispensations": "claim_id,person_id,date,atc,mg",
    "stays": "stay_id,person_id,admitted,discharged,ward",
    "diagnoses": "stay_id,icd10,role",
    "conditions": "person_id,icd10,start_date,end_date",
    "dose_overrides": "cip13,mg_per_pack",
}
SMALL_STUDY = """
period.start = 2020-01-01
outcomes = { constipation = ["K590"], pneumonia = ["J12-J18", "J690"] }
window.months = 3
matching = { age_tolerance_years = 10, exact = ["ward"] }
models = { hidden_sizes = [2], max_epochs = 1, comparators = [], resamples = 20 }
explanation.draws = 10
"""
PACK = "3400935418487"
OLANZAPINE = f"{PACK};3541848;N05AH03;OLANZAPINE 10 MG CPR 28;10;MG;28"
ANNA = "NIR-A;1;PERSON-A;2;1980;05;01JAN1600:00:00:00;01/01/2015"


@dataclass
class Outcome:
    code: int
    out: str
    err: str


def attempt(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main([str(argument) for argument in arguments])
    return Outcome(code, out.getvalue(), err.getvalue())


def iatro(*arguments):
    outcome = attempt(*arguments)
    assert outcome.code == 0, outcome.err
    return outcome


def deliver(folder, **tables):
    """Each keyword is a file's name, and its rows go under that table's header."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        kind = (
            name[2:5] + name[7:].split("_")[0]
            if name.startswith("T_")
            else next(k for k in HEADERS if name.startswith(k))
        )
        (folder / f"{name}.csv").write_text("\n".join([HEADERS[kind], *rows]) + "\n", encoding="utf-8")
    return folder


def keys(claim):
    return f"01/02/2019;15/01/2019;1;1;1;01C682674;{claim};1;1"


def sales(*lines, first=1):
    """ER_PRS_F and ER_PHA_F for lines of (pseudonym, date, packs)."""
    numbered = list(zip(itertools.count(first), lines))
    return {
        "ER_PRS_F": [f"{keys(n)};{who};1;{day};0" for n, (who, day, _) in numbered],
        "ER_PHA_F": [f"{keys(n)};1;{PACK};0;{packs};Z;0" for n, (_, _, packs) in numbered],
    }


def rows(lake, query):
    return open_lake(lake).sql(query).rows()


def fates(lake, kind):
    query = f"SELECT coalesce(reason, state), sum(rows)::INT FROM accounts WHERE kind = '{kind}' GROUP BY 1"
    return dict(rows(lake, query))


def contents(lake, names=CLAIMS_TABLES, run=None):
    reader = open_lake(lake, run=run)
    return {name: (table := reader.read(name)).sort(table.columns).rows() for name in names}


def files_under(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def results(lake, run=None):
    """Every table that depends only on the deliveries and the study."""
    return contents(lake, set(open_lake(lake, run=run).tables) - {"runs", "deliveries"}, run)


def start(*arguments, **options):
    """The command in a process group of its own, which holds its JVM too."""
    command = [sys.executable, Path(__file__).parents[1] / "jobs" / "submit.py", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True, **options
    )

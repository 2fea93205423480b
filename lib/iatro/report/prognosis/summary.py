"""What a cohort study prints when it ends."""

from iatro.prognosis.running import Results
from iatro.prognosis.settings import Settings
from iatro.report.cells import number
from iatro.report.prognosis.panels import groups
from iatro.report.prognosis.tables import estimate


def summary(results: Results[Settings]) -> str:
    lines = ["Simulated data: these figures support no clinical decision."] if results.simulated else []
    lines += results.notes
    for analysis, rows in groups(results.tables["metrics"].filter(metric="auc"), "analysis"):
        lines.append(f"AUC (95% interval), {analysis} analysis")
        lines += [f"  {m:<14}{estimate(rows, model=m)}{_spread(results, analysis, m)}" for m in rows["model"]]
    return "\n".join(lines)


def _spread(results: Results[Settings], analysis: str, model: str) -> str:
    if "spread" not in results.tables:
        return ""
    row = results.tables["spread"].filter(analysis=analysis, model=model, metric="auc").row(0, named=True)
    return f"   over {row['seeds']} seeds: mean {number(row['mean'], 3)}, SD {number(row['sd'], 3)}"

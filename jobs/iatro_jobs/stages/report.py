from iatro.lake.lake import Lake
from iatro.report.claims.compose import write_report
from iatro.report.claims.results import COMPARED, TABLES, Results
from iatro.settings.study import Study
from iatro_jobs.related import checks_of, last_settings


def run(lake: Lake, study: Study) -> None:
    """Write the study's page, and its figures and tables."""
    previous = {name: table.collect() for name in COMPARED if (table := lake.previous(name)) is not None}
    results = Results(
        study,
        tables={name: lake.scan(name).collect() for name in TABLES},
        simulated=lake.simulated or study.simulated,
        run=lake.manifest.run,
        notes=lake.notes(),
        previous=previous if len(previous) == len(COMPARED) else {},
        deliveries=lake.deliveries_since_report(),
        checks=checks_of(lake, study.name),
        given=last_settings(lake, study.name),
    )
    write_report(results, lake.new_folder("report"))

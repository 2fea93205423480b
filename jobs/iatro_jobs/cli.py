"""The `iatro` command."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import get_args

from cyclopts import App, CycloptsError, Group, Parameter

from iatro.progress import say
from iatro_jobs import prognosis
from iatro_jobs.commands import querying, reviewing, running, starting, upkeep, validating
from iatro_jobs.failures import BAD_INPUT, described

_GROUPS = {
    "Start": (starting.demo, starting.simulate, starting.init, starting.jars),
    "Run": (running.run, running.ingest),
    "Read": (querying.sql, querying.status, querying.views),
    "Upkeep": (upkeep.withdraw, upkeep.forget, upkeep.vacuum),
    "Check": (reviewing.compare, reviewing.explain_person, validating.validate),
    "Cohort studies": (prognosis.destabilisation, prognosis.non_response),
}


def _app() -> App:
    app = App(
        name="iatro",
        help="Drug-safety evidence from health-insurance claims.",
        version=lambda: version("iatro"),
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for title, commands in _GROUPS.items():
        group = Group.create_ordered(title)
        for place, command in enumerate(commands):
            app.command(command, group=group, sort_key=place)
    stages = Group.create_ordered("Stages")
    for place, stage in enumerate(get_args(running.StageName)):
        app.command(running.stage_command(stage), name=stage, group=stages, sort_key=place)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    # Claims are not for every account on the machine; the user's own mask may be stricter still.
    os.umask(os.umask(0o007) | 0o007)
    try:
        _app()(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        say(f"iatro: {error}")
        return BAD_INPUT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as error:
        code, message = described(error)
        say(f"iatro: {message}")
        return code
    return 0

"""A national study over ten years, from a Parquet SNDS extract to the report, under the default settings."""

import argparse
import math
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from benchmarks.harness import measure, resident_mb
from benchmarks.programs import iatro, workplace

from iatro import open_lake

PAPERS_PERSONS, PAPERS_SETS = 885_270, 43_591


def next_stage(process):
    """The name of the next stage to end, from the run's own messages."""
    for line in process.stderr:
        if " took " in line and not line.startswith("Starting"):
            return line.split()[0]
        last = line
    if process.wait():
        raise SystemExit(last)
    return None


def drivers_peak_mb(process):
    """So far, of its Python alone. The last stage is reported once it may have ended."""
    with suppress(OSError, TypeError):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1e3
    return math.nan


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--persons", type=int, default=PAPERS_PERSONS)
    persons = parser.parse_args().persons
    with workplace() as folder:
        world = Path(__file__).with_name("national.toml")
        iatro(
            "simulate",
            folder / "made",
            "--persons",
            persons,
            "--years",
            10,
            "--file-type",
            "parquet",
            "--parameters",
            world,
        )
        sets = round(PAPERS_SETS * persons / PAPERS_PERSONS)
        (folder / "study.toml").write_text(
            f'name = "national"\n[period]\nstart = 2013-01-01\n[models]\nmax_sets = {sets}\n'
        )
        command = [
            Path(sys.executable).with_name("iatro"),
            "run",
            "made/extract",
            "--lake",
            "lake",
            "--study",
            "study.toml",
            "--spark",
        ]
        seconds = memory = 0
        before = resident_mb()
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            while (stage := measure(lambda: (resident_mb(), next_stage(process)))).answer[1]:
                peak = stage.answer[0] + stage.peak_mb - before
                print(
                    f"  {stage.answer[1]:<12}{stage.seconds:8.0f} s {peak:8.0f} MB at peak,"
                    f"{drivers_peak_mb(process):8.0f} MB in the driver so far",
                    flush=True,
                )
                seconds, memory = seconds + stage.seconds, max(memory, peak)
        rows = {name: pin.digest.rows for name, pin in open_lake(folder / "lake").pins().items()}
        print(f"{persons:,} people: {seconds:.0f} s, {memory:.0f} MB at peak")
        print(
            "  rows:",
            ", ".join(
                f"{rows[name]:,} {name}"
                for name in ("dispensations", "stays", "monthly_doses", "matched_sets")
            ),
        )


if __name__ == "__main__":
    main()

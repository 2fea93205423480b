"""What Spark needs from the machine: a Java runtime and Delta's jars."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from iatro.errors import InputError
from iatro.progress import say

OLDEST_JAVA = 17
# Delta's other dependencies are older copies of jars that Spark ships.
_KEPT_GROUPS = ("io.delta_", "io.unitycatalog_")


def require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    java = str(Path(home, "bin", "java")) if home else "java"
    advice = f"Spark needs Java {OLDEST_JAVA} or later: install it, and put it on PATH or set JAVA_HOME."
    try:
        banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise InputError(f"No Java runs as `{java}`. {advice}") from None
    found = re.search(r'version "(?:1\.)?(\d+)', banner.stderr + banner.stdout)
    if found and int(found[1]) < OLDEST_JAVA:
        raise InputError(f"`{java}` is Java {found[1]}. {advice}")


def delta_jars() -> list[Path]:
    """The jars, fetched on first use into a folder that can be carried to a machine with no network."""
    spark = ".".join(version("pyspark").split(".")[:2])
    coordinate = f"io.delta:delta-spark_{spark}_2.13:{version('delta-spark')}"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "iatro" / "jars"
    folder = Path(os.environ.get("IATRO_JARS") or cache).absolute() / coordinate.replace(":", "_")
    if not folder.is_dir():
        _fetch(coordinate, folder)
    return sorted(folder.glob("*.jar"))


def _fetch(coordinate: str, folder: Path) -> None:
    import pyspark

    require_java()
    say(f"Fetching {coordinate} into {folder}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        (scratch / "nothing.py").touch()
        (scratch / "kept").mkdir()
        submit = Path(pyspark.__file__).parent / "bin" / "spark-submit"
        command: list[str | Path] = [
            submit,
            "--packages",
            coordinate,
            "--conf",
            f"spark.jars.ivy={scratch}",
            scratch / "nothing.py",
        ]
        done = subprocess.run(command, capture_output=True, env=spark_environment(), check=False)
        if done.returncode:
            raise InputError(
                f"Could not fetch {coordinate}. Set DEFAULT_ARTIFACT_REPOSITORY to your Maven mirror, or run "
                f"`iatro jars` on a connected machine and copy the folder that it names into {folder.parent}."
            )
        for jar in (scratch / "jars").glob("*.jar"):
            if jar.name.startswith(_KEPT_GROUPS):
                shutil.move(jar, scratch / "kept")
        if not folder.is_dir():
            (scratch / "kept").rename(folder)


def spark_environment() -> dict[str, str]:
    """Embedded Spark is the one installed beside iatro, whatever other Spark or Python the shell knows."""
    import pyspark

    return os.environ | {
        "SPARK_HOME": str(Path(pyspark.__file__).parent),
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
    }

"""What Spark needs from the machine: a Java runtime, and the jars for Delta and S3."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from iatro.errors import InputError
from iatro.files.places import cache_folder
from iatro.progress import say

OLDEST_JAVA = 17
# The other dependencies are older copies of jars that Spark ships.
_KEPT_GROUPS = ("io.delta_", "io.unitycatalog_", "org.apache.hadoop_hadoop-aws", "software.amazon.")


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


def jars(s3: bool = False) -> list[Path]:
    """Fetched on first use, into folders that can be carried to a machine with no network."""
    spark = ".".join(version("pyspark").split(".")[:2])
    delta = _cached(f"io.delta:delta-spark_{spark}_2.13:{version('delta-spark')}")
    return delta + _cached(f"org.apache.hadoop:hadoop-aws:{_hadoop_version()}") if s3 else delta


def _hadoop_version() -> str:
    import pyspark

    [jar] = Path(pyspark.__file__).parent.glob("jars/hadoop-client-api-*.jar")
    return jar.stem.removeprefix("hadoop-client-api-")


def _cached(coordinate: str) -> list[Path]:
    cache = Path(os.environ.get("IATRO_JARS") or cache_folder() / "jars")
    folder = cache.absolute() / coordinate.replace(":", "_")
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
                f"`iatro jars` (with --s3 for S3) on a connected machine and copy the folders that it names "
                f"into {folder.parent}."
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

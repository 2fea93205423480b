import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from lakes import iatro


@dataclass
class Scene:
    """A lake that has had the first of two deliveries, and both of them in `incoming`."""

    incoming: Path
    study: Path
    lake: Path

    def run(self, *options, until="estimate"):
        return ("run", self.incoming, "--lake", self.lake, "--study", self.study, "--until", until, *options)


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    iatro("simulate", folder / "made", "--persons", 500, "--deliveries", 2)
    incoming, study = folder / "made" / "extract", folder / "made" / "study.toml"
    study.write_text(study.read_text().replace("years = 2", "years = 10") + "[window]\nmonths = 6\n")
    _, second = sorted(path for path in incoming.iterdir() if path.is_dir())
    second.rename(folder / "held back")
    scene = Scene(incoming, study, folder / "lake")
    iatro(*scene.run())
    (folder / "held back").rename(second)
    return scene


@pytest.fixture
def scene(first_run, tmp_path):
    study = Path(shutil.copy(first_run.study, tmp_path))
    return Scene(first_run.incoming, study, shutil.copytree(first_run.lake, tmp_path / "lake"))


@pytest.fixture(scope="session")
def second_run(first_run, tmp_path_factory):
    """The same lake after an undisturbed refresh. Not to be changed."""
    lake = shutil.copytree(first_run.lake, tmp_path_factory.mktemp("refreshed") / "lake")
    scene = Scene(first_run.incoming, first_run.study, lake)
    iatro(*scene.run())
    return scene

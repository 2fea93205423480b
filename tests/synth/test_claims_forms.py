"""The SNDS and plain forms of one simulation, loaded by the real ingest."""

import pytest
from polars.testing import assert_frame_equal

from iatro.lake.manifest import read_manifest
from iatro.lake.snapshot import Snapshot
from iatro_jobs.refresh import refresh
from iatro_jobs.simulate import simulate


@pytest.fixture(scope="module")
def lakes(tmp_path_factory):
    folder, loaded = tmp_path_factory.mktemp("forms"), []
    for name, format, deliveries in (("snds", "snds", 1), ("plain", "plain", 1), ("split", "plain", 3)):
        simulate(folder / name, 1_200, format=format, years=3, deliveries=deliveries)
        lake = folder / name / "lake"
        assert refresh(lake, [folder / name / "extract"]).failed == {}
        loaded.append(Snapshot(lake, read_manifest(lake)))
    return loaded


@pytest.mark.parametrize("name", ["persons", "dispensations", "stays", "diagnoses", "conditions"])
def test_every_form_gives_the_same_claims(lakes, name):
    snds, *others = (lake.scan(name).collect() for lake in lakes)
    assert snds.height > 1_000
    for other in others:
        assert_frame_equal(snds, other, check_row_order=False)


def test_the_mess_is_filtered_and_nothing_is_rejected(lakes):
    snds, *others = (set(lake.scan("accounts").collect()["state"]) for lake in lakes)
    assert "filtered" in snds
    assert "rejected" not in snds.union(*others)
    assert all(lake.manifest.inputs.simulated for lake in lakes)

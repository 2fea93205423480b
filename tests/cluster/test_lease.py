"""One writer at a time on S3."""

import pytest

from iatro.errors import InputError, LakeBusyError
from iatro.files.places import place
from iatro.files.s3 import S3Path
from iatro.lake import lock
from iatro.lake.manifest import Manifest, finished_runs, publish, read_manifest
from iatro.lake.vacuum import vacuum
from iatro.lake.writer import finish, writing
from iatro_schemas.catalogue import TABLES
from lakes import attempt

pytestmark = pytest.mark.xdist_group("s3")


@pytest.fixture
def root(bucket, monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.2)
    root = place(f"{bucket.address}/lake")
    with writing(root, create=True) as lake:
        finish(lake, "ingest", [])
    return root


def test_a_second_writer_is_told_so(root):
    with writing(root) as lake:
        outcome = attempt("vacuum", "--lake", root)
        assert (outcome.code, "another iatro is writing" in outcome.err) == (3, True)
        finish(lake, "ingest", [])
    assert attempt("vacuum", "--lake", root).code == 0


def test_of_two_that_both_find_no_lease_one_gets_it(root, monkeypatch):
    monkeypatch.setattr(lock._Lease, "_abandoned_tag", lambda _: None)
    with writing(root), pytest.raises(LakeBusyError), writing(root):
        pass


def test_a_killed_writers_lease_runs_out(root, bucket, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.3)
    bucket.put("lake/writer.lock", b"its last heartbeat")
    assert attempt("vacuum", "--lake", root).code == 0
    assert not bucket.listing("lake/writer.lock")


def test_a_writer_that_lost_its_lease_changes_nothing(root, bucket):
    with writing(root) as lake:
        bucket.put("lake/writer.lock", b"the next writer's")
        before = bucket.listing()
        for change in (
            lambda: finish(lake, "ingest", []),
            lambda: lake.write("persons", TABLES["persons"].empty()),
            lambda: lake.new_folder("report"),
            lambda: vacuum(lake, []),
        ):
            with pytest.raises(LakeBusyError, match="took over"):
                change()
    assert bucket.listing() == before
    assert finished_runs(root) == [1]


def test_a_manifest_is_never_replaced(root):
    with pytest.raises(LakeBusyError, match="finished run 1 first"):
        publish(root, Manifest(run=1))
    assert read_manifest(root).finished


def test_a_store_that_ignores_conditions_is_refused(root, monkeypatch):
    monkeypatch.setattr(S3Path, "write_if", lambda path, _, content: path.write_bytes(content))
    with pytest.raises(InputError, match="ignores conditional writes"), writing(root):
        pass

"""Kills, a full disk and a second writer lose nothing."""

import contextlib
import os
import resource
import signal
import subprocess
import time

import pytest

from iatro.lake.writer import writing
from lakes import attempt, iatro, results, start


def commits(lake):
    return len(list(lake.glob("**/_delta_log/*.json"))) + len(list(lake.glob("manifests/*.json")))


def parts(lake):
    return len(list(lake.glob("**/*.parquet")))


def assert_whole_and_mendable(scene, first_run, second_run):
    assert results(scene.lake) in (results(first_run.lake), results(second_run.lake))
    iatro(*scene.run())
    assert results(scene.lake) == results(second_run.lake)


def kill_at(share, scene, first_run, second_run, *options):
    """Progress is counted in files written, so the points fall in and between commits on any machine."""

    def progress(lake):
        return commits(lake) + parts(lake)

    goal = progress(first_run.lake) + share * (progress(second_run.lake) - progress(first_run.lake))
    process = start(*scene.run(*options))
    while process.poll() is None:
        with contextlib.suppress(FileNotFoundError):
            if progress(scene.lake) > goal:
                break
        time.sleep(0.002)
    os.killpg(process.pid, signal.SIGSTOP)
    query = ("sql", "SELECT count(*) FROM stays", "--csv", "--lake")
    meanwhile = iatro(*query, scene.lake).out
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert meanwhile in (iatro(*query, first_run.lake).out, iatro(*query, second_run.lake).out)
    assert_whole_and_mendable(scene, first_run, second_run)


@pytest.mark.parametrize("share", [0.1, 0.45, 0.9])
def test_a_killed_refresh_loses_nothing(scene, first_run, second_run, share):
    kill_at(share, scene, first_run, second_run)


@pytest.mark.slow
@pytest.mark.parametrize("point", range(20))
def test_a_refresh_killed_with_its_jvm_loses_nothing(scene, first_run, second_run, point):
    kill_at(point / 20, scene, first_run, second_run, "--spark")


def test_a_write_that_the_system_refuses_loses_nothing(scene, first_run, second_run):
    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    process = start(*scene.run(), preexec_fn=small_files_only)
    _, err = process.communicate()
    assert (process.returncode, "Free some space" in err, "Traceback" in err) == (1, True, False), err
    assert_whole_and_mendable(scene, first_run, second_run)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("share", "engine"),
    [(0, "--no-spark"), (0.3, "--no-spark"), (0.6, "--no-spark"), (0.9, "--no-spark"), (0.5, "--spark")],
)
def test_a_full_disk_loses_nothing(scene, first_run, second_run, tmp_path, share, engine):
    def kilobytes(lake):
        return sum(4 * -(-path.stat().st_size // 4096) for path in lake.rglob("*") if path.is_file())

    room = (
        kilobytes(first_run.lake) + int(share * (kilobytes(second_run.lake) - kilobytes(first_run.lake))) + 4
    )
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={room}k", "tmpfs", disk], check=False).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        subprocess.run(["cp", "-a", scene.lake, disk], check=True)
        scene.lake = disk / "lake"
        process = start(*scene.run(engine))
        _, err = process.communicate()
        assert (process.returncode, "No space left" in err, "Traceback" in err) == (1, True, False), err
        subprocess.run(["mount", "-o", "remount,size=200m", disk], check=True)
        assert_whole_and_mendable(scene, first_run, second_run)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_second_writer_is_told_so_while_readers_go_on(scene):
    with writing(scene.lake):
        for command in scene.run(), ("vacuum", "--lake", scene.lake), ("withdraw", 1, "--lake", scene.lake):
            outcome = attempt(*command)
            assert (outcome.code, "another iatro is writing" in outcome.err) == (3, True)
        iatro("sql", "FROM stays", "--lake", scene.lake)


def test_two_runs_at_once_give_one_refresh(scene, second_run):
    both = [start(*scene.run()), start(*scene.run())]
    for process in both:
        process.communicate()
    assert sorted(process.returncode for process in both) in ([0, 0], [0, 3])
    assert results(scene.lake) == results(second_run.lake)
    assert len(list(scene.lake.glob("manifests/*.json"))) == 2

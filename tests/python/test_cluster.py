"""The command on a real Dask cluster, with processes of its own on loopback."""

import csv
import os
import socket

import numpy as np
import pydicom
import pytest

from fdsc import io
from scan_files import (
    command,
    contents,
    cut,
    fails,
    noisy_body,
    save_cohort,
    save_scan,
    save_series,
    staged,
    start,
    succeeds,
    wait_until,
)
from systems import send

dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
FATAL = """
import os, sys, time

def die(event, details):
    if event == "open" and "fatal.npy" in str(details[0]) and details[2] & 3 == os.{}:  # the mode
        time.sleep(1.5)  # until other tasks wait behind it, and the nanny has seen it start
        os._exit(1)

sys.addaudithook(die)
"""


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, **LOOPBACK) as cluster:
        yield cluster


def test_a_killed_worker_loses_and_doubles_nothing(cluster, tmp_path):
    source = save_cohort(tmp_path / "in", 6, slices=30, size=96)
    with distributed.Client(cluster) as client:
        victim = min(client.run(os.getpid).values())
    scheduler = ["--scheduler", cluster.scheduler_address, "--preset", "fast"]
    run = start("denoise", "in", "out", *scheduler, cwd=tmp_path)
    wait_until(lambda: len(staged(tmp_path, "*")) >= 2)
    send("SIGKILL", victim)
    summary, errors = run.communicate()
    assert (run.returncode, errors) == (0, "")
    assert summary.endswith("6 done, 0 already done, 0 skipped, 0 failed\n")

    succeeds("denoise", source, tmp_path / "local", "--preset", "fast")
    assert contents(tmp_path / "out").keys() == contents(tmp_path / "local").keys()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "local", "out"]
    for spread, local in zip(io.find(tmp_path / "out"), io.find(tmp_path / "local"), strict=True):
        assert np.array_equal(spread.values, local.values)
        assert len({pydicom.dcmread(file).SeriesInstanceUID for file in spread.files}) == 1


def test_a_cluster_finishes_a_local_run_in_any_format(cluster, tmp_path):
    source, target = save_cohort(tmp_path / "in", 2), tmp_path / "out"
    succeeds("denoise", source, target)
    scan = io.read(source / "patient0")
    for name in ("a.nii.gz", "b.mhd", "c.tif", "d.npy"):
        io.write(source / name, scan.values, scan, label="converted")
    cut(save_series(source / "bad", noisy_body()) / "1.dcm", -100)
    preview = ["--preview", tmp_path / "look.png"]
    result = command("denoise", source, target, "--scheduler", cluster.scheduler_address, *preview)
    assert result.out.endswith("4 done, 2 already done, 0 skipped, 1 failed\n")
    assert "1.dcm: truncated" in result.err
    assert (tmp_path / "look.png").exists()
    rows = csv.DictReader((target / "fdsc-results.csv").read_text("utf-8").splitlines())
    failed = {row["source"] for row in rows if not row["noise_after"]}
    assert (rows.line_num, failed) == (8, {"bad"})


@pytest.mark.parametrize("mode", ["O_RDONLY", "O_WRONLY"], ids=["reading", "writing"])
def test_a_scan_that_kills_its_workers_fails_alone(tmp_path, mode):
    for name in ("a", "fatal", "x", "y"):
        save_scan(tmp_path / "in" / name / f"{name}.npy", noisy_body())
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=1, preload=[FATAL.format(mode)], **LOOPBACK) as cluster,
    ):
        address = cluster.scheduler_address
        message = fails("denoise", tmp_path / "in", tmp_path / "out", "--scheduler", address)
    assert "fatal" in message
    assert "died" in message
    assert {file.stem for file in (tmp_path / "out").rglob("*.npy")} == {"a", "x", "y"}


def test_no_scheduler_at_the_address(tmp_path, monkeypatch):
    monkeypatch.setattr("fdsc.workflows.cluster.CONNECT_SECONDS", 0.2)
    source = save_cohort(tmp_path / "in", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*silent.getsockname())
        assert "no Dask scheduler" in fails(
            "denoise", source, tmp_path / "out", "--scheduler", address
        )
    assert "tcp://" in fails(
        "denoise", source, tmp_path / "out", "--scheduler", f"http://{address}"
    )
    assert "address is empty" in fails("denoise", source, tmp_path / "out", "--scheduler", "")

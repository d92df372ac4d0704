"""Publishing is a transaction, whatever cuts it short."""

import itertools
import os
import signal
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from fdsc import io
from fdsc._atomic import holding, recover
from scan_files import (
    COMMAND,
    contents,
    fails,
    noisy_body,
    save_scan,
    staged,
    start,
    succeeds,
    wait_until,
)

BODY = noisy_body()


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def visible():
    return {name: data for name, data in contents(Path()).items() if ".fdsc-" not in name}


def cut_short(write, renames, stop):
    """Call `write` in a child that calls `stop` before a rename; tell whether it got that far."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    count, rename = itertools.count(), Path.rename
    Path.rename = lambda *paths: stop() if next(count) == renames else rename(*paths)
    try:
        write()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
@pytest.mark.parametrize("name", ["out", "out.mhd"])
def test_at_every_step_a_result_is_whole_or_absent_and_nothing_is_lost(name, stop):
    def halt():
        if stop == signal.SIGKILL:
            signal.raise_signal(stop)
        raise KeyboardInterrupt

    scan, path = io.read(save_scan(Path("in"), BODY)), Path(name)
    io.write(path, BODY, scan)
    notes = path / "notes.txt" if path.is_dir() else Path("notes.txt")
    notes.write_text("mine")
    names = visible().keys()
    for step in itertools.count():
        io.write(path, BODY, scan, overwrite=True)
        if not cut_short(partial(io.write, path, BODY + 1, scan, overwrite=True), step, halt):
            break
        assert path.exists() or stop == signal.SIGKILL
        if path.exists():
            assert np.unique(io.read(path).values - BODY).tolist() in ([0], [1])
        recover(path)
        assert np.unique(io.read(path).values - BODY).tolist() in ([0], [1])
        assert visible().keys() == names
    assert step > 3
    assert contents(Path()).keys() == names
    assert notes.read_text() == "mine"


@pytest.mark.parametrize("source", ["in", "in/ct"])
def test_one_run_holds_an_output_at_a_time(source):
    save_scan(Path("in/ct"), BODY)
    with holding(Path("out")) as hidden:
        assert "another run" in fails("denoise", source, "out", "--overwrite")
        succeeds("denoise", source, "beside")
        assert hidden.exists()
    succeeds("denoise", source, "out")


def test_what_takes_the_name_during_the_work_is_kept():
    scan = io.read(save_scan(Path("in.nii"), BODY))

    def slices():
        save_scan(Path("out.nii"), BODY + 7)
        yield from BODY

    with pytest.raises(io.FileError, match="already exists"):
        io.write("out.nii", slices(), scan, overwrite=True)
    assert np.array_equal(io.read("out.nii").values, BODY + 7)


def test_a_hangup_under_nohup_stops_nothing():
    save_scan(Path("in"), noisy_body(60, 128))
    nohup = partial(signal.signal, signal.SIGHUP, signal.SIG_IGN)
    run = start("denoise", "in", "out", preexec_fn=nohup)
    wait_until(lambda: staged(Path(), "*/*/*.dcm"))
    run.send_signal(signal.SIGHUP)
    listing, errors = run.communicate()
    assert (listing.splitlines()[0], errors, run.returncode) == ("done: out", "", 0)


@pytest.mark.parametrize(("source", "mount"), [("in/ct", "out"), ("in", "out"), ("in", "out/ct")])
def test_a_mount_point_is_filled_and_refilled(source, mount):
    save_scan(Path("in/ct"), BODY)
    for folder in ("disk", mount):
        Path(folder).mkdir(parents=True)
    script = f'mount --bind disk {mount} || exit 77; "$@" && "$@" --strength 0'
    line = [*COMMAND, "denoise", source, "out", "--overwrite"]
    if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
        pytest.skip("this user cannot mount")
    run = subprocess.run(["unshare", "-rm", "sh", "-c", script, "sh", *line], capture_output=True)
    if run.returncode == 77:
        pytest.skip("this user cannot mount")
    assert (run.returncode, run.stderr) == (0, b"")
    assert np.array_equal(io.read("disk").values, BODY)
    assert not list(Path().rglob(".fdsc-partial-*"))

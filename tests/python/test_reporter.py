"""No fault of the standard streams stops a run, and messages name the real place."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

from fdsc import io
from scan_files import noisy_body, save_scan, start
from systems import limited, needs_posix, slashed


@pytest.fixture(autouse=True)
def _two_series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("1-頭", "2-chest"):
        save_scan(Path("in", name), noisy_body())


def finishes(**options):
    run = start("denoise", "in", "out", **options)
    streams = run.communicate()
    assert run.returncode == 0
    assert [len(scan) for scan in io.find("out")] == [3, 3]
    return streams


def test_a_name_that_the_output_cannot_encode_is_escaped():
    listing, _ = finishes(env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "done: out/1-\\u982d\n" in slashed(listing)


@needs_posix("fork to close a descriptor after")
@pytest.mark.parametrize("descriptor", [1, 2])
def test_a_closed_stream(descriptor):
    assert finishes(preexec_fn=lambda: os.close(descriptor))[1] == ""


def test_a_reader_that_has_gone():
    reader, writer = os.pipe()
    os.close(reader)
    assert finishes(stdout=writer)[1] == ""
    os.close(writer)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_full_log_is_named_once_and_fails_only_a_listing():
    message = "fdsc: standard output: No space left on device\n"
    with Path("/dev/full").open("w") as full:
        assert finishes(stdout=full)[1] == message
        run = start("info", "in", stdout=full)
        assert (run.communicate()[1], run.returncode) == (message, 1)


def test_a_full_temporary_folder_is_named(tmp_path):
    save_scan(Path("in.nii.gz"), np.zeros((8, 64, 64), np.int16))
    run = start(
        *("denoise", "in.nii.gz", "out.nii.gz"),
        env=os.environ | {"TMPDIR": str(tmp_path / "in")},
        **limited("FSIZE", 9000),
    )
    assert run.communicate()[1].startswith(f"fdsc: {tmp_path / 'in'}: File too large")

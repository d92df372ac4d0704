"""Trees of studies: resuming, and never mixing results."""

import json
import os
import shutil

import numpy as np
import pytest

from fdsc import io
from scan_files import (
    command,
    contents,
    ct_slice,
    cut,
    fails,
    noisy_body,
    save_cohort,
    save_dicom,
    save_pictures,
    save_scan,
    save_series,
    start,
    succeeds,
    wait_until,
)


@pytest.fixture
def tree(tmp_path):
    return save_cohort(tmp_path / "in", 3), tmp_path / "out"


def results(folder):
    return {name: data for name, data in contents(folder).items() if "fdsc-" not in name}


def test_a_second_run_does_only_what_is_missing(tree):
    source, target = tree
    np.save(source / "volume.npy", noisy_body())
    assert "4 done, 0 already done" in succeeds("denoise", *tree)
    first = results(target)
    assert first.keys() == contents(source).keys()
    for repeat in ([], ["--overwrite"], ["--threads", 1], ["--strength", "1.0"]):
        assert "0 done, 4 already done" in succeeds("denoise", *tree, *repeat)
    assert results(target) == first

    shutil.rmtree(target / "patient0")
    (target / "patient1" / "ct" / "1.dcm").unlink()
    save_series(source / "late", noisy_body())
    with (target / ".fdsc-journal").open("a") as journal:
        journal.write('\n{"result": "cut sho')
    assert "3 done, 2 already done" in succeeds("denoise", *tree)
    assert "0 done, 5 already done" in succeeds("denoise", *tree)
    assert results(target).keys() == contents(source).keys()
    assert results(target)["patient2/ct/0.dcm"] == first["patient2/ct/0.dcm"]


@pytest.mark.parametrize(
    "change", [["--strength", 0.5], ["--preset", "fast"], ["--noise", 9], ["--method", "fdsc2"]]
)
def test_changed_options_are_refused(tree, change):
    succeeds("denoise", *tree)
    shutil.rmtree(tree[1] / "patient1")
    before = contents(tree[1])
    assert "other options" in fails("denoise", *tree, *change)
    assert contents(tree[1]) == before


def test_an_old_result_stays_until_its_successor_is_whole(tree):
    source, target = tree
    succeeds("denoise", *tree)
    (target / "patient0" / "ct" / "notes.txt").write_text("mine")
    damaged = source / "patient1" / "ct" / "0.dcm"
    original, old = damaged.read_bytes(), contents(target / "patient1")
    cut(damaged, -100)
    fails("denoise", *tree, "--strength", 0, "--overwrite")
    assert contents(target / "patient1") == old
    assert (target / "patient0" / "ct" / "notes.txt").read_text() == "mine"
    assert np.array_equal(io.read(target / "patient2").values, noisy_body(seed=2))

    damaged.write_bytes(original)
    assert "other options" in fails("denoise", *tree, "--strength", 0)
    assert "1 unchanged, 2 already" in succeeds("denoise", *tree, "--strength", 0, "--overwrite")


def test_a_series_that_has_changed_is_made_again_only_if_asked(tree):
    source, target = tree
    succeeds("denoise", *tree)
    (source / "patient0" / "ct" / "2.dcm").unlink()
    assert "changed input" in fails("denoise", *tree)
    assert "1 done, 2 already done" in succeeds("denoise", *tree, "--overwrite")
    assert results(target).keys() == contents(source).keys()


@pytest.mark.parametrize("suffix", ["", ".nii", ".mhd", ".npy"])
def test_another_cohort_with_the_same_names_and_times_is_neither_done_nor_replaces(
    tmp_path, suffix
):
    for seed, cohort in enumerate(["first", "second"]):
        save_scan(tmp_path / cohort / "case" / f"ct{suffix}", noisy_body(seed=seed))
        for file in (tmp_path / cohort).rglob("*"):
            os.utime(file, (0, 0))
    succeeds("denoise", tmp_path / "first", out := tmp_path / "out")
    before = results(out)
    for flags in ([], ["--overwrite"]):
        assert "remove it first" in fails("denoise", tmp_path / "second", out, *flags)
        assert results(out) == before


@pytest.mark.parametrize(
    ("scan", "file", "harm"),
    [
        ("ct", "ct/1.dcm", lambda data: data[:-1] + bytes([data[-1] ^ 1])),
        ("ct", "ct/1.dcm", lambda data: bytes(len(data))),
        ("ct.nii", "ct.nii", lambda data: data[:-2] + bytes(2)),
        ("ct.mhd", "ct.raw", lambda data: data[:-2]),
        ("ct.npy", "ct.npy", lambda data: data[:-2]),
    ],
    ids=["one bit", "zeros", "NIfTI", "data file", "NumPy"],
)
def test_a_damaged_result_is_never_done_whatever_its_time(tmp_path, scan, file, harm):
    tree = save_scan(tmp_path / "in" / scan, noisy_body()).parent, tmp_path / "out"
    succeeds("denoise", *tree)
    expected, file = io.read(tree[1] / scan).values, tree[1] / file
    status = file.stat()
    file.write_bytes(damaged := harm(file.read_bytes()))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "damaged or edited" in fails("denoise", *tree)
    assert file.read_bytes() == damaged
    assert "1 done" in succeeds("denoise", *tree, "--overwrite")
    assert np.array_equal(io.read(tree[1] / scan).values, expected)


def test_one_of_two_identical_pictures_is_missed(tmp_path):
    folder, out = save_pictures(tmp_path / "in" / "stack"), tmp_path / "out"
    shutil.copy(folder / "slice0.png", folder / "slice1.png")
    succeeds("denoise", folder.parent, out, "--strength", 0)
    (out / "stack" / "slice1.png").unlink()
    assert "1 unchanged" in succeeds("denoise", folder.parent, out, "--strength", 0)


def test_a_tree_resumes_after_a_plain_copy_and_under_another_locale(tmp_path):
    save_series(tmp_path / "in" / "tête", noisy_body())
    succeeds("denoise", tmp_path / "in", tmp_path / "out")
    for name in ("in", "out"):
        shutil.copytree(tmp_path / name, tmp_path / "moved" / name, copy_function=shutil.copy)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = start("denoise", "in", "out", cwd=tmp_path / "moved", env=ascii_only)
    assert "0 done, 1 already done" in run.communicate()[0]


def test_a_journal_of_an_older_version_vouches_for_nothing(tree):
    succeeds("denoise", *tree)
    entry = ["patient0/ct/0.dcm", "0" * 24, ["ct"], 3, [0, 2**62]]
    records = [{"options": "Denoised by fdsc 0.1.1"}, {"result": "patient0/ct", "entry": entry}]
    (tree[1] / ".fdsc-journal").write_text("".join(f"\n{json.dumps(r)}" for r in records))
    assert "0 already done, 0 skipped, 3 failed" in command("denoise", *tree).out
    assert "3 done" in succeeds("denoise", *tree, "--overwrite")


def test_one_bad_series_is_counted_and_done_once_repaired(tree):
    file = tree[0] / "patient1" / "ct" / "1.dcm"
    original = file.read_bytes()
    cut(file, 200)
    (tree[0] / "README").write_text("A cohort")
    result = command("denoise", *tree)
    assert result.status == 1
    assert result.out.endswith("2 done, 0 already done, 1 skipped, 1 failed\n")
    file.write_bytes(original)
    assert "1 done, 2 already done" in succeeds("denoise", *tree)


def test_a_killed_run_resumes(tmp_path):
    source, target = save_cohort(tmp_path / "in", 5, slices=30, size=96), tmp_path / "out"
    run = start("denoise", source, target, "--preset", "fast")
    wait_until((target / "patient1" / "ct").exists)
    run.kill()
    run.communicate()
    finished = results(target)
    assert len(finished) in (60, 90, 120)
    summary = succeeds("denoise", source, target, "--preset", "fast")
    assert f"{len(finished) // 30} already done" in summary
    assert finished.items() < results(target).items()
    assert results(target).keys() == contents(source).keys()
    assert not list(tmp_path.rglob(".fdsc-partial-*"))


def test_a_folder_that_gains_or_loses_a_series_does_not_double_another(tree):
    source, target = tree
    leaving = save_dicom(source / "patient1" / "ct" / "other", ct_slice(noisy_body()[0]))
    succeeds("denoise", *tree)
    leaving.rename(source / "patient0" / "ct" / "other")
    assert "1 done, 3 already done" in succeeds("denoise", *tree)
    for patient in ("patient0", "patient1"):
        assert sorted(len(scan) for scan in io.find(target / patient)) == [1, 3]


def test_overwrite_keeps_and_lists_a_result_that_it_cannot_make_again(tree):
    source, target = tree
    succeeds("denoise", *tree)
    shutil.rmtree(source / "patient1")
    before = contents(target / "patient1")
    listing = succeeds("denoise", *tree, "--strength", 2, "--overwrite")
    assert f"{target.as_posix()}/patient1/ct: kept" in listing
    assert contents(target / "patient1") == before


def test_a_preview_does_not_stop_a_run_from_resuming(tree, tmp_path):
    preview = tmp_path / "look.png"
    succeeds("denoise", *tree, "--preview", preview)
    picture = preview.read_bytes()
    shutil.rmtree(tree[1] / "patient1")
    assert "1 done, 2 already done" in succeeds("denoise", *tree, "--preview", preview)
    assert preview.read_bytes() == picture

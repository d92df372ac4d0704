"""Trees of studies: resuming, and never mixing results."""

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
    save_series,
    start,
    succeeds,
    wait_until,
)


@pytest.fixture
def tree(tmp_path):
    return save_cohort(tmp_path / "in", 3), tmp_path / "out"


def results(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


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


def test_overwriting_with_other_options_leaves_no_old_result(tree):
    source, target = tree
    succeeds("denoise", *tree)
    (target / "patient1" / "ct" / "notes.txt").write_text("mine")
    cut(source / "patient1" / "ct" / "0.dcm", -100)
    fails("denoise", *tree, "--strength", 0, "--overwrite")
    assert contents(target / "patient1") == {"ct/notes.txt": b"mine"}
    assert np.array_equal(io.read(target / "patient2").values, noisy_body(seed=2))


def test_a_changed_input_or_result_is_neither_trusted_nor_replaced(tree):
    source, target = tree
    succeeds("denoise", *tree)
    save_series(source / "patient0" / "ct", noisy_body(seed=9))
    assert "changed input" in fails("denoise", *tree)
    assert "1 done, 2 already done" in succeeds("denoise", *tree, "--overwrite")
    edited = target / "patient1" / "ct" / "0.dcm"
    edited.write_bytes(b"edited")
    assert "already exists" in fails("denoise", *tree)
    assert edited.read_bytes() == b"edited"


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


def test_links_are_followed_but_not_in_circles_or_into_the_output(tree, tmp_path):
    source, target = tree
    (source / "linked").symlink_to(save_series(tmp_path / "elsewhere", noisy_body()))
    (source / "patient0" / "up").symlink_to(source)
    assert "4 done" in succeeds("denoise", *tree)
    (source / "results").symlink_to(target / "patient0")
    assert "leads into the output" in fails("denoise", *tree)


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
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


def test_a_folder_that_gains_a_series_does_not_double_the_first(tree):
    source, target = tree
    succeeds("denoise", *tree)
    save_dicom(source / "patient0" / "ct" / "other", ct_slice(noisy_body()[0]))
    assert "changed input" in command("denoise", *tree).err
    succeeds("denoise", *tree, "--overwrite")
    assert sorted(len(scan) for scan in io.find(target / "patient0")) == [1, 3]

"""Trees of studies: resuming, and never mixing results."""

import shutil

import numpy as np
import pytest
import tifffile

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


def test_overwrite_never_removes_a_result_that_it_cannot_make_again(tree):
    source, target = tree
    succeeds("denoise", *tree)
    shutil.rmtree(source / "patient1")
    before = contents(target)
    assert "patient1" in fails("denoise", *tree, "--strength", 2, "--overwrite")
    assert contents(target) == before
    shutil.rmtree(target / "patient1")
    assert "2 done" in succeeds("denoise", *tree, "--strength", 2, "--overwrite")


def test_a_result_that_is_made_again_keeps_no_old_slice(tmp_path):
    source, target = tmp_path / "in" / "slices", tmp_path / "out" / "slices"
    source.mkdir(parents=True)
    for number, pixels in enumerate(noisy_body()):
        tifffile.imwrite(source / f"{number}.tif", pixels)
    succeeds("denoise", source.parent, target.parent)
    (source / "2.tif").unlink()
    succeeds("denoise", source.parent, target.parent, "--overwrite")
    assert contents(target).keys() == contents(source).keys()


def test_a_preview_does_not_stop_a_run_from_resuming(tree, tmp_path):
    preview = tmp_path / "look.png"
    succeeds("denoise", *tree, "--preview", preview)
    picture = preview.read_bytes()
    shutil.rmtree(tree[1] / "patient1")
    assert "1 done, 2 already done" in succeeds("denoise", *tree, "--preview", preview)
    assert preview.read_bytes() == picture

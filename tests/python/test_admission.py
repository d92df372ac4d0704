"""What a tree's search admits, skips and fails."""

import os
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from fdsc import io
from fdsc.io.walk import walk
from scan_files import (
    command,
    contents,
    fails,
    noisy_body,
    save_pictures,
    save_scan,
    save_series,
    succeeds,
)
from systems import link, needs_posix

BODY = noisy_body(5)
NOISE = np.random.default_rng(0).normal(size=BODY.shape)
DISC = np.where(BODY > -450, 1, 0)


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def results():
    return {
        name for name in contents(Path("out")) if name not in (".fdsc-journal", "fdsc-results.csv")
    }


@pytest.mark.parametrize(
    "labels",
    [
        DISC.astype(np.uint8) * 255,
        (np.arange(48) // 5 * DISC).astype(np.float32),
        np.pad(np.eye(48, dtype=np.int16)[None], [(4, 0), (0, 0), (0, 0)]),
    ],
    ids=["mask", "organs", "one thin line"],
)
def test_a_label_map_is_skipped_in_a_tree_and_refused_by_itself(labels):
    save_scan(Path("in/ct.nii.gz"), BODY)
    save_scan(Path("in/other.nii.gz"), labels)
    for line in ("info in", "denoise in out --noise 20"):
        assert "skipped: in/other.nii.gz: a label map" in succeeds(*line.split())
    assert results() == {"ct.nii.gz"}
    assert "a label map" in fails("denoise", "in/other.nii.gz", "out.nii")
    assert np.array_equal(io.read("in/other.nii.gz").values, labels)


@pytest.mark.parametrize(
    "values",
    [
        np.rint(DISC * (100 + 1.5 * NOISE)).astype(np.uint8),
        np.rint(gaussian_filter(1000.0 * DISC, 1)).astype(np.uint16),
        (BODY + 1100).repeat(2, axis=1).repeat(2, axis=2),
        (1000 * DISC - 1000).astype(np.int16),
        np.zeros_like(BODY),
    ],
    ids=["faint noise", "no noise", "magnified", "two values in HU", "blank"],
)
def test_a_plain_looking_scan_is_no_label_map(values):
    assert "5 slices" in succeeds("info", save_scan(Path("in.npy"), values))


@pytest.mark.parametrize("intent", ["vector", "displacement vector"])
def test_a_deformation_field_is_skipped(intent):
    save_scan(Path("in/ct.nii"), BODY)
    warp = nibabel.Nifti1Image(NOISE[..., None, None].repeat(3, -1), np.eye(4))
    warp.header.set_intent(intent)
    nibabel.save(warp, "in/warp.nii")
    assert f"skipped: in/warp.nii: a {intent.split()[0]} field" in succeeds("denoise", "in", "out")
    assert results() == {"ct.nii"}


def test_a_projection_is_skipped_also_in_the_folder_of_its_source():
    save_series(Path("in"), BODY)
    for file in save_series(Path("mip"), BODY, ImageType=["DERIVED", "SECONDARY", "MIP"]).iterdir():
        file.rename(f"in/mip{file.name}")
    assert "skipped: in/mip0.dcm: a projection" in succeeds("denoise", "in", "out")
    assert results() == {f"{number}.dcm" for number in range(5)}


def test_earlier_results_are_skipped_unless_they_are_the_input():
    save_scan(Path("in/raw/ct"), BODY)
    save_scan(Path("in/raw/a.npy"), BODY)
    succeeds("denoise", "in/raw", "in/tree", "--preview", "in/look.png")
    succeeds("denoise", "in/raw/ct", "in/clean")
    succeeds("denoise", "in/raw/ct", "in/clean.nii")
    succeeds("simulate", "in/raw/ct", "in/low", "--sigma", 9)
    assert "3 done, 0 already done, 5 skipped" in succeeds("denoise", "in", "out")
    assert {name.split("/")[0] for name in results()} == {"raw", "low"}
    assert "2 done" in succeeds("denoise", "in/tree", "tree")
    for name in ("clean", "clean.nii"):
        assert f"done: {name}" in succeeds("denoise", f"in/{name}", name)


def test_a_reference_holds_only_what_is_admitted():
    save_scan(Path("in/ct.nii"), noisy_body(2, 96))
    succeeds("build", "in", "-o", "plain.fdsc")
    save_scan(Path("in/mask.nii"), DISC.astype(np.uint8))
    succeeds("build", "in", "-o", "masked.fdsc")
    assert Path("plain.fdsc").read_bytes() == Path("masked.fdsc").read_bytes()


@pytest.mark.parametrize("keep", [0, 100, 200, None], ids=["empty", "preamble", "header", "zeros"])
@pytest.mark.parametrize("names", [[f"IM{n}" for n in range(10)], list("qwertzuiop")])
def test_an_unreadable_slice_fails_its_own_series_whatever_it_is_called(names, keep):
    files = [file for name in "ab" for file in sorted(save_series(Path(name), BODY).iterdir())]
    Path("in").mkdir()
    files = [file.rename(Path("in", name)) for file, name in zip(files, names, strict=True)]
    data = files[2].read_bytes()
    files[2].write_bytes(bytes(len(data)) if keep is None else data[:keep])
    assert fails("denoise", "in", "out").startswith(f"fdsc: {files[2].as_posix()}: ")
    assert {Path(name).name for name in results()} == set(names[5:])


@pytest.mark.parametrize("keep", [0, 200])
def test_an_unreadable_last_slice_leaves_no_gap_but_fails_its_series(keep):
    files = sorted(save_series(Path("in"), BODY).iterdir())
    *_, last = (file.rename(Path("in", name)) for file, name in zip(files, "qwert", strict=True))
    last.write_bytes(last.read_bytes()[:keep])
    assert "in/t: " in fails("denoise", "in", "out")
    last.unlink()
    Path("in/DONE").touch()
    assert "1 done, 0 already done, 1 skipped" in succeeds("denoise", "in", "out")


def test_a_gap_that_no_file_explains_is_noted():
    save_series(Path("in/ct"), BODY, [0, 2, 4, 8, 10])
    Path("in/ct/README").write_text("One slice was not exported")
    save_pictures(Path("in/pictures"), [1, 2, 4, 5])
    listing = succeeds("denoise", "in", "out")
    assert "note: in/ct: slices are missing between 2.dcm and 3.dcm" in listing
    assert "note: in/pictures: slices are missing between slice2.png and slice4.png" in listing


@pytest.mark.parametrize("content", [b"", b"not a picture"])
def test_an_unreadable_picture_fails_its_stack(content):
    (save_pictures(Path("in")) / "slice2.png").write_bytes(content)
    assert "slice2.png" in fails("denoise", "in", "out")
    assert not Path("out").exists()


def test_links_give_each_scan_once_under_its_plain_name():
    save_scan(Path("in/case/ct.nii"), BODY)
    save_scan(Path("in/.store/1234.nii"), BODY + 1)
    save_series(Path("elsewhere/ct"), BODY)
    links = {
        "a": "case",
        "best.nii": "case/ct.nii",
        "stored.nii": ".store/1234.nii",
        "far": "../elsewhere/ct",
        "further": "../elsewhere/ct",
        "loop": "loop",
        "up": "..",
        "results": "../out",
    }
    Path("out").mkdir()
    for name, target in links.items():
        link(Path("in", name), target)
    assert "3 done" in succeeds("denoise", "in", "out")
    assert results() == {"case/ct.nii", "stored.nii", *(f"far/{n}.dcm" for n in range(5))}


def test_a_link_to_nothing_fails_alone():
    save_series(Path("in/ct"), BODY)
    link(Path("in/unmounted"), "/absent/disc")
    result = command("denoise", "in", "out")
    assert result.err == "fdsc: in/unmounted: No such file or directory\n"
    assert "1 done" in result.out


@given(links=st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=8))
def test_any_web_of_links_is_walked_once(tmp_path_factory, links):
    root = tmp_path_factory.mktemp("web")
    folders = [root / name for name in ("", "a", "a/b", "c", "c/d")]
    for folder in folders:
        folder.mkdir(exist_ok=True)
        (folder / "file").touch()
    for number, (place, target) in enumerate(links):
        link(folders[place] / f"{number}", folders[target])
    assert [folder.path for folder in walk(root)] == folders


@needs_posix("paths this long, by default")
def test_a_scan_is_found_below_more_folders_than_python_can_recurse():
    folder = Path("in")
    folder.mkdir()
    for _ in range(1100):
        (folder := folder / "a").mkdir()
    np.save(file := folder / "ct.npy", BODY)
    found = [scan.path for scan in io.find("in")]
    file.unlink()
    os.removedirs(folder)  # pytest's own cleaning would recurse
    assert found == [file]


def test_an_archive_is_refused_with_advice():
    for kind in ("zip", "gztar"):
        archive = shutil.make_archive("study", kind, save_series(Path("study"), BODY))
        assert "unpack it" in fails("denoise", archive, "out")

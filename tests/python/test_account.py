"""What a run tells of each scan: its line, the table of a tree, a dry run and a selection."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import fdsc
from fdsc import io
from fdsc.io.scan import Reconstruction
from fdsc.workflows.flags import flags
from fdsc.workflows.outcome import Outcome, Status
from fdsc.workflows.selection import Condition
from fdsc.workflows.table import Table
from scan_files import command, contents, cut, fails, noisy_body, save_cohort, save_series, succeeds
from synthetic import body, ct_noise
from systems import link

BODY = noisy_body()


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(folder="out"):
    with Path(folder, "fdsc-results.csv").open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def statuses():
    return {row["source"]: row["status"] for row in table()}


@pytest.mark.parametrize("slices", [1, 20])
def test_the_noise_before_and_after_is_that_of_the_python_call(slices):
    np.save("in.npy", values := noisy_body(slices).astype(np.float32))
    listing = succeeds("denoise", "in.npy", "out.npy")
    before, after = (fdsc.noise_sigma(v) for v in (values, io.read("out.npy")))
    assert f"done: out.npy\n  noise {before:.3g} before, {after:.3g} after, without" in listing


@pytest.mark.parametrize("method", ["learned", "grouped"])
def test_a_result_names_its_method_and_weights(method):
    succeeds("denoise", save_series(Path("in"), BODY), "out", "--method", method)
    description = pydicom.dcmread("out/0.dcm").DerivationDescription
    assert f"method {method}" in description
    assert fdsc.weights_digest() in description
    assert (fdsc.Dictionary.builtin().digest in description) == (method == "grouped")


@pytest.mark.parametrize(
    ("values", "options", "reason"),
    [
        (np.full_like(BODY, -1000), [], "no noise to remove"),
        (BODY, ["--strength", 0], "strength is 0"),
        (BODY, ["--noise", 0], "no noise to remove"),
        (BODY, ["--noise-level", 0], "no noise to remove"),
        (BODY, ["--target-noise", 40], "not above the target"),
    ],
)
def test_what_is_left_as_it_is_is_written_and_not_called_denoised(values, options, reason):
    save_series(Path("in/ct"), values)
    listing = succeeds("denoise", "in", "out", *options)
    assert listing.startswith("unchanged: out/ct: ")
    assert listing.endswith("0 done, 1 unchanged, 0 already done, 0 skipped, 0 failed\n")
    assert np.array_equal(io.read("out").values, values)
    assert b"denoised" not in Path("out/ct/0.dcm").read_bytes().lower()
    assert "1 already done" in succeeds("denoise", "in", "out", *options)
    (row,) = table()
    assert (row["status"], row["noise_after"]) == ("unchanged", row["noise_before"])
    assert reason in row["reason"]


def test_one_noisy_slice_among_many_is_denoised():
    values = np.full((40, 48, 48), -1000, np.int16)
    values[1] = BODY[0]
    np.save("in.npy", values)
    assert "done: " in succeeds("denoise", "in.npy", "out.npy")
    assert np.load("out.npy")[1, 16:32, 16:32].std() < 15


def test_the_table_has_a_row_for_everything_and_no_identity(tmp_path):
    save_series(Path("in/a"), BODY, ConvolutionKernel="=1+1", SeriesDescription="Quixote")
    cut(save_series(Path("in/bad"), BODY) / "1.dcm", -100)
    Path("in/-notes.txt").write_text("A cohort")
    Path("in/twin").mkdir()
    np.save("in/b.npy", BODY)
    link(Path("in/twin/b.npy"), "../b.npy")
    assert command("denoise", tmp_path / "in", tmp_path / "out").status == 1
    rows = {row["source"]: row for row in table()}
    assert rows.keys() == {"'-notes.txt", "a", "b.npy", "bad", "twin/b.npy"}
    wanted = {"result": "a", "status": "done", "slices": "3", "spacing_z": "2", "spacing_x": "0.75"}
    wanted |= {"thickness": "2", "kernel": "'=1+1", "neighbours": "yes", "flags": ""}
    assert wanted.items() <= rows["a"].items()
    assert float(rows["a"]["noise_before"]) > 2 * float(rows["a"]["noise_after"]) > 0
    assert (rows["b.npy"]["neighbours"], rows["b.npy"]["spacing_z"]) == ("no", "")
    assert rows["bad"]["status"] == "failed"
    assert rows["bad"]["reason"].startswith("bad/1.dcm: truncated")
    assert rows["twin/b.npy"]["reason"] == "the same files as b.npy"
    assert "Quixote" not in str(rows)
    assert tmp_path.name not in str(rows)


@given(st.text('=+-@ \t\r\n;,"a', min_size=1, max_size=6))
def test_no_cell_is_a_formula(tmp_path_factory, text):
    account = Table(Path("in"), folder := tmp_path_factory.mktemp("table"))
    account.add(account.row(Outcome(Status.FAILED, Path("in/scan"), text), None), Path("in"))
    account.save([])
    (row,) = table(folder)
    assert row["reason"].replace("'", "") == text
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row["reason"].split(";"))


def test_the_table_is_right_after_a_resumed_run():
    damaged = save_cohort(Path("in"), 3) / "patient1" / "ct" / "1.dcm"
    original = damaged.read_bytes()
    cut(damaged, -100)
    fails("denoise", "in", "out")
    first = table()
    assert [row["status"] for row in first] == ["done", "failed", "done"]
    damaged.write_bytes(original)
    Path("out/fdsc-results.csv").unlink()  # as after a kill
    succeeds("denoise", "in", "out")
    assert (table()[::2], table()[1]["status"]) == (first[::2], "done")
    for tree in ("in", "out"):
        shutil.rmtree(f"{tree}/patient0")
    succeeds("denoise", "in", "out")
    assert statuses() == {"patient1/ct": "done", "patient2/ct": "done"}


def test_another_file_under_the_tables_name_is_kept():
    succeeds("denoise", save_cohort(Path("in"), 1), "out")
    Path("out/fdsc-results.csv").write_text("my own")
    assert "not a table from fdsc" in fails("denoise", "in", "out", "--overwrite")
    assert Path("out/fdsc-results.csv").read_text() == "my own"


def test_a_dry_run_lists_what_would_happen_and_writes_nothing():
    save_cohort(Path("in"), 2)
    listing = succeeds("denoise", "in", "deep/out", "--dry-run", "--report", "new/report.html")
    assert "to do: in/patient1/ct: to deep/out/patient1/ct\n" in listing
    assert listing.endswith("2 to do, 0 already done, 0 skipped, 0 failed\n")
    assert list(Path().iterdir()) == [Path("in")]
    succeeds("denoise", "in", "out")
    shutil.rmtree("out/patient0")
    before = contents(Path())
    assert "1 to do, 1 already done" in succeeds("denoise", "in", "out", "--dry-run")
    assert "other options" in fails("denoise", "in", "out", "--dry-run", "--strength", 2)
    assert contents(Path()) == before


@pytest.fixture
def study():
    for name, kernel, thickness in [("soft", "B30f", 5), ("thin", "B30f", 1), ("lung", "B70f", 1)]:
        header = {"ConvolutionKernel": kernel, "SliceThickness": thickness}
        save_series(Path("in", name), BODY[:2], SeriesDescription=f"Tórax {name}", **header)


@pytest.mark.parametrize(
    ("conditions", "picked"),
    [
        (["kernel=b30"], {"soft", "thin"}),
        (["kernel=B30", "thickness=0.5-1.5"], {"thin"}),
        (["description=TÓRAX*soft", "description=lung"], {"soft", "lung"}),
    ],
)
def test_a_selection_and_a_later_one_that_adds_to_it(study, conditions, picked):
    succeeds("denoise", "in", "out", *(f"--select={condition}" for condition in conditions))
    assert {folder.name for folder in Path("out").iterdir() if folder.is_dir()} == picked
    succeeds("denoise", "in", "out", "--select", "kernel=B70")
    done = picked | {"lung"}
    assert statuses() == {n: "done" if n in done else "skipped" for n in ("soft", "thin", "lung")}


def test_one_selected_series_converts_to_a_file(study):
    succeeds("denoise", "in", "lung.nii", "--select", "kernel=B70")
    assert io.read("lung.nii").shape == (2, 48, 48)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        (" Thickness = 0.63 mm ", True),
        ("thickness=1 – .5", True),
        ("thickness=0.6", False),
        ("description=[3]", True),
        ("description=[34]", False),
        ("kernel=Br38f\\3", True),
    ],
)
def test_conditions_as_people_type_them(text, holds):
    condition, found = Condition.parse(text), Reconstruction("Chest [3]", "Br38f\\3", 0.625)
    assert condition.holds_for(getattr(found, condition.key)) == holds
    assert not condition.holds_for(getattr(Reconstruction(), condition.key))


def test_info_as_json(study):
    Path("in/README").write_text("A study")
    cut(Path("in/thin/1.dcm"), -100)
    result = command("info", "in", "--json")
    found = json.loads(result.out)
    assert result.status == 1
    assert [Path(entry["path"]).name for entry in found["skipped"] + found["failed"]] == [
        "README",
        "1.dcm",
    ]
    lung, _ = found["scans"]
    assert (lung["description"], lung["kernel"], lung["thickness"]) == ("Tórax lung", "B70f", 1)
    assert lung["volumes"] == [{"shape": [2, 48, 48], "spacing": [2, 0.5, 0.75], "uneven": False}]
    fdsc.Dictionary.builtin().save("atoms.fdsc")
    assert json.loads(succeeds("info", "atoms.fdsc", "--json"))["patch_size"] > 1


@given(st.integers(0, 99), st.sampled_from([1e-5, 1, 60]))
def test_blurred_edges_are_flagged_and_removed_noise_is_not(seed, unit):
    truth, noise = unit * body(128, seed), unit * ct_noise((128, 128), 20, seed=seed)
    noisy = truth + noise

    def judged(result, left=0.2):
        return list(flags([(noisy, result)], 20 * unit, left * 20 * unit, {"strength": 1}))

    assert judged(truth + 0.2 * noise) == []
    assert judged(ndimage.gaussian_filter(noisy, 1)) == ["structure in what was removed"]
    assert judged(noisy, left=1) == ["little noise was removed"]


def test_an_overstated_noise_level_is_flagged():
    Path("in").mkdir()
    np.save("in/ct.npy", body(128) + ct_noise((128, 128), 10))
    assert "look at it: structure" in succeeds("denoise", "in", "out", "--noise-level", 150)
    assert table()[0]["flags"] == "structure in what was removed"


@pytest.mark.parametrize("folder", ["low-dose", "normal-dose", "cone-beam", "micro-ct"])
def test_ordinary_scans_raise_no_flag(ct_data, folder):
    shutil.copytree(ct_data / folder, "in/scans")
    succeeds("denoise", "in", "out")
    assert {row["flags"] for row in table()} == {""}

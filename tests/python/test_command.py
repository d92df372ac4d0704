"""The options of denoise, build and info, and the safety of their output."""

import os
import signal
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fdsc
from fdsc import io
from scan_files import (
    PATIENT_ID,
    contents,
    ct_slice,
    cut,
    fails,
    noisy_body,
    save_dicom,
    save_series,
    staged,
    start,
    succeeds,
    wait_until,
)
from systems import heeding, limited, link, needs_posix, send

BODY = noisy_body()
SPACING = (2, 0.5, 0.75)


@pytest.fixture
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save_series(Path("scan"), BODY)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"threads": 1},
        {"preset": "fast", "strength": 0.5, "water": 900},
        {"preset": "best"},
        {"method": "grouped"},
        {"noise_level": 20},
        {"method": "fdsc2", "noise": 25, "gamma": 1.2, "eta": 0.5},
    ],
    ids=str,
)
def test_the_command_gives_the_pixels_of_the_array_call(scan, options):
    typed = (f"--{name.replace('_', '-')}={value}" for name, value in options.items())
    succeeds("denoise", scan, "out", *typed)
    expected = fdsc.denoise(BODY, spacing=SPACING, **options)
    assert np.array_equal(io.read("out").values, np.rint(expected))


def test_spacing_replaces_the_scans_own(scan):
    succeeds("denoise", scan, "out.nii", "--spacing", 0.4, 0.3, 0.2)
    result = io.read("out.nii")
    assert result.spacing == pytest.approx((0.4, 0.3, 0.2))
    assert np.allclose(result.values, fdsc.denoise(BODY, spacing=(0.4, 0.3, 0.2)), atol=1e-3)


def test_a_conversion_without_a_spacing_says_so(scan):
    np.save("in.npy", BODY)
    assert "spacing in mm is unknown" in succeeds("denoise", "in.npy", "a.nii")
    assert "note" not in succeeds("denoise", "in.npy", "b.nii", "--spacing", *SPACING)
    assert io.read("b.nii").spacing == SPACING


def test_a_saved_noise_model(scan):
    model = fdsc.estimate_noise(noisy_body(seed=5)[0])
    model.save("water.noise")
    succeeds("denoise", scan, "out", "--noise", "water.noise")
    expected = fdsc.denoise(BODY, spacing=SPACING, noise=model)
    assert np.array_equal(io.read("out").values, np.rint(expected))


def test_a_noise_level_is_a_number_even_if_a_file_has_that_name(scan):
    Path("25").touch()
    succeeds("denoise", scan, "out", "--noise", 25)
    expected = fdsc.denoise(BODY, spacing=SPACING, noise=25)
    assert np.array_equal(io.read("out").values, np.rint(expected))


def test_info_counts_like_volumes_and_tells_the_series_of_a_folder_apart(scan):
    for phase in range(2):
        other = ct_slice(BODY[0], AcquisitionNumber=phase, ConvolutionKernel="B30f")
        save_dicom(scan / f"phase{phase}", other)
    assert succeeds("info", scan).splitlines()[-3:] == [
        "  2 volumes, each 1 slice of 48x48, pixels of 0.5x0.75 mm",
        "  kernel B30f, slice thickness 2 mm",
        "  in phase0 and 1 more",
    ]


def test_a_reference_is_the_dictionary_built_from_it(scan):
    save_series(Path("normal"), noisy_body(2, 96, seed=1))
    np.save("more.npy", noisy_body(1, 64, seed=2)[0])
    built = succeeds("build", "normal", "more.npy", "-o", "liver.fdsc")
    assert succeeds("info", "liver.fdsc") == built
    assert fdsc.Dictionary.load("liver.fdsc").digest in built
    assert PATIENT_ID.encode() not in Path("liver.fdsc").read_bytes()
    assert "already exists" in fails("build", "normal", "-o", "liver.fdsc")
    assert "is an input" in fails("build", "more.npy", "-o", "more.npy", "--overwrite")

    succeeds("denoise", scan, "a", "--dictionary", "liver.fdsc")
    succeeds("denoise", scan, "b", "--reference", "normal", "--reference", "more.npy")
    assert np.array_equal(io.read("a").values, io.read("b").values)
    cut(Path("liver.fdsc"), -1)
    assert "liver.fdsc" in fails("denoise", scan, "c", "--dictionary", "liver.fdsc")
    assert "liver.fdsc" in fails("info", "liver.fdsc")


def test_preview(scan):
    succeeds("denoise", scan, "out", "--preview", "look.png")
    with Image.open("look.png") as picture:
        assert picture.width > 2 * picture.height
    assert "already exists" in fails("denoise", scan, "again", "--preview", "look.png")
    assert not Path("again").exists()


def test_info_lists_series_as_plain_text_without_the_patient(scan):
    # Windows allows no ESC in a name, but it does allow the one-character form of ESC [.
    save_series(scan / "evil\x9b2J", BODY[:1], SeriesDescription="Chest\x1b]0;x\x07")
    listing = succeeds("info", scan)
    assert "series 2 Abdomen\n  3 slices of 48x48, pixels of 0.5x0.75 mm, 2 mm apart" in listing
    assert "Chest" in listing
    assert listing.replace("\n", "").isprintable()
    assert "Quixote" not in listing


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent", "out"], "fdsc: absent: "),
        (["empty", "out"], "empty: holds no CT image"),
        (["", "out"], "path is empty"),
        (["scan", "out", "--strength", "1,5"], "'1,5' is not a number"),
        (["scan", "out", "--strength", "nan"], "--strength"),
        (["scan", "out", "--noise", "absent.noise"], "not a file"),
        (["scan", "out", "--threads", "0"], "--threads"),
        (["scan", "out", "--spacing", "1", "0", "1"], "above zero"),
        (["scan", "out", "--method", "bm3d"], "--method"),
        (["scan", "out", "--dictionary", "absent.fdsc"], "absent.fdsc"),
        (["scan", "out", "--reference", "empty"], "empty: holds no CT image"),
        (["scan", "out", "--dictionary", "empty"], "images go to --reference"),
        (["scan", "out", "--reference", "liver.fdsc"], "it goes to --dictionary"),
        (["scan", "out", "--window", "0", "80"], "only to --preview"),
        (["scan", "out", "--preview", "look.txt"], ".png"),
        (["scan", "out", "--report", "look.png"], ".html"),
        (["scan", "out", "--report", "scan/look.html"], "inside the input"),
        (["scan", "out", "--neighbours", "--method", "grouped"], "only by method learned"),
        (["scan", "out", "--neighbours", "--reference", "scan"], "only by method learned"),
        (["scan", "out", "--noise", "9", "--noise-level", "9"], "not both"),
        (["scan", "out", "--target-noise", "9", "--strength", "2"], "strength"),
        (["scan", "out", "--select", "Abdomen"], "description=TEXT"),
        (["scan", "out", "--select", "thickness=1,5"], "such as 1.25"),
        (["scan", "out", "--select", "kernel=B30"], "no scan that --select picks"),
        (["scan", "out.png"], "PNG holds one slice"),
        (["scan/0.dcm", "out/"], "add a file name"),
        (["scan", "out", "--noise", "x" * 300], "not a file"),
        (["scan/0.dcm", "empty"], "is a folder"),
        (["scan", "scan", "--overwrite"], "holds the input"),
        (["scan", ".", "--overwrite"], "holds the input"),
        (["scan", "link", "--overwrite"], "holds the input"),
        (["scan", "link/out"], "inside the input"),
        (["scan/0.dcm", "link/0.dcm", "--overwrite"], "is an input"),
        (["scan/0.dcm", "scan/1.dcm"], "already exists"),
    ],
    ids=str,
)
def test_a_mistake_is_one_line_and_changes_nothing(scan, arguments, cause):
    Path("empty").mkdir()
    if any(argument.startswith("link") for argument in arguments):
        link(Path("link"), scan)
    before = contents(Path())
    assert cause in fails("denoise", *arguments)
    assert contents(Path()) == before
    assert not Path("out").exists()


@pytest.mark.parametrize("notes", [{}, {"notes.txt": b"mine"}])
def test_overwrite_replaces_the_old_result_and_nothing_else(scan, notes):
    succeeds("denoise", scan, "out")
    for name, text in notes.items():
        Path("out", name).write_bytes(text)
    before = contents(Path("out"))
    assert "already exists" in fails("denoise", scan, "out")
    assert contents(Path("out")) == before
    (scan / "2.dcm").unlink()
    succeeds("denoise", scan, "out", "--overwrite", "--strength", 0)
    assert np.array_equal(io.read("out").values, BODY[:2])
    assert notes.items() <= contents(Path("out")).items()


def test_the_output_may_be_the_empty_working_folder(scan, monkeypatch):
    Path("out").mkdir()
    monkeypatch.chdir("out")
    succeeds("denoise", "../scan", ".")
    assert sorted(path.name for path in Path().iterdir()) == ["0.dcm", "1.dcm", "2.dcm"]


@pytest.mark.parametrize("name", ["out", "out.nii", "out.mha", "out.nhdr", "out.tif"])
def test_a_failing_write_leaves_nothing(scan, name):
    run = start("denoise", scan, name, **limited("FSIZE", 4000))
    (line,) = run.communicate()[1].splitlines()
    assert run.returncode == 1
    assert line.startswith(f"fdsc: {name}: ")
    assert list(Path().iterdir()) == [scan]


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_stopped_run_leaves_no_partial_result(tmp_path, stop):
    source = save_series(tmp_path / "in", noisy_body(150, 128))
    run = start("denoise", source, tmp_path / "out", **heeding(stop))
    wait_until(lambda: staged(tmp_path, "*/*/*.dcm"))
    send(stop, run.pid)
    message = run.communicate()[1]
    assert not (tmp_path / "out").exists()
    if stop != "SIGKILL":
        assert (run.returncode, message) == (128 + signal.Signals[stop], "fdsc: interrupted\n")
        assert list(tmp_path.iterdir()) == [source]
    succeeds("denoise", source, tmp_path / "out", "--preset", "fast")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


@pytest.mark.parametrize("suffix", [".npy", ".nii", ".mha", ".tif"])
def test_a_long_stack_is_never_held_in_memory(tmp_path, suffix):
    values = noisy_body(1, 256).repeat(300, axis=0)
    np.save(tmp_path / "values.npy", values)
    source = tmp_path / f"in{suffix}"
    io.write(source, values, io.read(tmp_path / "values.npy"))
    tracemalloc.start()
    succeeds(
        "denoise", source, tmp_path / f"out{suffix}", "--strength=0", "--noise=9", "--threads=1"
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 3


def test_a_huge_element_is_refused_under_a_memory_cap(scan):
    source = save_dicom(Path("in.dcm"), ct_slice(BODY[0], Rows=16000, Columns=16000))
    length = BODY[0].nbytes.to_bytes(4, "little")
    source.write_bytes(source.read_bytes().replace(b"OW\0\0" + length, b"OW\0\0\0\0\0\xf0"))
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    run = start("denoise", source, "out.dcm", env=environment, **limited("DATA", 2**29))
    assert "in.dcm: truncated" in run.communicate()[1]


@needs_posix("pseudo-terminals")
def test_progress_is_shown_on_a_terminal(scan):
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    assert start("denoise", scan, "out", stderr=theirs).wait() == 0
    assert b"denoising   0%|" in os.read(ours, 4096)
    for end in (ours, theirs):
        os.close(end)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy"}),
        (["denoise", "scan", "out"], {"SimpleITK", "nibabel", "tifffile", "scipy", "distributed"}),
    ],
)
def test_only_what_is_needed_is_imported(scan, arguments, unwanted):
    run = start(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in run.communicate()[1].splitlines()}
    assert run.returncode == 0
    assert "argparse" in imported
    assert not imported & unwanted


def test_overwrite_spares_the_results_of_other_scans(scan):
    other = save_dicom(Path("other.dcm"), ct_slice(BODY[0]))
    for name in ("first.dcm", "second.dcm"):
        succeeds("denoise", other, f"out/{name}")
    Path("out/notes.txt").write_text("FDSC_DERIVED marks our files")
    before = contents(Path("out"))
    succeeds("denoise", scan, "out", "--overwrite")
    assert before.items() < contents(Path("out")).items()


def test_overwrite_replaces_a_lone_result_whatever_its_names(scan):
    succeeds("denoise", scan, "out")
    for file in list(scan.iterdir()):
        file.rename(file.with_suffix(".ima"))
    succeeds("denoise", scan, "out", "--overwrite")
    assert contents(Path("out")).keys() == contents(scan).keys()


@pytest.mark.parametrize("one_file", [False, True])
def test_swapped_paths_never_replace_the_original(scan, one_file):
    succeeds("denoise", scan, clean := scan.with_name("clean"))
    name = min(scan.iterdir()).name if one_file else ""
    before = contents(scan)
    assert "order is IN OUT" in fails("denoise", clean / name, scan / name, "--overwrite")
    assert contents(scan) == before


def test_the_preview_takes_a_window(scan):
    options = ["--preview", look := scan.with_name("look.png"), "--window"]
    assert "low to high" in fails("denoise", scan, scan.with_name("out"), *options, 5, -5)
    succeeds("denoise", scan, scan.with_name("out"), *options, -5000, -4000)
    assert Image.open(look).getpixel((100, 200)) == 255

"""Which slices and volumes the command denoises together."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fdsc
from fdsc import io
from fdsc.io.geometry import Grid
from scan_files import fails, noisy_body, save_series, succeeds

BODY = noisy_body(8)
SPACING = (2, 0.5, 0.75)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def holds(path, expected):
    return np.array_equal(io.read(path).values, np.rint(expected))


@pytest.mark.parametrize(
    ("options", "neighbours", "hinted"),
    [
        ([], False, True),
        (["--neighbours"], True, False),
        (["--no-neighbours"], False, False),
        (["--spacing", 1, 1, 1], True, False),
        (["--spacing", 50, 1, 1], False, False),
        (["--spacing", 1, 1, 1, "--no-neighbours"], False, False),
    ],
)
def test_a_stack_without_a_spacing(options, neighbours, hinted):
    np.save("in.npy", BODY)
    listing = succeeds("denoise", "in.npy", "out.npy", *options)
    assert holds("out.npy", fdsc.denoise(BODY, neighbours=neighbours))
    assert ("with neighbours" in listing, "--neighbours" in listing) == (neighbours, hinted)


def test_an_uneven_series_has_neighbours_within_its_regular_runs():
    save_series(Path("in"), BODY, [-20, 0, 2, 4, 6, 10, 11, 12])
    assert "with neighbours" in succeeds("denoise", "in", "out")
    runs = [fdsc.denoise(run, neighbours=True) for run in np.split(BODY, [1, 5])]
    assert holds("out", np.concatenate(runs))


def test_repeats_of_one_place_are_no_neighbours_whatever_distance_they_state():
    save_series(Path("in"), BODY, [5] * len(BODY), SpacingBetweenSlices=2)
    assert "without neighbours" in succeeds("denoise", "in", "out")
    assert holds("out", fdsc.denoise(BODY))


@given(st.lists(st.sampled_from([0, 1, 1, 1, 2, 2.5]), max_size=20))
def test_runs_hold_every_slice_once_and_no_change_of_step(steps):
    depths, start = np.cumsum([0, *steps]), 0
    for run in Grid((len(depths), 8, 8), (0, 1, 1), uneven=True, depths=tuple(depths)).runs():
        count = run.shape[0]
        assert count == 1 or set(np.diff(depths[start : start + count])) == {run.spacing[0]}
        start += count
    assert start == len(depths)


def test_a_target_gives_the_pixels_of_the_array_call():
    listing = succeeds("denoise", save_series(Path("in"), BODY), "out", "--target-noise", 15)
    assert holds("out", fdsc.denoise(BODY, spacing=SPACING, target_noise=15))
    assert "look at it" not in listing


def test_a_volume_above_the_target_is_denoised_beside_one_below_it():
    np.save("in.npy", np.stack([BODY[:3] // 5, BODY[3:6]]))
    assert "done: " in succeeds("denoise", "in.npy", "out.npy", "--target-noise", 15)
    assert np.load("out.npy")[1, :, 16:32, 16:32].std() < 20


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", ["out", "out.nii"])
def test_the_phases_of_a_series_are_denoised_jointly(name, threads):
    phases = noisy_body(12).reshape(3, 4, 48, 48)
    save_series(Path("in"), np.concatenate(phases), [0, 2, 4, 6] * 3)
    succeeds("denoise", "in", name, "--joint", "--threads", threads)
    expected = fdsc.denoise(phases, spacing=SPACING, joint=True)
    assert np.allclose(io.read(name).values, expected, atol=0.501, rtol=0)
    assert sorted(Path().iterdir()) == [Path("in"), Path(name)]


def test_joint_denoising_holds_a_few_slices_of_each_volume():
    values = noisy_body(2, 128)[:, None].repeat(600, axis=1).astype(np.float32)
    np.save("in.npy", values)
    tracemalloc.start()
    succeeds("denoise", "in.npy", "out.npy", "--joint", "--threads=1")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 2


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ([0, 2, 4], [0, 2], "in: volume 2 of 2 is 2 x 48 x 48, but the first is 3 x 48 x 48"),
        ([0, 2, 4], [1, 3, 5], "in: volume 2 of 2 lies in another place"),
        ([0, 1, 6], [0, 5, 6], "in: volume 2 of 2 lies in another place"),
        ([0, 2, 4], [6, 8], "in: holds one volume"),
    ],
)
def test_volumes_that_do_not_match_are_refused_by_name(first, second, cause):
    for number, positions in enumerate([first, second], start=1):
        header = {"AcquisitionNumber": number, "InstanceNumber": number}
        save_series(
            Path("new"), BODY[: len(positions)], positions, SeriesInstanceUID="2.25.1", **header
        )
        Path("in").mkdir(exist_ok=True)
        for file in list(Path("new").iterdir()):
            file.rename(f"in/{number}-{file.name}")
    for options in ([], ["--dry-run"]):
        assert cause in fails("denoise", "in", "out", "--joint", *options)
    assert not Path("out").exists()

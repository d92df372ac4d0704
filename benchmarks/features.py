"""Every feature through every interface that offers it, beside a peer or a physical limit."""

import itertools
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import metrics, restoration, transform

import fdsc
import scans
from baselines.fast_bm3d import as_frames, bm3dcpu
from drawn import save_series
from native_calls import native_seconds, program
from results import print_table
from timing import duration, seconds

Row = list[str]


def command(*arguments: object) -> Callable[[], object]:
    line = [Path(sys.executable).with_name("fdsc"), *map(str, arguments)]
    return partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)


def row(name: str, times: list[float | None], yardstick: str, limit: float) -> Row:
    cells = ["" if time is None else duration(time) for time in times]
    return [name, *cells, *[""] * (4 - len(cells)), f"{yardstick}: {duration(limit)}"]


def multiply_add_rate() -> float:
    matrix = np.ones((3000, 3000), np.float32)
    return len(matrix) ** 3 / seconds(lambda: matrix @ matrix)[0]


def core_rows(volume: scans.Volume, folder: Path) -> Iterator[Row]:
    thin = save_series(folder / "thin", volume.astype(np.int16), 1.0 * np.arange(len(volume)))
    frames, rate = as_frames(volume), multiply_add_rate()
    step8, step4 = seconds(partial(bm3dcpu, frames, 8), partial(bm3dcpu, frames, 4))
    one_search = volume.size * fdsc.Dictionary.builtin().mid.size / rate
    for name, feature, options, yardstick, limit in [
        ("FD-SC2", "fdsc2", {"method": "fdsc2"}, "one float search a patch", one_search),
        ("`fast`", "fast", {"preset": "fast"}, "`bm3dcpu`, step 8", step8),
        ("Default", "balanced", {}, "`bm3dcpu`, step 4", step4),
        ("`best`", "best", {"preset": "best"}, "`bm3dcpu`, step 4", step4),
        ("`grouped`", "grouped", {"method": "grouped"}, "`bm3dcpu`, step 4", step4),
        ("A target level", "target", {"target_noise": 5}, "`bm3dcpu`, step 4", step4),
    ]:
        rounds = 1 if feature == "fdsc2" else 3
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
        times = seconds(
            partial(fdsc.denoise, volume, spacing=(1, 1, 1), **options),
            command("denoise", thin, folder / feature, "--overwrite", *flags),
            rounds=rounds,
        )
        yield row(name, times + native_seconds(feature, volume, rounds), yardstick, limit)

    times = np.stack(
        [volume[:2] + np.random.default_rng(t).normal(0, 20, volume[:2].shape) for t in range(20)],
        dtype="f4",
    )
    joint, apart = seconds(
        *(partial(fdsc.denoise, times, joint=j) for j in (True, False)), rounds=3
    )
    yield row(
        "Joint, 20 times of 2 slices",
        [joint, None, *native_seconds("joint", times, 3)],
        "volume by volume",
        apart,
    )

    ours, theirs = seconds(
        lambda: fdsc.estimate_noise(volume), lambda: list(map(restoration.estimate_sigma, volume))
    )
    times = [ours, None, *native_seconds("estimate", volume, 5)]
    yield row("Noise spectrum and map", times, "scikit-image's one σ a slice", theirs)

    file = folder / "atoms.fdsc"
    times = seconds(
        lambda: fdsc.Dictionary.build(volume),
        command("build", thin, "-o", file, "--overwrite"),
        rounds=2,
    )
    # Ten rounds, in which 1,200 patches a group meet 16 directions of 64 values of every group.
    clustering = sum(10 * 1200 * groups**2 * 16 * 64 for groups in (16, 32, 64)) / rate
    times += native_seconds("build", volume, 2)
    yield row("Building a dictionary", times, "its clustering's multiply-adds", clustering)
    *times, read = seconds(
        lambda: fdsc.Dictionary.load(file), command("info", file), file.read_bytes
    )
    yield row("Loading it", times + native_seconds("load", file, 5), "reading the file", read)


def evaluation_rows(volume: scans.Volume, folder: Path) -> Iterator[Row]:
    thin, angles = folder / "thin", np.linspace(0, 180, 360, endpoint=False)
    *times, projector = seconds(
        lambda: fdsc.simulate(volume),
        command("simulate", thin, folder / "lower", "--dose=0.25", "--overwrite"),
        lambda: transform.iradon(transform.radon(volume[0], angles, circle=False), angles),
        rounds=1,
    )
    yield row("`simulate`", times, "scikit-image's projector, 360 views", len(volume) * projector)
    clean = fdsc.denoise(volume)
    *times, ssim = seconds(
        lambda: fdsc.evaluation.evaluate(clean, noisy=volume, truth=volume),
        command("evaluate", folder / "balanced", "--input", thin, "--truth", thin),
        lambda: [
            metrics.structural_similarity(plane, other, data_range=400)
            for plane, other in itertools.chain(*[zip(clean, volume, strict=True)] * 2)
        ],
        rounds=2,
    )
    yield row("`evaluate`", times, "its two SSIMs", ssim)


def format_rows(volume: scans.Volume, folder: Path) -> Iterator[Row]:
    """Ten times the usual series, from file to file."""
    long = np.resize(volume, (320, *volume.shape[1:])).astype(np.int16)
    dicom = save_series(folder / "long", long)
    scan = fdsc.io.read(dicom)
    sources = {"DICOM": dicom}
    for extension in ("nii", "nii.gz", "mha", "nrrd", "tif", "npy"):
        sources[f"`.{extension}`"] = path = folder / f"long.{extension}"
        fdsc.io.write(path, long, like=scan)
    sources["PNG"] = save_pictures(folder / "pictures", long)
    (array_call,) = seconds(lambda: fdsc.denoise(long, neighbours=True), rounds=3)
    yield row("320 slices as an array", [array_call], "a copy", seconds(long.copy)[0])
    for name, source in sources.items():
        output = folder / f"out-{source.name}"

        def through_python(source: Path = source, output: Path = output) -> None:
            read = fdsc.io.read(source)
            fdsc.io.write(
                output, fdsc.denoise(read.values, neighbours=True), like=read, overwrite=True
            )

        copy = partial(shutil.copytree, dirs_exist_ok=True) if source.is_dir() else shutil.copy
        *times, copying = seconds(
            through_python,
            command("denoise", source, output, "--overwrite", "--neighbours"),
            partial(copy, source, folder / f"copy-{source.name}"),
            rounds=2,
        )
        yield row(f"320 slices, {name}", times, "copying", copying)


def save_pictures(folder: Path, volume: scans.Volume) -> Path:
    folder.mkdir()
    for index, plane in enumerate(volume):
        Image.fromarray((plane + 3024).astype(np.uint16)).save(
            folder / f"{index}.png", compress_level=1
        )
    return folder


if __name__ == "__main__":
    program()
    series = scans.load("normal-dose/lung-thin")
    with tempfile.TemporaryDirectory() as name:
        help_time, python = seconds(
            command("--help"), lambda: subprocess.run([sys.executable, "-c", ""])
        )
        print_table(
            "Time for each feature",
            ["", "Python", "Command", "C++", "C", "Peer or limit"],
            [
                *core_rows(series, Path(name)),
                *evaluation_rows(series, Path(name)),
                *format_rows(series, Path(name)),
                row("`fdsc --help`", [None, help_time], "starting Python", python),
            ],
        )

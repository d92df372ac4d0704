"""FD-SC2 and its steps against their fastest peers, with the same threads, atoms and rule."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import spams
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import fdsc
import scans
from results import print_table
from timing import duration, in_new_process, seconds

THREADS = fdsc.default_threads()
GAMMA = 0.08
# The pursuit's constants were chosen on the first two. The rest are of other patients.
SLICES = {
    "Abdomen, quarter dose": ("pairs/L192_3mm_B30f/low", 1),
    "Lung, low dose": ("low-dose/chest-nodule", 6),
    "Abdomen, quarter dose, held out": ("pairs/L286_3mm_D45f/low", 1),
    "Lung, normal dose, held out": ("normal-dose/lung-thin", 6),
    "Head, normal dose, held out": ("normal-dose/head", 8),
}


def scipy_and_spams(image: scans.Volume, dictionary: fdsc.Dictionary, sigma: float) -> scans.Volume:
    side = dictionary.patch_size
    smooth = ndimage.gaussian_filter(image, 1, radius=3)
    low = ndimage.gaussian_filter(smooth, 3, radius=3)
    windows = sliding_window_view(smooth - low, (side, side))
    bound = GAMMA * side**2 * sigma**2
    codes = spams.omp(
        windows.reshape(-1, side**2).T, dictionary.mid.T, eps=bound, numThreads=THREADS
    )
    estimates = (codes.T @ (dictionary.mid + dictionary.high)).reshape(windows.shape)
    total, count = np.zeros_like(image), np.zeros_like(image)
    for y, x in np.ndindex(side, side):
        place = np.s_[y : y + len(windows), x : x + windows.shape[1]]
        total[place] += estimates[:, :, y, x]
        count[place] += 1
    return low + total / count


def blocked_greedy(vectors: scans.Volume, similarity: float = 0.99) -> list[int]:
    block, panel = 512, 2048
    kept, atoms = [], np.empty_like(vectors)
    for first in range(0, len(vectors), block):
        rows = np.arange(first, min(first + block, len(vectors)))
        for start in range(0, len(kept), panel):
            earlier = atoms[start : min(start + panel, len(kept))]
            rows = rows[(vectors[rows] @ earlier.T).max(axis=1) < similarity]
        similar = np.tril(vectors[rows] @ vectors[rows].T >= similarity, -1)
        stays = np.ones(len(rows), bool)
        for index in np.flatnonzero(similar.any(axis=1)):
            stays[index] = not (similar[index] & stays).any()
        atoms[len(kept) : len(kept) + stays.sum()] = vectors[rows[stays]]
        kept += rows[stays].tolist()
    return kept


def opencv_bands(image: scans.Volume) -> tuple[scans.Volume, ...]:
    smooth = cv2.GaussianBlur(image, (7, 7), 1, borderType=cv2.BORDER_REFLECT)
    low = cv2.GaussianBlur(smooth, (7, 7), 3, borderType=cv2.BORDER_REFLECT)
    return low, cv2.subtract(smooth, low), cv2.subtract(image, smooth)


def unit_patches(volume: scans.Volume, count: int) -> scans.Volume:
    rows = sliding_window_view(fdsc.decompose(volume)[1], (5, 5), (1, 2)).reshape(-1, 25)
    lengths = np.linalg.norm(rows, axis=1)
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(lengths > 0.01))[:count]
    return rows[chosen] / lengths[chosen, None]


def compared(work: str, peer: str, ours: float, theirs: float, note: str = "") -> list[str]:
    return [work, peer, duration(ours), duration(theirs), f"{theirs / ours:.1f}×", note]


def white_sigma(image: scans.Volume) -> float:
    """The white noise that would put as much into the mid band as the image's own does."""
    model = fdsc.estimate_noise(image)
    impulse = np.zeros_like(model.spectrum)
    impulse[len(impulse) // 2, len(impulse) // 2] = 1
    response = np.abs(np.fft.fft2(fdsc.decompose(impulse)[1])) ** 2
    return float(model.sigma * np.sqrt(np.average(model.spectrum, weights=response)))


def quarter_slice(dictionary: fdsc.Dictionary, folder: str, index: int) -> list[str]:
    """A quadrant has about the whole's share of air, and shortens the wait for SPAMS."""
    whole = scans.load(folder)[index]
    image, sigma = whole[:256, :256].copy(), white_sigma(whole)
    results = {}
    (ours,) = seconds(
        lambda: results.update(ours=fdsc.denoise(image, dictionary, method="fdsc2", noise=sigma)),
        rounds=2,
    )
    (theirs,) = seconds(
        lambda: results.update(theirs=scipy_and_spams(image, dictionary, sigma)), rounds=1
    )
    gap = np.sqrt(np.mean((results["ours"] - results["theirs"])[image > -900] ** 2))
    return [f"{sigma:.0f}", duration(ours), duration(theirs), f"{theirs / ours:.0f}×", f"{gap:.1f}"]


def pruning(references: scans.Volume) -> list[str]:
    vectors, kept = unit_patches(references[:8], 80_000), {}
    times = seconds(
        lambda: kept.update(ours=fdsc.prune(vectors)),
        lambda: kept.update(theirs=blocked_greedy(vectors)),
        rounds=3,
    )
    note = f"keeps {len(kept['ours']):,}; {len(np.setxor1d(*kept.values()))} differ"
    return compared("`prune`, 80,000 patches of 5×5", "blocked NumPy", *times, note)


def pursuit(dtype: type) -> list[str]:
    random = np.random.default_rng(0)
    atoms, signals = (random.normal(size=(n, 64)).astype(dtype) for n in (256, 100_000))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    times = seconds(
        lambda: fdsc.omp(atoms, signals, max_nonzero=8),
        lambda: spams.omp(signals.T, atoms.T, L=8, numThreads=THREADS),
    )
    work = f"`omp`, 256 atoms of 64, 8 nonzeros, {dtype.__name__}"
    return compared(work, "`spams.omp`", *times, "100,000 signals")


def bands(image: scans.Volume) -> list[str]:
    def repeated(function):
        return lambda: all(function(image) for _ in range(200))

    times = seconds(repeated(fdsc.decompose), repeated(opencv_bands))
    return compared("`decompose`, 512×512", "OpenCV", *(time / 200 for time in times))


def peak_megabytes(dictionary: fdsc.Dictionary, image: scans.Volume) -> float:
    program = """
import sys, pathlib, numpy, fdsc
fdsc.denoise(numpy.load(sys.argv[1]), fdsc.Dictionary.load(sys.argv[2]), method="fdsc2")
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    with tempfile.TemporaryDirectory() as folder:
        dictionary.save(path := Path(folder, "atoms.fdsc"))
        return in_new_process(program, image, path) / 1000


if __name__ == "__main__":
    cv2.setNumThreads(THREADS)
    normal_dose = scans.load("normal-dose/abdomen")
    atoms_of_abdomen = fdsc.Dictionary.build(normal_dose)
    print_table(
        "FD-SC2 on 256×256 pixels, with 8,192 atoms of 11×11",
        ["Slice", "σ, HU", "fdsc", "SciPy + `spams.omp`", "Ratio", "RMS difference, HU"],
        ([name, *quarter_slice(atoms_of_abdomen, *place)] for name, place in SLICES.items()),
    )
    print_table(
        "The steps against their peers",
        ["Work", "Peer", "fdsc", "Peer's time", "Ratio", ""],
        [
            pruning(normal_dose),
            pursuit(np.float32),
            pursuit(np.float64),
            bands(normal_dose[0]),
        ],
    )
    many = unit_patches(normal_dose[:8], 1_522_804)
    build, prune = seconds(
        lambda: fdsc.Dictionary.build(normal_dose),
        lambda: fdsc.prune(many),
        rounds=1,
    )
    memory = peak_megabytes(atoms_of_abdomen, normal_dose[0])
    print_table(
        "Without a peer",
        ["Work", "Result"],
        [
            [f"`prune`, {len(many):,} patches of 5×5 (40.5 s in the paper)", duration(prune)],
            ["A default dictionary from 20 slices", duration(build)],
            ["Peak memory of a Python process that runs FD-SC2 on a slice", f"{memory:.0f} MB"],
        ],
    )

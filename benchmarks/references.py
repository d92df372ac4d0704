"""Whether it matters where a dictionary's reference slices come from."""

import numpy as np

import fdsc
import scans
from results import print_table

SERIES = ("abdomen", "lung", "head")
CROP = np.s_[128:384, 128:384]


def gains(name: str, volumes: dict[str, scans.Volume]) -> list[list[str]]:
    """Slice 2 gets a quarter dose; the references never include it or its neighbours."""
    volume = volumes[name]
    truth = volume[2][CROP]
    noisy = fdsc.simulate(volume[2], 0.25, seed=0)
    other = SERIES[(SERIES.index(name) + 1) % len(SERIES)]
    choices = [volume[[0, 4, 5]], volume[-3:], volume[4:], volumes[other]]
    dictionaries = [*map(fdsc.Dictionary.build, choices), fdsc.Dictionary.builtin()]

    def gain(dictionary: fdsc.Dictionary, method: str) -> str:
        error = fdsc.denoise(noisy, dictionary, method=method)[CROP] - truth
        return f"{20 * np.log10((noisy[CROP] - truth).std() / error.std()):.2f}"

    return [
        [name, method, *(gain(dictionary, method) for dictionary in dictionaries)]
        for method in ("fdsc2", "grouped")
    ]


if __name__ == "__main__":
    normal_dose = {name: scans.load(f"normal-dose/{name}") for name in SERIES}
    print_table(
        "Fall of the error with each dictionary, dB",
        ["", "Method", "3 near", "3 far", "The series", "Another body part", "Built-in"],
        (row for name in SERIES for row in gains(name, normal_dose)),
    )

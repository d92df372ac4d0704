"""The quality targets on real quarter-dose scans, against the peers' published scores."""

import csv

import numpy as np
import pytest

import fdsc
from fdsc.evaluation import compare


@pytest.mark.parametrize(("preset", "lead"), [("fast", 0.1), ("balanced", 0.3), ("best", 0.35)])
def test_each_preset_leads_bm3d_that_is_told_the_spectrum(ct_data, preset, lead):
    scores = []
    for folder in sorted((ct_data / "pairs").iterdir()):
        low, full = (
            np.stack(
                [fdsc.io.read(file).values.squeeze() for file in sorted((folder / dose).iterdir())]
            )
            for dose in ("low", "full")
        )
        results = fdsc.denoise(low, preset=preset)
        scores += [
            compare(*pair, window=(-160, 240)).psnr for pair in zip(results, full, strict=True)
        ]
    with (ct_data / "peer-scores.csv").open() as table:
        peer = np.mean([float(row["bm3d_psd"]) for row in csv.DictReader(table)])
    assert np.mean(scores) > peer + lead

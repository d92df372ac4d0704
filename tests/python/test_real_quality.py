"""The quality targets on real quarter-dose scans, against the peers' published scores."""

import csv

import numpy as np
import pytest

import fdsc
from fdsc.evaluation import compare


@pytest.mark.parametrize(
    ("preset", "peer"),
    [("fast", "bm3d_psd"), ("balanced", "bm3d_psd_blend"), ("best", "bm3d_psd_blend")],
)
def test_each_preset_beats_its_peer(ct_data, preset, peer):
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
        assert np.mean(scores) > np.mean([float(row[peer]) for row in csv.DictReader(table)])

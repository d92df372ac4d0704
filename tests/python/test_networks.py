"""The C++ networks give what the trained ones gave when training/export.py wrote them."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fdsc
from synthetic import PRESETS, ct_noise, distance

EXPORTED = np.load(Path(__file__).with_name("network_outputs.npz"))


def test_the_outputs_are_those_of_these_weights():
    assert fdsc.weights_digest() == EXPORTED["digest"]


@pytest.mark.parametrize("preset", PRESETS)
def test_a_remover_gives_the_exported_outputs(preset):
    slices = EXPORTED["slices"]
    removed = slices[2] - fdsc.denoise(slices, preset=preset, noise=20, neighbours=True)[2]
    # One input that rounds the other way moves the pixels near it by a hundredth of the noise.
    assert np.abs(removed - EXPORTED["removed"][PRESETS.index(preset)]).mean() < 0.05


def test_the_level_network_gives_the_exported_output():
    block = EXPORTED["slices"][2, :32, :32]
    assert fdsc.estimate_noise(block).sigma == pytest.approx(EXPORTED["sigma"], rel=0.003)


@given(st.integers(1, 300), st.integers(1, 600), st.integers(2, 40), st.booleans())
def test_tiles_change_no_bit(rows, columns, threads, padded):
    """More threads cut a slice into smaller tiles."""
    image = ct_noise((2, rows, columns), kernel=None) + 300 * (np.arange(columns) % 50 < 20)
    if padded:
        image[:, distance(600, 90, 200)[:rows, :columns] % 70 < 9] = np.nan
    one, many = (
        fdsc.Denoiser(preset="fast", neighbours=True, threads=n).stream(image) for n in (1, threads)
    )
    assert_array_equal(list(one), list(many))

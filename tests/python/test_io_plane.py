import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fdsc.io.plane import Plane

DTYPES = st.sampled_from(["u1", "i1", "<u2", ">i2", "i4", "u4", "i8", "u8", "f2", ">f4", "f8"])
STORED = DTYPES.flatmap(lambda dtype: arrays(dtype, (4, 5)))
RAMP = np.arange(20, dtype=np.int16).reshape(4, 5) + 100


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(STORED, st.sampled_from([1, 0.37, -2.5]), st.sampled_from([0, -1024, 0.125]))
def test_unchanged_values_come_back_bit_for_bit(stored, slope, intercept):
    plane = Plane(stored, slope, intercept)
    assert plane.encode(plane.values()).tobytes() == stored.tobytes()


@given(
    arrays("i2", (4, 5), elements=st.integers(-9, 9)),
    arrays("f4", (4, 5), elements=st.floats(-9, 9, width=32)),
)
def test_declared_padding_neither_grows_nor_shrinks(stored, values):
    result = Plane(stored, padding=(-2, 1)).encode(values)
    padding = (stored >= -2) & (stored <= 1)
    assert np.array_equal((result >= -2) & (result <= 1), padding)
    assert np.array_equal(result[padding], stored[padding])


@pytest.mark.parametrize(
    ("dtype", "bits", "low", "high"),
    [
        ("u2", 12, 0, 4095),
        ("i2", 12, -2048, 2047),
        ("u1", None, 0, 255),
        ("i4", None, -(2**31), 2**31 - 1),
    ],
)
def test_values_are_clamped_and_never_wrapped(dtype, bits, low, high):
    plane = Plane(RAMP.astype(dtype), bits=bits)
    assert (plane.encode(np.full((4, 5), -1e12)) == low).all()
    assert (plane.encode(np.full((4, 5), 1e12)) == high).all()


def test_rescale_is_inverted_to_the_nearest_step():
    plane = Plane(RAMP, slope=0.5, intercept=-10)
    assert np.array_equal(plane.encode(plane.values() + 0.3), RAMP + 1)
    assert np.array_equal(plane.encode(plane.values() + 0.2), RAMP)


def test_no_real_pixel_becomes_undeclared_padding():
    stored = RAMP.astype(np.uint16)
    stored[:2, :2] = 0
    values = np.where(stored == 0, 0, -3.0)
    assert np.array_equal(Plane(stored).encode(values), stored > 0)

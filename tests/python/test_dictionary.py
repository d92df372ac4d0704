import pickle
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import equations
import fdsc
from synthetic import body, ct_noise, distance, noisy_body, rms, small_dictionary


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("dictionary") / "small.fdsc"
    small_dictionary().save(path)
    return path


def sources(dictionary, image):
    """For each atom, the position of the image's patch that it is, and how well it matches."""
    _, mid, high = (
        equations.patches(band, dictionary.patch_size) for band in equations.bands(image)
    )
    lengths = np.maximum(np.linalg.norm(mid, axis=1, keepdims=True), 1e-9)
    places = (dictionary.mid @ (mid / lengths).T).argmax(axis=1)
    return places, (mid / lengths)[places], (high / lengths)[places]


def test_atoms_are_pruned_patch_pairs_of_the_references():
    image = noisy_body(64, sigma=5)
    dictionary = fdsc.Dictionary.build([image], patch_size=5, similarity=0.95, max_atoms=200)
    assert dictionary.mid.shape == dictionary.high.shape == (200, 25)
    _, mid, high = sources(dictionary, image)
    assert_allclose(dictionary.mid, mid, atol=1e-3)
    assert_allclose(dictionary.high, high, atol=1e-3)
    assert np.triu(dictionary.mid @ dictionary.mid.T, 1).max() < 0.95


def test_atoms_show_anatomy_and_not_air_padding_or_noise():
    truth, outside = body(128), distance(128) > 72
    image = np.where(outside, -3024, truth + ct_noise(truth.shape, 10))
    dictionary = fdsc.Dictionary.build(image, max_atoms=300)
    places, _, _ = sources(dictionary, np.where(outside, -1000, image))
    assert not equations.patches(outside, 11)[places].any()
    assert np.mean(equations.patches(equations.bands(truth)[1], 11)[places].std(axis=1) > 3) > 0.97


def test_building_is_repeatable_and_seeded():
    slices = [noisy_body(40), noisy_body(30, 1)]
    first = fdsc.Dictionary.build(slices, max_atoms=50, threads=1)
    assert fdsc.Dictionary.build(iter(slices), max_atoms=50, threads=3).digest == first.digest
    assert fdsc.Dictionary.build(slices, max_atoms=50, seed=1).digest != first.digest


def test_a_single_patch_is_enough():
    dictionary = fdsc.Dictionary.build(ct_noise((11, 11)))
    assert len(dictionary) == 1
    assert rms(fdsc.denoise(noisy_body(), dictionary) - body()) < 25


def test_saving_and_pickling_lose_nothing(saved):
    for copy in (fdsc.Dictionary.load(saved), pickle.loads(pickle.dumps(small_dictionary()))):
        assert copy.digest == small_dictionary().digest
        assert_array_equal(*(fdsc.denoise(noisy_body(64), d) for d in (copy, small_dictionary())))
    assert [path.name for path in saved.parent.iterdir()] == [saved.name]


def test_a_version_1_file_written_from_the_manual_opens_whole(tmp_path):
    mid, high = np.eye(2, 9, dtype="<f4"), np.arange(18, dtype="<f4").reshape(2, 9)
    mixture = struct.pack("<3If16f", 8, 1, 16, 1, *[1 / 16] * 16)
    mixture += (32767 * np.eye(16, 64)).astype("<i2").tobytes()
    data = b"FDSCDICT" + struct.pack("<3I", 1, 3, 2) + mid.tobytes() + high.tobytes() + 3 * mixture
    (tmp_path / "v1.fdsc").write_bytes(data + struct.pack("<I", zlib.crc32(data)))
    dictionary = fdsc.Dictionary.load(tmp_path / "v1.fdsc")
    assert (dictionary.patch_size, dictionary.groups) == (3, 3)
    assert_array_equal([dictionary.mid, dictionary.high], [mid, high])
    assert np.isfinite(fdsc.denoise(noisy_body(32), dictionary)).all()


@given(st.floats(0, 0.999999), st.booleans())
def test_any_damage_is_refused_by_name(saved, tmp_path_factory, where, cut):
    data = bytearray(saved.read_bytes())
    at = int(where * len(data))
    data[at] ^= 0x10
    path = tmp_path_factory.getbasetemp() / "broken.fdsc"
    path.write_bytes(data[:at] if cut else data)
    with pytest.raises(fdsc.FormatError, match=r"broken\.fdsc"):
        fdsc.Dictionary.load(path)


def test_a_newer_file_says_so(saved, tmp_path):
    data = saved.read_bytes()
    (tmp_path / "new.fdsc").write_bytes(data[:8] + struct.pack("<I", 2) + data[12:])
    with pytest.raises(fdsc.FormatError, match=r"new\.fdsc.*version 2 needs a newer"):
        fdsc.Dictionary.load(tmp_path / "new.fdsc")


def test_a_failed_save_or_load_names_the_file_and_leaves_nothing(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError, match="folder"):
        small_dictionary().save(tmp_path / "folder")
    assert len(list(tmp_path.iterdir())) == 1
    with pytest.raises(FileNotFoundError, match="absent"):
        fdsc.Dictionary.load(tmp_path / "absent")


def test_the_builtin_is_small_and_cannot_be_changed(tmp_path):
    fdsc.Dictionary.builtin().save(tmp_path / "builtin")
    assert (tmp_path / "builtin").stat().st_size < 3e6
    with pytest.raises(ValueError, match="read-only"):
        fdsc.Dictionary.builtin().mid[0] = 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("images", []),
        ("images", np.zeros((32, 32))),
        ("images", ct_noise((5, 5))),
        ("patch_size", 2),
        ("similarity", 0),
        ("max_atoms", 10**6),
        ("seed", -1),
    ],
)
def test_a_wrong_argument_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        fdsc.Dictionary.build(**{"images": noisy_body(32), name: value})

"""MetaImage and NRRD: what their headers mean, and that they come back whole."""

import bz2
import gzip
import re
import zlib

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from fdsc import io
from scan_files import add_one, fails, noisy_body
from systems import WINDOWS, needs_posix

BODY = noisy_body(5, 16)
NRRD = ["NRRD0004", "type: short", "dimension: 3", "sizes: 16 16 5", "endian: little"]
PLACED = ["space: LPS", "space directions: (0.5,0,0) (0,0.5,0) (0,0,2)", "space origin: (1,2,3)"]
META = ["NDims = 3", "DimSize = 16 16 5", "ElementType = MET_SHORT"]
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def save(path, lines, data=None):
    """Write a header with its pixels after it."""
    end = ["", ""] if path.suffix == ".nrrd" else ["ElementDataFile = LOCAL", ""]
    path.write_bytes(
        "\n".join([*lines, *end]).encode() + (BODY.tobytes() if data is None else data)
    )
    return path


def header_of(path):
    return re.split(rb"\n\n|LOCAL\n", path.read_bytes())[0].decode().splitlines()


def itk_facts(path):
    image = sitk.ReadImage(path)
    return sitk.GetArrayFromImage(image), [
        *image.GetOrigin(),
        *image.GetSpacing(),
        *image.GetDirection(),
    ]


@st.composite
def itk_images(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    shape = random.integers(2, 7, draw(st.sampled_from([2, 3])))
    image = sitk.GetImageFromArray(
        random.integers(0, 100, shape).astype(draw(st.sampled_from(TYPES)))
    )
    image.SetSpacing(random.uniform(0.01, 5, len(shape)).tolist())
    image.SetOrigin(random.uniform(-300, 300, len(shape)).tolist())
    if len(shape) == 3:
        mirror = [1, 1, draw(st.sampled_from([1, -1]))]
        turn = Rotation.from_rotvec(random.normal(size=3)).as_matrix()
        image.SetDirection((turn * mirror).ravel().tolist())
    return image


@settings(max_examples=60)
@given(itk_images(), st.sampled_from([".mha", ".mhd", ".nrrd", ".nhdr"]), st.booleans())
def test_what_itk_wrote_comes_back_as_itk_reads_it(tmp_path_factory, image, suffix, compressed):
    source = tmp_path_factory.mktemp("itk") / f"in{suffix}"
    sitk.WriteImage(image, source, compressed)
    values, geometry = itk_facts(source)
    result, same_geometry = itk_facts(add_one(source, source.with_stem("out")))
    assert result.dtype == values.dtype
    assert np.array_equal(result, values + 1)
    assert same_geometry == geometry


@settings(max_examples=60)
@given(itk_images(), st.permutations([".mha", ".nrrd", ".nii"]))
def test_conversion_leaves_every_voxel_in_its_place(tmp_path_factory, image, suffixes):
    def voxels(path):
        image = sitk.ReadImage(path)
        indices = list(np.ndindex(image.GetSize()))
        places = [(*image.TransformIndexToPhysicalPoint(index), 0)[:3] for index in indices]
        return np.array(places), np.array([image[index] for index in indices])

    source = tmp_path_factory.mktemp("itk") / f"in{suffixes[0]}"
    sitk.WriteImage(image, source)
    places, values = voxels(source)
    new_places, new_values = voxels(add_one(source, source.with_name(f"out{suffixes[1]}")))
    distances = np.linalg.norm(places[:, None] - new_places, axis=2)
    assert distances.min(axis=1).max() < 1e-3
    assert np.array_equal(new_values[distances.argmin(axis=1)], values + 1)


@settings(max_examples=60)
@given(
    dtype=st.sampled_from(TYPES),
    byte_order=st.sampled_from("<>"),
    encoding=st.sampled_from(["raw", "gzip", "bzip2", "ascii"]),
    listed=st.integers(0, 3),
    stacked=st.integers(0, 2),
)
def test_what_pynrrd_wrote_comes_back_as_it_reads_it(
    tmp_path_factory, dtype, byte_order, encoding, listed, stacked
):
    phases = np.random.default_rng(0).integers(0, 100, (2, 3, 6, 6)).astype(byte_order + dtype)
    steps = np.insert([[0, 0.5, 0], [0.5, 0, 0]], stacked, [0, 0, 2], axis=0)
    stored = np.moveaxis(np.moveaxis(phases, 1, 1 + stacked), 0, listed)
    fields = {
        "encoding": encoding,
        "space": "RAS",
        "space directions": np.insert(steps, listed, np.nan, axis=0)[::-1],
        "kinds": np.insert(["space"] * 3, listed, "list").tolist()[::-1],
    }
    source = tmp_path_factory.mktemp("nrrd") / "in.nrrd"
    nrrd.write(str(source), stored, fields, index_order="C")
    scan = io.read(source)
    assert np.array_equal(scan.values, phases)
    assert scan.spacing == (2, 0.5, 0.5)
    values, header = nrrd.read(str(add_one(source, source.with_stem("out"))), index_order="C")
    assert np.array_equal(values, stored + 1)
    del header["FdscMark"]
    np.testing.assert_equal(dict(header), dict(nrrd.read_header(str(source))))


@pytest.mark.parametrize(
    ("name", "lines", "stale"),
    [
        (
            "in.nrrd",
            [*NRRD, "encoding: raw", *PLACED, "# Größe", "thicknesses: nan nan 3", "type:=Übung"],
            ["min: -1000", "max: 90", "byte skip: 0"],
        ),
        (
            "in.mha",
            [*META, "Comment = Größe: a = b", "Modality = MET_MOD_CT", "CenterOfRotation = 1 2 3"],
            ["ElementMin = -1000", "ElementMax = 90", "HeaderSize = -1"],
        ),
    ],
)
def test_a_header_loses_only_what_described_the_old_pixels(tmp_path, name, lines, stale):
    result = add_one(save(tmp_path / name, lines + stale), tmp_path / "out" / name)
    kept = [line for line in header_of(result) if not re.match("NRRD|FdscMark|ElementDataF", line)]
    assert kept == [line for line in lines if line != "NRRD0004"]
    assert np.array_equal(io.read(result).values, BODY + 1)


@pytest.mark.parametrize(
    ("lines", "spacing"),
    [
        ([*PLACED, 'space units: "µm" "um" "microns"'], (2e-3, 5e-4, 5e-4)),
        ([*PLACED, 'space units: "pixel" "pixel" "pixel"'], None),
        (["space dimension: 3", "Space Directions:  ( 1, 0, 0 ) (0, 1, 0) (0,0,3) "], (3, 1, 1)),
        (["spacings: 0.5 0.5 -2", 'units: "cm" "cm" "m"'], (2000, 5, 5)),
        (["spacings: 0.5 0.5 nan"], (0.5, 0.5)),
        (["spacings: 0.5 0.5 2", "kinds: space space time"], (0.5, 0.5)),
        ([], None),
    ],
)
def test_nrrd_spacing(tmp_path, lines, spacing):
    scan = io.read(save(tmp_path / "in.nrrd", [*NRRD, "encoding: raw", *lines]))
    assert scan.spacing == pytest.approx(spacing)
    assert np.array_equal(scan.values.squeeze(), BODY)


@pytest.mark.parametrize(
    ("lines", "spacing"),
    [
        (["ElementSpacing = 20 20 50", "DistanceUnits = um"], (0.05, 0.02, 0.02)),
        (["ElementSize = 1 1 3"], (3, 1, 1)),
        (["ElementSpacing = 1 1 2", "ElementSize = 1 1 3"], (2, 1, 1)),
        (["Offset = 1 2 3"], None),
    ],
)
def test_metaimage_spacing(tmp_path, lines, spacing):
    assert io.read(save(tmp_path / "in.mha", META + lines)).spacing == pytest.approx(spacing)


def test_the_intensity_function_of_metaimage_gives_real_values(tmp_path):
    lines = ["ElementToIntensityFunctionSlope = 0.5", "ElementToIntensityFunctionOffset = -24"]
    source = save(tmp_path / "in.mha", META + lines)
    assert np.array_equal(io.read(source).values, BODY / 2 - 24)
    assert np.array_equal(itk_facts(add_one(source, tmp_path / "out.mha"))[0], BODY + 2)


@pytest.mark.parametrize(
    ("lines", "data"),
    [
        (["BinaryDataByteOrderMSB = t"], BODY.astype(">i2").tobytes()),
        (["BinaryDataByteOrderMSB = False", "ElementByteOrderMSB = True"], BODY.tobytes()),
        (["HeaderSize = 200"], bytes(200) + BODY.tobytes()),
        (["BinaryData = False"], " ".join(map(str, BODY.flat)).encode() + b"\n"),
        (["CompressedData = True"], zlib.compress(BODY.tobytes())),
    ],
    ids=["t", "both orders", "skip", "text", "no compressed size"],
)
def test_metaimage_is_read_as_itk_reads_it(tmp_path, lines, data):
    (tmp_path / "in.raw").write_bytes(data)
    (tmp_path / "in.mhd").write_text("\n".join([*META, *lines, "ElementDataFile = in.raw\n"]))
    assert np.array_equal(itk_facts(tmp_path / "in.mhd")[0], BODY)
    for name in ("out.mhd", "out.mha"):
        assert np.array_equal(itk_facts(add_one(tmp_path / "in.mhd", tmp_path / name))[0], BODY + 1)


@pytest.mark.parametrize(
    ("lines", "data"),
    [
        (["encoding: hex"], BODY.tobytes().hex("\n", 35).encode()),
        (["encoding: bz2"], bz2.compress(BODY.tobytes())),
        (["encoding: gzip", "byte skip: 3"], gzip.compress(b"abc" + BODY.tobytes())),
        (["encoding: raw", "lineskip: 2", "byteskip: 1"], b"one\ntwo\n!" + BODY.tobytes()),
    ],
    ids=["hex", "bzip2", "skip once unpacked", "skip lines"],
)
def test_nrrd_encodings_and_skips(tmp_path, lines, data):
    result = add_one(save(tmp_path / "in.nrrd", NRRD + lines, data), tmp_path / "out.nhdr")
    assert np.array_equal(io.read(result).values, BODY + 1)
    assert lines[0] in header_of(result)


@pytest.mark.parametrize(
    "files", ["s%02d.gz 8 0 -2", "LIST 2\ns08.gz\ns06.gz\ns04.gz\ns02.gz\ns00.gz"]
)
def test_nrrd_with_a_file_for_each_slice(tmp_path, files):
    for number, pixels in zip([8, 6, 4, 2, 0], BODY, strict=True):
        (tmp_path / f"s{number:02}.gz").write_bytes(gzip.compress(pixels.tobytes()))
    (tmp_path / "in.nhdr").write_text("\n".join([*NRRD, "encoding: gzip", f"data file: {files}"]))
    assert np.array_equal(
        itk_facts(add_one(tmp_path / "in.nhdr", tmp_path / "out.nrrd"))[0], BODY + 1
    )
    (tmp_path / "s04.gz").unlink()
    assert "'s04.gz' is missing" in fails("info", tmp_path / "in.nhdr")


TWO_LINES = pytest.param("a\nElementType = MET_INT", marks=needs_posix("names with line breaks"))


@pytest.mark.parametrize("stem", ["25%dose", "LIST 1", " a", TWO_LINES, "é ü"])
@pytest.mark.parametrize("suffix", [".mhd", ".nhdr"])
def test_a_data_file_is_named_so_that_readers_find_it(tmp_path, stem, suffix):
    result = add_one(save(tmp_path / "in.mha", META), tmp_path / "out" / f"{stem}{suffix}")
    assert np.array_equal(io.read(result).values, BODY + 1)
    if stem.isascii() or not WINDOWS:  # where ITK opens no other names
        assert np.array_equal(itk_facts(result)[0], BODY + 1)


@pytest.mark.parametrize(
    ("name", "lines", "cause"),
    [
        ("in.mha", [*META, "ElementSpacing = 0,5 0,5 2"], "ElementSpacing is not 3 numbers: '0,5"),
        ("in.mha", [*META, "ElementNumberOfChannels = 3"], "vector pixels"),
        ("in.mha", [*META, "ElementType = MET_STRING"], "'MET_STRING' is not a type"),
        ("in.mha", META[::2], "no whole numbers for DimSize"),
        ("in.nrrd", [*NRRD, "encoding: zrl"], "encoding, 'zrl'"),
        ("in.nrrd", [*NRRD, "encoding: raw", "spacings: 0,5 0,5 2"], "spacings cannot be read"),
        ("in.nrrd", [*NRRD, "encoding: raw", "spacings: 1 1"], "spacings are not 3"),
        ("in.nrrd", [*NRRD, "encoding: raw", "kinds: space space RGB-color"], "colour"),
        ("in.nrrd", [*NRRD[:-1], "encoding: raw"], "endian"),
    ],
)
def test_a_refusal_names_the_field(tmp_path, name, lines, cause):
    assert cause in fails("denoise", save(tmp_path / name, lines), tmp_path / "out.nii")


NUMBERS = "0 1 -1 2 3 4 5 16 1e9 1e400 nan 0.5 none (0,0,0) (1,1)"
NAMES = "LOCAL LIST True list time raw gzip text hex MET_FLOAT MET_ULONG_LONG_ARRAY"
WORDS = st.sampled_from(f'{NUMBERS} {NAMES} %d %s ( ) " = : := . ..'.split())
RICH_HEADERS = {
    "in.mha": [
        *META,
        "ElementSpacing = 1 1 2",
        "Offset = 1 2 3",
        "TransformMatrix = 1 0 0 0 1 0 0 0 1",
        "DistanceUnits = mm",
        "HeaderSize = 0",
        "BinaryData = True",
        "CompressedData = False",
        "ElementDataFile = LOCAL",
    ],
    "in.nrrd": [*NRRD, *PLACED, "kinds: space space space", "encoding: raw", "byte skip: 0", ""],
}


@settings(max_examples=300)
@given(
    name=st.sampled_from(list(RICH_HEADERS)),
    edits=st.lists(
        st.tuples(st.integers(0, 200), WORDS | st.text(max_size=3)), min_size=1, max_size=3
    ),
)
def test_a_mangled_header_is_refused_or_comes_back_the_same(tmp_path_factory, name, edits):
    words = re.split("([ \n])", "".join(f"{line}\n" for line in RICH_HEADERS[name]))
    for place, word in edits:
        words[place % len(words)] = word
    source = tmp_path_factory.mktemp("fuzz") / name
    source.write_bytes("".join(words).encode() + BODY.tobytes())
    try:
        scan = io.read(source)
        values = scan.values
    except io.FileError as error:
        assert error.path == source
        assert "\n" not in error.cause
        return
    io.write(source.with_stem("out"), values, scan)
    result = io.read(source.with_stem("out"))
    assert np.array_equal(result.values, values, equal_nan=True)
    assert result.spacing == scan.spacing

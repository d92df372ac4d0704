"""PNG, JPEG, BMP, TIFF and folders of numbered slices."""

import itertools

import imagecodecs
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image

from fdsc import io
from scan_files import add_one, centre_noise, contents, cut, fails, noisy_body, succeeds

WORDS = (noisy_body(5) + 1100).astype(np.uint16)
BYTES = (WORDS // 8).astype(np.uint8)


def with_channels(grey, count):
    alpha = [np.full_like(grey, 200)] * (count in (2, 4))
    return np.stack([grey] * (1 if count < 3 else 3) + alpha, axis=-1).squeeze()


@pytest.mark.parametrize("grey", [BYTES[0], WORDS[0]], ids=["8", "16"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_keeps_depth_and_channels(tmp_path, grey, channels):
    (tmp_path / "in.png").write_bytes(imagecodecs.png_encode(with_channels(grey, channels)))
    result = imagecodecs.imread(add_one(tmp_path / "in.png", tmp_path / "out.png"))
    assert result.dtype == grey.dtype
    assert np.array_equal(result, with_channels(grey + 1, channels))


@pytest.mark.parametrize(
    ("source", "target", "mode"),
    [
        ("a.png", "b.png", "L"),
        ("a.png", "b.png", "P"),
        ("a.jpg", "b.png", "RGB"),
        ("a.tif", "b.tif", "RGBA"),
    ],
)
def test_resolution_is_kept(tmp_path, source, target, mode):
    Image.fromarray(BYTES[0]).convert(mode).save(tmp_path / source, dpi=(254, 127), quality=95)
    succeeds("denoise", tmp_path / source, tmp_path / target)
    with Image.open(tmp_path / target) as result:
        assert result.info["dpi"] == pytest.approx((254, 127))
        assert centre_noise(np.asarray(result.convert("L"))) < 0.7 * centre_noise(BYTES[0])


@pytest.mark.parametrize("name", ["in.png", "in.jpg", "in.tif"])
def test_true_colour_is_refused_by_name(tmp_path, name):
    Image.fromarray(np.dstack([BYTES[0], BYTES[1], 255 - BYTES[2]])).save(tmp_path / name)
    assert f"{name}: a colour picture" in fails("denoise", tmp_path / name, tmp_path / "out.tif")


def test_jpeg_is_turned_upright_and_never_written(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(BYTES[0, :30]).save(tmp_path / "in.jpg", exif=exif, quality=100)
    assert np.abs(io.read(tmp_path / "in.jpg").values - np.rot90(BYTES[0, :30], -1)).max() <= 2
    assert ".png" in fails("denoise", tmp_path / "in.jpg", tmp_path / "out.jpg")


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (WORDS, {}),
        (WORDS, {"compression": "lzw", "metadata": None}),
        (WORDS, {"byteorder": ">", "tile": (16, 16), "bigtiff": True}),
        (WORDS, {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}}),
        (WORDS, {"ome": True, "metadata": {"axes": "ZYX"}}),
        (WORDS[:3], {"photometric": "rgb", "planarconfig": "separate"}),
        (WORDS[:1], {}),
        (np.stack([WORDS, WORDS + 9]).astype(np.float32), {}),
        (with_channels(BYTES, 3), {"photometric": "rgb"}),
    ],
    ids=["plain", "LZW", "tiled", "ImageJ", "OME", "three planes", "one page", "4-D", "RGB"],
)
def test_tiff_stacks(tmp_path, values, options):
    tifffile.imwrite(tmp_path / "in.tif", values, resolution=(4, 2), **options)
    with tifffile.TiffFile(add_one(tmp_path / "in.tif", tmp_path / "out.tif")) as result:
        assert result.series[0].dtype == values.dtype
        assert np.array_equal(result.asarray(), values + 1)
        assert result.pages.first.resolution == (4, 2)


def test_tiff_pages_that_were_appended_one_by_one(tmp_path):
    for page in WORDS:
        tifffile.imwrite(tmp_path / "in.tif", page, append=True)
    assert np.array_equal(
        tifffile.imread(add_one(tmp_path / "in.tif", tmp_path / "out.tif")), WORDS + 1
    )


def test_imagej_calibration_is_read_and_kept(tmp_path):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 50}
    tifffile.imwrite(
        tmp_path / "in.tif", WORDS, imagej=True, resolution=(0.1, 0.1), metadata=metadata
    )
    result = io.read(add_one(tmp_path / "in.tif", tmp_path / "out.tif"))
    assert result.spacing == pytest.approx((0.05, 0.01, 0.01))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_numbered_slices(tmp_path, suffix):
    folder = tmp_path / "in"
    folder.mkdir()
    for number, pixels in zip([1, 2, 10, 11, 100], WORDS, strict=True):
        Image.fromarray(pixels).save(folder / f"scan3_{number}{suffix}")
    assert np.array_equal(io.read(folder).values, WORDS)
    assert contents(add_one(folder, tmp_path / "out")).keys() == contents(folder).keys()
    assert np.array_equal(io.read(tmp_path / "out").values, WORDS + 1)
    assert np.array_equal(np.load(add_one(folder, tmp_path / "out.npy")), WORDS + 1)

    for keep in (-500, 20):
        cut(folder / f"scan3_10{suffix}", keep)
        assert f"scan3_10{suffix}" in fails("denoise", folder, tmp_path / "holed")
        assert not (tmp_path / "holed").exists()


def test_two_results_never_share_a_name(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a.jpg", "a.png"):
        Image.fromarray(BYTES[0]).save(tmp_path / "in" / name)
    assert "already named" in fails("denoise", tmp_path / "in", tmp_path / "out", "--overwrite")


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("count", [1, 3])
def test_tiff_thumbnails_are_dropped_and_orientation_is_kept(tmp_path, count, compression):
    plain = {"metadata": None, "compression": compression}
    with tifffile.TiffWriter(tmp_path / "in.tif") as tiff:
        for page in WORDS[:count]:
            tiff.write(page, extratags=[("Orientation", "H", 1, 4, False)], **plain)
            tiff.write(BYTES[0, ::5, ::5], subfiletype=1, **plain)
    with tifffile.TiffFile(add_one(tmp_path / "in.tif", tmp_path / "out.tif")) as result:
        assert np.array_equal(result.asarray(), WORDS[:count].squeeze() + 1)
        assert result.pages[-1].tags.valueof("Orientation") == 4


@pytest.mark.parametrize("values", [WORDS, WORDS[0]], ids=["stack", "slice"])
def test_tiff_with_an_axis_for_its_one_channel(tmp_path, values):
    tifffile.imwrite(tmp_path / "in.tif", values[..., None])
    result = tifffile.imread(add_one(tmp_path / "in.tif", tmp_path / "out.tif"))
    assert np.array_equal(result, values + 1)


def test_png_that_is_no_grey_slice_is_refused(tmp_path):
    first, *rest = map(Image.fromarray, BYTES)
    first.save(tmp_path / "film.png", save_all=True, append_images=rest)
    first.convert("1").save(tmp_path / "mask.png")
    assert "animated" in fails("denoise", tmp_path / "film.png", tmp_path / "out.png")
    assert "black-and-white" in fails("denoise", tmp_path / "mask.png", tmp_path / "out.png")


@pytest.mark.parametrize("mode", ["L", "RGB", "reversed palette"])
def test_bmp_slices_stay_bmp(tmp_path, mode):
    (tmp_path / "in").mkdir()
    for number, pixels in enumerate(BYTES[:, :, :45]):
        image = (
            Image.fromarray(pixels).convert(mode) if mode.isupper() else Image.fromarray(~pixels)
        )
        if not mode.isupper():
            image.putpalette(np.repeat(~np.arange(256, dtype=np.uint8), 3).tobytes())
        image.save(tmp_path / "in" / f"rec{number}.bmp", dpi=(2540, 2540))
    result = add_one(tmp_path / "in", tmp_path / "out")
    assert io.read(result).mark.source == io.read(tmp_path / "in").digest
    with Image.open(result / "rec3.bmp") as image:
        assert image.info["dpi"] == pytest.approx((2540, 2540), rel=1e-4)
        assert np.array_equal(image.convert("L"), BYTES[3, :, :45] + 1)
    assert sitk.ReadImage(result / "rec3.bmp").GetSize() == (45, 48)
    cut(tmp_path / "in" / "rec2.bmp", -100)
    assert "rec2.bmp" in fails("denoise", tmp_path / "in", tmp_path / "holed")


def test_only_bmp_is_written_as_bmp(tmp_path):
    Image.fromarray(BYTES[0]).save(tmp_path / "in.png")
    assert "cannot be written" in fails("denoise", tmp_path / "in.png", tmp_path / "out.bmp")


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("classic_limit", [2**32, 0], ids=["small", "large"])
def test_what_imagej_recorded_comes_back(tmp_path, monkeypatch, byte_order, classic_limit):
    monkeypatch.setattr("fdsc.io.tiff.writer._CLASSIC_LIMIT", classic_limit)
    fields = {
        "axes": "ZYX",
        "cf": 0,
        "c0": -32768.0,
        "c1": 1.0,
        "vunit": "HU",
        "Info": "80 kV, 5 µA",
    }
    stored = WORDS + 31000
    options = {"imagej": True, "byteorder": byte_order, "metadata": fields | {"Labels": [*"abcde"]}}
    tifffile.imwrite(tmp_path / "in.tif", stored, **options)
    assert np.array_equal(io.read(tmp_path / "in.tif").values, stored - 32768.0)
    with (
        tifffile.TiffFile(tmp_path / "in.tif") as source,
        tifffile.TiffFile(add_one(tmp_path / "in.tif", tmp_path / "out.tif")) as result,
    ):
        assert result.imagej_metadata == source.imagej_metadata
        assert np.array_equal(result.asarray(), stored + 1)
        assert not result.is_bigtiff


@pytest.mark.parametrize(
    ("fields", "spacing"),
    [
        ({"axes": "ZYX", "unit": "mm"}, (1, 0.25, 0.5)),
        ({"axes": "ZYX", "unit": "\\u00B5m", "zunit": "mm", "spacing": 2}, (2, 25e-5, 5e-4)),
        ({"axes": "TYX", "unit": "mm", "spacing": 2}, (0.25, 0.5)),
        ({"axes": "ZYX", "unit": "pixel"}, None),
        ({"axes": "ZYX", "unit": "inch"}, None),
        ({"axes": "ZYX"}, None),
    ],
)
def test_imagej_spacing(tmp_path, fields, spacing):
    tifffile.imwrite(tmp_path / "in.tif", WORDS, imagej=True, resolution=(2, 4), metadata=fields)
    assert io.read(tmp_path / "in.tif").spacing == pytest.approx(spacing)


@pytest.mark.parametrize("axes", list(itertools.permutations("TCZ")), ids="".join)
def test_each_time_and_channel_of_ome_is_a_stack(tmp_path, axes):
    values = WORDS + 10 * np.arange(6, dtype=np.uint16).reshape(2, 3, 1, 1, 1)
    stored = values.transpose(*map("TCZ".index, axes), 3, 4)
    sizes = {
        "PhysicalSizeX": 20,
        "PhysicalSizeY": 30,
        "PhysicalSizeZ": 2,
        "PhysicalSizeZUnit": "mm",
    }
    fields = {"axes": "".join(axes) + "YX", "Name": "Knochen <ä>", **sizes}
    tifffile.imwrite(tmp_path / "in.ome.tif", stored, photometric="minisblack", metadata=fields)
    scan = io.read(tmp_path / "in.ome.tif")
    assert np.array_equal(scan.values, values.reshape(6, *WORDS.shape))
    assert scan.spacing == pytest.approx((2, 0.03, 0.02))
    with tifffile.TiffFile(add_one(scan.path, tmp_path / "out.ome.tif")) as result:
        assert np.array_equal(result.asarray(), values + 1)
        assert (result.series[0].axes, result.series[0].name) == ("TCZYX", "Knochen <ä>")
    assert io.read(tmp_path / "out.ome.tif").spacing == scan.spacing


@pytest.mark.parametrize("other", ["a", "b"])
def test_ome_that_names_its_files(tmp_path, other):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="{1 - z}"><UUID FileName="{name}.tif">{name}</UUID></TiffData>'
        for z, name in enumerate(["a", other])
    )
    sizes = 'SizeX="48" SizeY="48" SizeZ="2" SizeC="1" SizeT="1" Type="uint16"'
    pixels = f'<Pixels DimensionOrder="XYCZT" {sizes}>{planes}</Pixels>'
    xml = f'<?xml version="1.0"?><OME UUID="a"><Image>{pixels}</Image></OME>'
    tifffile.imwrite(tmp_path / "a.tif", WORDS[1::-1], description=xml, metadata=None)
    if other == "b":
        assert "OME-TIFF set" in fails("denoise", tmp_path / "a.tif", tmp_path / "out.tif")
    else:
        result = add_one(tmp_path / "a.tif", tmp_path / "out.tif")
        assert np.array_equal(tifffile.imread(result), WORDS[:2] + 1)
        assert b"UUID" not in result.read_bytes()


@pytest.mark.parametrize("compression", [None, "deflate", "lzma", "zstd"])
@pytest.mark.parametrize("metadata", [None, {"tube": "80 kV"}])
def test_tiff_keeps_its_text_and_its_compression(tmp_path, compression, metadata):
    text = {"description": "Größe".encode("latin-1"), "software": "Recon 2", "metadata": metadata}
    tags = [("Make", "s", 0, "Maker", True), (65001, "s", 0, "private", True)]
    tifffile.imwrite(tmp_path / "in.tif", WORDS, compression=compression, extratags=tags, **text)
    with (
        tifffile.TiffFile(tmp_path / "in.tif") as source,
        tifffile.TiffFile(add_one(tmp_path / "in.tif", tmp_path / "out.tif")) as result,
    ):
        for tag in ("ImageDescription", "Make", 65001, "Compression"):
            assert result.pages.first.tags[tag].value == source.pages.first.tags[tag].value
        assert result.shaped_metadata == source.shaped_metadata
        assert result.pages.first.software.endswith("Recon 2")
        assert np.array_equal(result.asarray(), WORDS + 1)


def test_ome_without_sizes_has_those_of_its_resolution(tmp_path):
    metric = {"resolution": (50, 25), "resolutionunit": "centimeter"}
    tifffile.imwrite(tmp_path / "in.ome.tif", WORDS, metadata={"axes": "ZYX"}, **metric)
    assert io.read(tmp_path / "in.ome.tif").spacing == pytest.approx((0.4, 0.2))


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (9, 5)])
@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2"])
def test_any_pixels_survive_png(tmp_path, dtype, shape):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape).astype(dtype)
    tifffile.imwrite(tmp_path / "in.tif", pixels)
    io.write(tmp_path / "out.png", (scan := io.read(tmp_path / "in.tif")).values, scan)
    with Image.open(tmp_path / "out.png") as result:
        result.verify()
    assert np.array_equal(Image.open(tmp_path / "out.png"), pixels)


def test_a_png_with_a_grey_palette_stays_one_channel(tmp_path):
    picture = Image.fromarray(255 - BYTES[0])
    picture.putpalette(np.arange(256, dtype=np.uint8)[::-1].repeat(3).tobytes())
    picture.save(tmp_path / "in.png")
    result = imagecodecs.imread(add_one(tmp_path / "in.png", tmp_path / "out.png"))
    assert np.array_equal(result, BYTES[0] + 1)


@pytest.mark.parametrize("later", [WORDS[1], WORDS[1] - np.float32(1100.5)], ids=["16", "float"])
def test_slices_of_a_wider_type_are_never_cut_to_that_of_the_first(tmp_path, later):
    (tmp_path / "in").mkdir()
    for number, pixels in enumerate([BYTES[0], later]):
        tifffile.imwrite(tmp_path / "in" / f"{number}.tif", pixels)
    assert "differ in pixel type" in fails("denoise", tmp_path / "in", tmp_path / "out.npy")
    assert not (tmp_path / "out.npy").exists()
    assert np.array_equal(io.read(add_one(tmp_path / "in", tmp_path / "out"))[1], later + 1)

"""PNG, JPEG, TIFF and folders of numbered slices."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from fdsc import io
from scan_files import centre_noise, contents, cut, fails, noisy_body, succeeds

WORDS = (noisy_body(5) + 1100).astype(np.uint16)
BYTES = (WORDS // 8).astype(np.uint8)


def add_one(source, target):
    scan = io.read(source)
    io.write(target, scan.values + 1, scan)
    return target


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

"""The preview, and the report in a real browser."""

import re
import shutil
import zlib
from base64 import b64decode

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from fdsc.evaluation import evaluate
from fdsc.evaluation.images import middle
from fdsc.evaluation.planes import views
from fdsc.evaluation.preview import CAPTION_HEIGHT, save_preview
from fdsc.evaluation.report import save_report

PANELS = ("before", "after", "removed")
MARKUP = '</dd></script><img src=x onerror="document.title=1"> $table Ünï'


def panel_greys(path):
    """The grey at the centre of each of a preview's panels."""
    picture = np.asarray(Image.open(path))[CAPTION_HEIGHT:]
    return [panel[len(panel) // 2, panel.shape[1] // 2] for panel in np.array_split(picture, 3, 1)]


def test_preview_shows_before_after_and_removed(tmp_path):
    before, after = np.full((2, 64, 64), [[[51]], [[102]]], np.uint8)
    save_preview(tmp_path / "a.png", before, after, window=(0, 255))
    assert panel_greys(tmp_path / "a.png") == [51, 102, 0]


def test_preview_of_hounsfield_units_uses_the_soft_tissue_window(tmp_path):
    image = np.pad(np.full((32, 32), 140.0), 16, constant_values=-1000)
    image[0] = np.nan
    save_preview(tmp_path / "a.png", image, image)
    assert panel_greys(tmp_path / "a.png") == [191, 191, 128]


def test_preview_of_padding_alone_is_black(tmp_path):
    save_preview(tmp_path / "a.png", *np.full((2, 8, 8), np.nan))
    assert panel_greys(tmp_path / "a.png") == [0, 0, 0]


def test_preview_refuses_different_shapes(tmp_path):
    with pytest.raises(ValueError, match="one shape"):
        save_preview(tmp_path / "a.png", np.zeros((8, 8)), np.zeros((8, 9)))


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report, and check afterwards that it raised no error and fetched nothing."""
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda line: line.type == "error" and trouble.append(line.text))

    def open_report(*arguments, **options):
        save_report(tmp_path / "report.html", *arguments, **options)
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    page.close()
    assert trouble == []


def grey(page, panel, x=0.5, y=0.5):
    """At a share of the panel's width and height."""
    script = (
        "(c, [x, y]) => c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data[0]"
    )
    return page.eval_on_selector(f"#{panel}", script, [x, y])


def drag(page, start, end):
    box = page.locator("#after").bounding_box()
    for (x, y), press in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        press()


def test_report_controls_change_the_picture(show):
    image = np.full((3, 64, 64), [[[0.0]], [[40.0]], [[80.0]]])
    image[:, :4] = np.nan
    page = show(evaluate(image, noisy=image + 20, truth=image - 20, window=(0, 255)))
    assert [grey(page, panel) for panel in PANELS] == [60, 40, 255]
    assert grey(page, "before", y=0.02) == 0

    page.fill("#slice", "2")
    assert (grey(page, "after"), page.inner_text("#position")) == (80, "3 of 3")
    page.select_option("#preset", "Soft tissue")
    assert grey(page, "after") == 153
    page.fill("#high", "80")
    assert grey(page, "after") == 255
    page.select_option("#other", "truth")
    assert grey(page, "removed") == 0
    assert "PSNR, dB (window 0 to 255)" in page.inner_text("table")


def test_zoom_and_pan_are_locked_between_the_panels(show):
    ramp = np.tile(np.arange(256.0), (256, 1))
    page = show(evaluate(ramp, noisy=2 * ramp, window=(0, 255)))
    page.fill("#zoom", "2")
    drag(page, (0.1, 0.5), (0.9, 0.5))
    column = 128 - 0.8 * 64
    assert [grey(page, panel) for panel in PANELS] == pytest.approx(
        [2 * column, column, 127.5 * (1 + column / 250)], abs=2
    )
    under_pointer = grey(page, "after", x=0.9)
    page.mouse.wheel(0, -300)
    page.wait_for_function("() => document.getElementById('zoom').value == 3")
    assert grey(page, "after", x=0.9) == pytest.approx(under_pointer, abs=1)
    page.click("#fit")
    assert grey(page, "after", x=0.25) == pytest.approx(64, abs=1)


@pytest.mark.parametrize("unit", [1.0, 1e-5])
def test_a_region_gives_the_mean_and_sd_in_each_panel(show, unit):
    after, noise = unit * np.random.default_rng(0).integers(-50, 90, (2, 16, 16))
    after[8, 8] = np.nan
    page = show(evaluate(after, noisy=after + noise))
    page.select_option("#tool", "region")
    drag(page, (0.25, 0.25), (0.75, 0.75))
    inside = (np.hypot(*np.mgrid[:16, :16] - 7.5) < 4) & np.isfinite(after)
    for panel, values in zip(PANELS, (after + noise, after, noise), strict=True):
        shown = re.findall(r"-?[\d.]+(?:e-\d+)?", page.inner_text(f"#{panel}-region"))
        wanted = values[inside].mean(), values[inside].std(ddof=1), inside.sum()
        assert list(map(float, shown)) == pytest.approx(wanted, rel=1e-3)


def test_coronal_and_sagittal_views_are_to_scale_with_the_last_slice_on_top(show):
    z, y, x = np.mgrid[:4, :16, :16]
    page = show(evaluate(50.0 * z + 5 * y + x, window=(0, 255)), spacing=(2, 1, 1))
    for view, place in (("Coronal", 5 * 3 + 1), ("Sagittal", 5 * 1 + 3)):
        page.select_option("#view", view)
        page.fill("#slice", "3")
        greys = [grey(page, "after", 0.1, height) for height in (0.2, 0.3, 0.7)]
        assert greys == [0, 150 + place, place]


def test_a_large_scan_shows_fewer_slices_and_says_which(show, tmp_path):
    noisy = np.random.default_rng(0).normal(0, 20, (24, 256, 256))
    page = show(evaluate(noisy / 3, noisy=noisy))
    assert 15e6 < (tmp_path / "report.html").stat().st_size < 20e6
    count, numbers = re.search(r"(\d+) of 24 slices: (.*?)\.", page.inner_text("#held")).groups()
    page.fill("#slice", str(int(count) - 1))
    assert page.inner_text("#position") == f"{numbers.split(', ')[int(count) - 1]} of 24"


@given(
    arrays(
        st.sampled_from(["i2", "u2", "i4", "f4", "f8"]),
        array_shapes(min_dims=3, max_dims=3, max_side=12),
    ),
    st.integers(600, 4000),
)
def test_planes_keep_to_their_room_and_lose_nothing(volume, room):
    found = views({"image": volume}, None, room)
    assert sum(len(str(plane)) for view in found.values() for plane in view["planes"]) <= room
    for axis, view in enumerate(found.values()):
        for place, plane in zip(view["places"], view["planes"], strict=True):
            dtype = np.dtype(plane["image"]["type"])
            ranks = np.frombuffer(zlib.decompress(b64decode(plane["image"]["bytes"])), np.uint8)
            values = np.frombuffer(ranks.reshape(dtype.itemsize, -1).T.tobytes(), dtype)
            wanted = middle(volume.take(place, axis)[:: -1 if axis else 1], max(view["shape"]))
            is_data = np.isfinite(wanted)
            assert np.array_equal(values.reshape(view["shape"])[is_data], wanted[is_data])


def test_report_of_one_image_has_plots_and_keeps_header_text_as_text(show):
    image = np.random.default_rng(0).normal(0, 20, (64, 64))
    page = show(evaluate(image), {"Kernel": MARKUP})
    assert page.inner_text("dd") == MARKUP
    assert page.title() == "fdsc evaluation"
    assert page.is_hidden("#removed")
    assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 0)") == [True] * 2


def test_a_report_takes_numbers_as_numpy_and_headers_give_them(tmp_path):
    found, spacing = evaluate(np.zeros((2, 9, 9))), np.array([2, 0.5, 0.5], np.float32)
    save_report(tmp_path / "report.html", found, {"kVp": 120}, spacing=spacing)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<dd>120</dd>" in page
    assert '"aspect": 4.0' in page

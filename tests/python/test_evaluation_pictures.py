"""The preview, and the report in a real browser."""

import shutil

import numpy as np
import pytest
from PIL import Image

from fdsc.evaluation import evaluate
from fdsc.evaluation.preview import CAPTION_HEIGHT, save_preview
from fdsc.evaluation.report import save_report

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

    def open_report(*arguments):
        save_report(tmp_path / "report.html", *arguments)
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    page.close()
    assert trouble == []


def grey(page, canvas, x, y=20):
    script = "(c, [x, y]) => c.getContext('2d').getImageData(x, y, 1, 1).data[0]"
    return page.eval_on_selector(canvas, script, [x, y])


def test_report_controls_change_the_picture(show):
    image = np.full((3, 48, 64), [[[0.0]], [[40.0]], [[80.0]]])
    image[:, 0] = np.nan
    page = show(evaluate(image, noisy=image + 20, truth=image - 20, window=(0, 255)))
    assert [grey(page, "#comparison", x) for x in (5, 60)] == [60, 40]
    assert grey(page, "#comparison", 5, y=0) == 0
    assert grey(page, "#removed", 5) == 255

    page.fill("#split", "0")
    assert grey(page, "#comparison", 5) == 40
    page.click("#comparison")
    assert grey(page, "#comparison", 5) == 60
    page.fill("#slice", "2")
    assert (grey(page, "#comparison", 60), page.inner_text("#position")) == (80, "3 of 3")
    page.select_option("#preset", "Soft tissue")
    assert grey(page, "#comparison", 60) == 153
    page.fill("#high", "80")
    assert grey(page, "#comparison", 60) == 255
    page.select_option("#other", "truth")
    assert grey(page, "#removed", 5) == 0
    assert "PSNR, dB (window 0 to 255)" in page.inner_text("table")


def test_report_of_one_image_has_plots_and_keeps_header_text_as_text(show):
    image = np.random.default_rng(0).normal(0, 20, (64, 64))
    page = show(evaluate(image), {"Kernel": MARKUP})
    assert page.inner_text("dd") == MARKUP
    assert page.title() == "fdsc evaluation"
    assert page.is_hidden("#removed")
    assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 0)") == [True] * 2

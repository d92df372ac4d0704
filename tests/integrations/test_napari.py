"""The plug-in in a real napari window. Without a screen: ``xvfb-run -a pytest THIS_FILE``."""

import gc
import os
import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import pydicom
import pytest

import fdsc
from scan_files import ct_slice, noisy_body, outside_view, save_dicom, save_scan, save_series

napari = pytest.importorskip("napari")
if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    pytest.skip("there is no display; use xvfb-run", allow_module_level=True)

import dask.array as da  # noqa: E402
from napari.utils.notifications import notification_manager  # noqa: E402
from qtpy.QtCore import QEvent  # noqa: E402
from qtpy.QtWidgets import QApplication, QFileDialog  # noqa: E402

from fdsc.napari.display import guard_removals  # noqa: E402

BODY = noisy_body(7, 48)
THIN = (1.0, 0.5, 0.5)
equal = np.testing.assert_array_equal


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.002)


def drain(panel):
    """Wait until its threads have nothing left to do, and the window has heard from them."""
    for _ in range(2):
        QApplication.processEvents()
        for worker in (panel._previewer, panel._runner):
            wait_for(worker._pool.submit(int).done)
        QApplication.processEvents()


def previewed(panel):
    drain(panel)
    assert panel.preview.denoised is not None, panel.status.text()
    return panel.preview.denoised.data.squeeze()


def applied(viewer, panel):
    drain(panel)
    panel.apply_button.click()
    drain(panel)
    assert panel.outcome.text().startswith("Added"), panel.outcome.text()
    return viewer.layers.selection.active


def names(viewer):
    return [layer.name for layer in viewer.layers]


def dock(viewer):
    return viewer.window.add_plugin_dock_widget("fdsc", "Denoise CT")


class Slow:
    """A lazy array whose reads off the GUI thread wait for `go`, and then fail if told to."""

    def __init__(self, values):
        self.values, self.shape, self.dtype = values, values.shape, values.dtype
        self.ndim, self.size = values.ndim, values.size
        self.go, self.reads, self.error = threading.Event(), 0, None

    def __getitem__(self, key):
        if threading.current_thread() is not threading.main_thread():
            self.reads += 1
            assert self.go.wait(60)
            if self.error:
                raise self.error
        return self.values[key]


@pytest.fixture(scope="module")
def window():
    viewer = napari.Viewer()
    guard_removals(viewer.layers)  # for the tests that open no panel
    gc.freeze()  # napari collects garbage for each layer that goes, which is then quick
    yield viewer
    gc.unfreeze()
    viewer.close()


@pytest.fixture
def viewer(window, monkeypatch):
    raised = []  # Qt hands what a slot raises to the hook
    monkeypatch.setattr(sys, "excepthook", lambda *error: raised.append(error[1]))
    yield window
    window.layers.clear()
    window.dims.ndisplay = 2
    window.dims.order = range(window.dims.ndim)
    QApplication.processEvents()
    if raised:
        raise raised[0]


@pytest.fixture
def panel(viewer):
    frame, panel = dock(viewer)
    yield panel
    if napari.current_viewer() is not None and panel.isVisible():
        viewer.window.remove_dock_widget(frame)
    drain(panel)


@pytest.fixture
def slow(viewer, panel):
    """Two volumes, whose first preview is on its way."""
    data = Slow(np.stack([BODY, BODY]))
    viewer.add_image(data, name="slow", contrast_limits=(-160, 240))
    wait_for(lambda: data.reads == 1)
    yield data
    data.go.set()


def test_fdsc_loads_neither_napari_nor_qt():
    program = """import sys, fdsc, fdsc.cli, fdsc.napari
[getattr(fdsc, name) for name in fdsc.__all__]
assert not {"napari", "qtpy", "PySide6", "PyQt6"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_installed_manifest_is_valid():
    from npe2 import PluginManifest

    PluginManifest.from_distribution("fdsc").validate_imports()


def test_the_preview_follows_the_settings_and_the_slider(viewer, panel):
    source = viewer.add_image(BODY, scale=THIN)
    controls = panel.controls
    for change, z, options in [
        (lambda: None, 3, {}),
        (lambda: controls.strength.setValue(2), 3, {"strength": 2}),
        (lambda: viewer.dims.set_current_step(0, 0), 0, {"strength": 2}),
        (lambda: viewer.dims.set_current_step(0, 5), 5, {"strength": 2}),
        (lambda: controls.strength.setValue(1), 5, {}),
        (lambda: controls.neighbours.setCurrentText("never"), 5, {"neighbours": False}),
        (lambda: controls.neighbours.setCurrentText("always"), 5, {}),
        (lambda: controls.preset.setCurrentText("fast"), 5, {"preset": "fast"}),
    ]:
        change()
        equal(previewed(panel), fdsc.denoise(BODY, spacing=THIN, **options)[z])
    assert controls.target.value() == pytest.approx(fdsc.noise_sigma(BODY[3:4]) / 2, abs=0.1)
    controls.has_target.click()
    controls.target.setValue(15)
    expected = fdsc.denoise(BODY, spacing=THIN, preset="fast", target_noise=15)
    equal(previewed(panel), expected[5])
    assert viewer.layers.selection.active is source
    equal(applied(viewer, panel).data, expected)
    assert names(viewer) == ["BODY", "BODY denoised"]


def test_the_screen_shows_the_preview_as_it_then_shows_the_result(viewer, panel):
    def screen():
        drain(panel)
        return viewer.screenshot(size=(200, 200), flash=False)[..., 0].astype(int)

    source = viewer.add_image(BODY, scale=(2, -0.5, 0.5), translate=(7, 3, 1), rotate=20)
    previewed(panel)
    source.contrast_limits = -160, 240
    viewer.dims.set_current_step(0, 1)
    preview = screen()
    panel.shows_preview.click()
    noisy = screen()
    applied(viewer, panel)
    equal(screen(), preview)
    assert preview[85:115, 85:115].std() < noisy[85:115, 85:115].std() / 2


def test_what_was_removed_is_shown_in_a_steady_window(viewer, panel):
    stored = (BODY + 1024).astype(np.uint16)
    viewer.add_image(stored, name="stored")
    panel.controls.strength.setValue(0)
    panel.shows_removed.click()
    drain(panel)
    panel.controls.strength.setValue(1)
    equal(stored[3] - previewed(panel), panel.preview.removed.data[0])
    low, high = panel.preview.removed.contrast_limits
    assert 40 < high == -low < 100
    panel.controls.strength.setValue(0.5)
    drain(panel)
    assert panel.preview.removed.contrast_limits == [low, high]
    result = applied(viewer, panel)
    equal(viewer.layers["stored removed"].data, stored - result.data)


@pytest.mark.parametrize(
    ("values", "lazy"),
    [
        (BODY[0].astype(np.float64), False),
        (BODY[0], True),
        (noisy_body(14).reshape(2, 7, 48, 48), True),
        ((BODY // 8 + 128).astype(np.uint8), False),
        (np.ma.masked_array(BODY, np.broadcast_to(outside_view(), BODY.shape)), False),
    ],
    ids=["2-D", "lazy 2-D", "lazy 4-D", "8 bits", "masked"],
)
def test_layers_of_every_kind_give_what_a_call_does(viewer, panel, monkeypatch, values, lazy):
    monkeypatch.setattr("fdsc.napari.volume._BLOCK_PIXELS", 1)
    monkeypatch.setattr("fdsc.napari.volume._FEWEST_SLICES", 3)
    expected = np.ma.filled(fdsc.denoise(values, spacing=THIN), np.nan)
    viewer.add_image(
        da.from_array(values, 32) if lazy else values, scale=(9, *THIN)[-values.ndim :]
    )
    viewer.dims.current_step = index = (1, 4, 0, 0)[-values.ndim :]
    equal(previewed(panel), expected[index[:-2]])
    result = applied(viewer, panel).data
    equal(result, expected, strict=True)


@pytest.mark.parametrize(
    ("geometry", "has_neighbours"),
    [
        ({}, False),
        ({"units": "um"}, True),
        ({"scale": (11, 1, 1)}, False),
        ({"scale": (900, 0.5, 0.5), "units": ("um", "mm", "mm")}, True),
        ({"scale": (1, 0.5, 0.5), "units": ("s", "mm", "mm")}, False),
        ({"affine": np.diag([-2, 1, 1, 1])}, True),
    ],
    ids=str,
)
def test_the_spacing_comes_from_the_layer(viewer, panel, geometry, has_neighbours):
    viewer.add_image(BODY, **geometry)
    equal(previewed(panel), fdsc.denoise(BODY, neighbours=has_neighbours)[3])
    assert ("with its neighbours" in panel.status.text()) == has_neighbours


def test_the_preview_follows_changes_to_the_layer(viewer, panel):
    source = viewer.add_image(BODY)
    previewed(panel)
    source.scale = THIN
    equal(previewed(panel), fdsc.denoise(BODY, spacing=THIN)[3])
    source.data = 2 * BODY[:, :40]
    equal(previewed(panel), fdsc.denoise(source.data, spacing=THIN)[3])
    source.name = "renamed"
    assert panel.picker.layer.currentText() == "renamed"


def test_the_slice_is_found_in_a_world_of_other_axes_and_units(viewer, panel):
    viewer.add_image(BODY, scale=THIN, units="mm")
    viewer.add_image(np.zeros((2, 20, 8, 8)), scale=(1, 500, 500, 500), units=("s", *["um"] * 3))
    viewer.dims.set_point(1, 5000)
    equal(previewed(panel), fdsc.denoise(BODY, spacing=THIN)[5])
    viewer.dims.set_point(1, 9000)
    drain(panel)
    assert "no slice here" in panel.status.text()


def test_slices_that_come_last_are_denoised_in_their_own_plane(viewer, panel):
    viewer.add_image(BODY.T, scale=THIN[::-1])
    expected = fdsc.denoise(BODY.T, spacing=THIN[::-1], axis=-1)
    for order in [(2, 0, 1), (2, 1, 0)]:
        viewer.dims.order = order
        equal(previewed(panel), expected[..., 3])
    for change in [{"ndisplay": 3}, {"ndisplay": 2, "order": (0, 1, 2)}]:
        viewer.dims.update(change)
        drain(panel)
        assert "2-D view of the slices" in panel.status.text()
        assert len(viewer.layers) == 1
    equal(applied(viewer, panel).data, expected)
    panel.picker.slices.setCurrentIndex(0)
    panel.shows_preview.click()
    equal(previewed(panel), fdsc.denoise(BODY.T, spacing=THIN[::-1], axis=0)[23])


@pytest.mark.parametrize(
    ("data", "cause"),
    [(np.zeros((64, 64, 3), np.uint8), "RGB"), ([BODY[0], BODY[0, ::2, ::2]], "multiscale")],
)
def test_a_layer_that_cannot_be_denoised_says_why(viewer, panel, data, cause):
    viewer.add_image(data)
    drain(panel)
    assert cause in panel.status.text()
    assert not panel.apply_button.isEnabled()


@pytest.mark.parametrize("values", [np.full((3, 9, 9), np.nan), np.ones((1, 1)), BODY[:1] > 0])
def test_an_image_without_noise_comes_back(viewer, panel, values):
    viewer.add_image(values, contrast_limits=(0, 1))
    panel.shows_removed.click()
    previewed(panel)
    equal(applied(viewer, panel).data, fdsc.denoise(values))


def test_changes_made_meanwhile_end_in_the_latest(viewer, panel, slow):
    for z in range(7):
        viewer.dims.set_current_step(1, z)
        panel.controls.strength.setValue(z / 4)
        QApplication.processEvents()
    slow.go.set()
    equal(previewed(panel), fdsc.denoise(BODY[6], strength=1.5))
    assert slow.reads == 2


def test_a_late_preview_of_another_layer_is_dropped(viewer, panel, slow):
    viewer.add_image(np.zeros((64, 64, 3), np.uint8), name="colour")
    panel.picker.layer.setCurrentText("colour")
    QApplication.processEvents()
    slow.go.set()
    drain(panel)
    assert names(viewer) == ["slow", "colour"]


@pytest.mark.parametrize("how", ["cancel", "remove the layer", "close the panel"])
def test_a_run_stops_and_leaves_nothing(viewer, panel, slow, how):
    panel.apply_button.click()
    wait_for(lambda: slow.reads == 2)
    assert panel.bar.isVisible() and not panel.apply_button.isEnabled()
    if how == "cancel":
        panel.cancel_button.click()
    elif how == "remove the layer":
        viewer.layers.remove("slow")
    else:
        viewer.window.remove_dock_widget(panel)
    slow.go.set()
    drain(panel)
    assert slow.reads == 2  # the second volume was never read
    assert panel.outcome.text() == "Cancelled."
    left = {"cancel": ["slow", "fdsc preview"], "remove the layer": [], "close the panel": ["slow"]}
    assert names(viewer) == left[how]


def test_progress_rises_to_the_end(viewer, panel):
    shown = []
    panel.bar.valueChanged.connect(shown.append)
    viewer.add_image(np.stack([BODY] * 4))
    applied(viewer, panel)
    assert shown == sorted(shown) and {25, 50, 75, 100} <= set(shown)


def test_an_error_in_a_thread_is_shown(viewer, panel, slow):
    slow.error = OSError("the disk is gone")
    panel.apply_button.click()
    slow.go.set()
    drain(panel)
    assert panel.status.text() == panel.outcome.text() == "the disk is gone"
    slow.error = None
    equal(applied(viewer, panel).data[1], fdsc.denoise(BODY))


def test_a_result_beyond_the_memory_is_refused(viewer, panel):
    huge = np.broadcast_to(BODY, (10**4, 10**5, *BODY.shape))
    viewer.add_image(huge, contrast_limits=(0, 1))
    drain(panel)
    panel.apply_button.click()
    drain(panel)
    assert "64,512.0 GB" in panel.outcome.text()


def test_deleting_a_preview_turns_it_off_until_a_setting_changes(viewer, panel):
    viewer.add_image(BODY)
    panel.shows_removed.click()
    for name, left in [("fdsc preview, removed", 2), ("fdsc preview", 1)]:
        drain(panel)
        viewer.layers.remove(name)
        viewer.dims.set_current_step(0, left)
        drain(panel)
        assert len(viewer.layers) == left
    panel.controls.strength.setValue(2)
    equal(previewed(panel), fdsc.denoise(BODY[1], strength=2))


def test_a_closed_panel_lets_go_of_everything(viewer):
    viewer.add_image(BODY)
    frame, panel = dock(viewer)
    previewed(panel)
    viewer.window.remove_dock_widget(frame)
    drain(panel)
    remains = weakref.ref(panel)
    del frame, panel
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert remains() is None
    viewer.dims.set_current_step(0, 0)
    assert names(viewer) == ["BODY"]


def test_a_dicom_folder_is_opened_denoised_and_saved(viewer, panel, tmp_path, monkeypatch):
    padded = np.where(outside_view(), np.int16(-2000), BODY)
    scan = fdsc.io.read(save_series(tmp_path / "scan", padded, PixelPaddingValue=-2000))
    (layer,) = viewer.open(scan.path, plugin="fdsc")
    assert layer.name == "scan series 2 Abdomen"
    assert list(layer.scale) == [2, 0.5, 0.75] and str(layer.units[0]) == "millimeter"
    assert layer.contrast_limits == [-160, 240] and -2000 < layer.contrast_limits_range[0] < -900
    equal(layer.data, scan.values)
    assert not panel.save_button.isEnabled()
    expected = fdsc.denoise(scan.values, spacing=scan.spacing)
    equal(applied(viewer, panel).data, expected)

    def save(path):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
        panel.save_button.click()
        drain(panel)
        return panel.outcome.text()

    assert save(tmp_path / "clean").startswith("Saved")
    equal(fdsc.io.read(tmp_path / "clean").values, np.rint(expected))
    header = pydicom.dcmread(tmp_path / "clean" / "0.dcm")
    assert header.pixel_array[0, 0] == -2000
    assert "preset balanced, strength 1.0" in header.DerivationDescription
    assert save(tmp_path / "clean.nii.gz").startswith("Saved")
    assert fdsc.io.read(tmp_path / "clean.nii.gz").spacing == scan.spacing
    assert "input" in save(scan.path)
    equal(fdsc.io.read(scan.path).values, scan.values)


@pytest.mark.parametrize("name", ["IM0001", "1.2.840.7", "scan.nii.gz", "scan.npy"])
def test_a_file_is_opened_whatever_its_name(viewer, tmp_path, name):
    path = tmp_path / name
    save_scan(path, BODY) if name.startswith("scan") else save_dicom(path, ct_slice(BODY[0]))
    (layer,) = viewer.open(path, plugin="fdsc")
    equal(layer.data, BODY if name.startswith("scan") else BODY[0])


def test_a_study_gives_a_layer_for_each_sound_series(viewer, panel, tmp_path):
    save_series(tmp_path / "a", BODY[:2])
    save_series(tmp_path / "phases", BODY[:6], positions=[0, 2, 4] * 2)
    save_series(tmp_path / "uneven", BODY[:4], positions=[0, 2, 4, 9])
    (save_series(tmp_path / "damaged", BODY) / "3.dcm").write_bytes(b"")
    (tmp_path / "notes.txt").write_text("Not a scan")
    notification_manager.records.clear()
    layers = viewer.open(tmp_path, plugin="fdsc")
    assert [layer.data.shape[:-2] for layer in layers] == [(2,), (4,), (2, 3)]
    assert [layer.visible for layer in layers] == [False, False, True]
    assert panel.picker.source == layers[2]
    assert any("3.dcm" in record.message for record in notification_manager.records)
    panel.picker.layer.setCurrentText(layers[1].name)
    previewed(panel)
    assert "no distance" in panel.status.text()


def test_what_cannot_be_opened_says_why(viewer, tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_text("Not a scan")
    with pytest.raises(ValueError, match="not in an image format"):
        viewer.open(tmp_path / "notes.txt", plugin="fdsc")
    files = sorted(save_series(tmp_path / "a", BODY[:2]).iterdir())
    with pytest.raises(ValueError, match="open their folder"):
        viewer.open(files, stack=True, plugin="fdsc")
    save_series(tmp_path / "b", BODY[:2])
    monkeypatch.setattr("fdsc.napari.scans.MOST_SCANS", 1)
    with pytest.raises(ValueError, match="over 1 scans"):
        viewer.open(tmp_path, plugin="fdsc")


def test_the_window_closes_in_the_middle_of_a_run(viewer, panel, slow):
    """It comes last, as the tests share one window."""
    slow.go.set()
    previewed(panel)
    slow.go.clear()
    panel.apply_button.click()
    wait_for(lambda: slow.reads == 2)
    viewer.close()
    slow.go.set()
    drain(panel)
    assert slow.reads == 2 and not viewer.layers

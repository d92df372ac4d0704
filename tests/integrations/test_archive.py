"""The code of docs/recipes/archive.md, with DCMTK and Orthanc in a network namespace of its own."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid

import fdsc
import fdsc.io
from native import PATH, code_blocks
from scan_files import (
    centre_noise,
    ct_slice,
    cut,
    enhanced_ct,
    item,
    noisy_body,
    save_dicom,
    save_series,
    staged,
    wait_until,
)

PAGE = "docs/recipes/archive.md"
RECEIVE, RUN = code_blocks(PAGE, "sh")
LABEL = "denoised for research, not for diagnosis"
SEARCHED = f"{PATH}{os.pathsep}/usr/sbin"
PROGRAMS = ("storescp", "storescu", "Orthanc", "curl", "flock", "ip", "nsenter", "unshare")
MISSING = [name for name in PROGRAMS if not shutil.which(name, path=SEARCHED)]
pytestmark = pytest.mark.skipif(bool(MISSING), reason=f"not installed: {', '.join(MISSING)}")

# Orthanc refuses the third image of each series while this file exists.
REFUSAL = """
function ReceivedInstanceFilter(tags)
  return assert(not (io.open('full') and tags.InstanceNumber == '3'))
end
"""


class Site:
    """An archive and a node in the working folder, on a network that has only loopback."""

    def __init__(self, cleanup):
        self._cleanup, self._enter = cleanup, []
        isolated = ["unshare", "--map-root-user", "--net"]
        if self.run(*isolated, "true").returncode:
            pytest.skip("a network namespace cannot be made")
        script = "ip link set lo up && echo up && exec sleep infinity"
        holder = self.start(*isolated, "sh", "-c", script, stdout=subprocess.PIPE)
        assert holder.stdout.readline() == b"up\n"
        self._enter = f"nsenter --target {holder.pid} --user --net --preserve-credentials".split()
        Path("node.py").write_text(*code_blocks(PAGE, "python"))
        self.start("sh", "-c", RECEIVE)
        self.wait(lambda: self.run("echoscu", "127.0.0.1", "11112").returncode == 0)

    def start(self, *command, **options):
        process = subprocess.Popen(
            [*self._enter, *command],
            env=os.environ | {"PATH": SEARCHED},
            start_new_session=True,
            **options,
        )
        self._cleanup.enter_context(process)
        self._cleanup.callback(self.kill, process)
        return process

    def run(self, *command):
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, err = process.communicate(timeout=300)
        return subprocess.CompletedProcess(command, process.returncode, out, err.decode())

    @staticmethod
    def kill(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    @staticmethod
    def wait(condition):
        wait_until(lambda: condition() or time.sleep(0.1))

    def start_archive(self, lua=""):
        Path("forward.lua").write_text(lua)
        settings = json.loads(*code_blocks(PAGE, "json")) | {"StableAge": 1}
        Path("orthanc.json").write_text(json.dumps(settings))
        self.archive = self.start("Orthanc", "orthanc.json")
        self.wait(lambda: self._request("system").returncode == 0)

    def _request(self, path, *options):
        return self.run("curl", "-sSf", "--noproxy", "*", *options, f"127.0.0.1:8042/{path}")

    def rest(self, path, *options):
        answer = self._request(path, *options)
        assert answer.returncode == 0, answer.stderr
        return answer.stdout

    def upload(self, *files):
        for file in files:
            self.rest("instances", "--data-binary", f"@{file}")

    def forward_all(self):
        self.rest("modalities/fdsc/store", "--data", self.rest("studies"))

    def send_to_node(self, *files):
        sent = self.run("storescu", "--required", "127.0.0.1", "11112", *files)
        assert sent.returncode == 0, sent.stderr

    def run_node(self, after=120):
        """Run it as if `after` seconds had passed since the last time."""
        self.pass_time(after)
        return self.run("sh", "-c", RUN)

    def node_succeeds(self, after=120):
        run = self.run_node(after)
        assert run.returncode == 0, run.stderr

    @staticmethod
    def pass_time(seconds):
        for file in received():
            os.utime(file, (file.stat().st_mtime - seconds,) * 2)

    def results(self):
        """Return the images of each series that the archive has from fdsc, the shortest first."""
        found = [
            [pydicom.dcmread(io.BytesIO(self.rest(f"instances/{i}/file"))) for i in s["Instances"]]
            for s in json.loads(self.rest("series?expand"))
            if "denoised" in s["MainDicomTags"].get("SeriesDescription", "")
        ]
        return sorted((sorted(s, key=lambda image: image.InstanceNumber) for s in found), key=len)

    def lengths(self):
        return [len(series) for series in self.results()]


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as cleanup:
        yield Site(cleanup)


def received():
    return [*Path("incoming").iterdir(), *Path("series").glob("*/*")]


def series(name, slices=4, size=48, **attributes):
    save_series(Path(name), noisy_body(slices, size), **attributes)
    return [Path(name, f"{index}.dcm") for index in range(slices)]


def others_in_a_study():
    report = item(
        SOPClassUID=uid.XRayRadiationDoseSRStorage,
        SOPInstanceUID=uid.generate_uid(),
        SeriesInstanceUID=uid.generate_uid(),
        Modality="SR",
    )
    image = ct_slice(noisy_body(1)[0])
    report.PatientID, report.StudyInstanceUID = image.PatientID, image.StudyInstanceUID
    return [
        save_dicom(Path("report.dcm"), report),
        *series("localizer", 1, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]),
        *series("mip", 2, ImageType=["DERIVED", "SECONDARY", "AXIAL", "MIP"]),
        *series("mr", 1, SOPClassUID=uid.MRImageStorage, Modality="MR"),
    ]


def test_a_study_gains_one_series_for_research_and_the_round_ends(site):
    images, others = series("scan", syntax=uid.JPEG2000Lossless), others_in_a_study()
    sent = len(images + others)
    site.start_archive(*code_blocks(PAGE, "lua"))
    site.upload(*images, *others)

    def has_forwarded(count):
        jobs = json.loads(site.rest("jobs?expand"))
        counts = [job["Content"]["InstancesCount"] for job in jobs if job["State"] == "Success"]
        return len(counts) == len(jobs) and count in counts

    site.wait(lambda: has_forwarded(sent))
    site.node_succeeds()

    [result], source = site.results(), [pydicom.dcmread(i) for i in images]
    assert len(json.loads(site.rest("studies"))) == 1
    for new, old in zip(result, source, strict=True):
        assert new.SeriesDescription == f"Abdomen {LABEL}"
        assert new.ImageType[0] == "DERIVED"
        assert new.StudyInstanceUID == old.StudyInstanceUID
        assert new.SeriesInstanceUID != old.SeriesInstanceUID
        assert new.SourceImageSequence[0].ReferencedSOPInstanceUID == old.SOPInstanceUID
    scan, pixels = fdsc.io.read("scan"), np.stack([image.pixel_array for image in result])
    assert np.array_equal(pixels, np.rint(fdsc.denoise(scan.values, spacing=scan.spacing)))
    assert centre_noise(pixels) < centre_noise(scan.values) / 2

    site.wait(lambda: has_forwarded(sent + len(result)))  # it comes round, with the whole study
    site.kill(site.archive)  # so that any attempt to send would fail
    site.node_succeeds()
    assert len(received()) == sent + len(result)
    assert not any(Path("results").iterdir())


def test_an_answered_study_is_known_after_its_images_are_cleared(site):
    site.start_archive()
    site.upload(*series("scan"))
    for _ in range(2):
        site.forward_all()
        site.node_succeeds()
        assert site.lengths() == [4]
        for folder in list(Path("series").iterdir()):
            shutil.rmtree(folder)


def test_a_result_waits_for_an_archive_that_is_down_or_full(site):
    site.send_to_node(*series("scan"))
    assert site.run_node().returncode == 1
    waiting = {pydicom.dcmread(file).SOPInstanceUID for file in Path("results").glob("*/*")}
    assert len(waiting) == 4

    Path("full").touch()
    site.start_archive(REFUSAL)
    assert site.run_node().returncode == 1
    assert sum(site.lengths()) < 4

    Path("full").unlink()
    site.node_succeeds()
    [result] = site.results()
    assert {image.SOPInstanceUID for image in result} == waiting


def test_damaged_files_are_kept_and_hold_up_only_their_own_series(site):
    site.start_archive()
    images = series("damaged")
    site.send_to_node(*images)
    cut(max(received(), key=os.path.getmtime), -1000)
    Path("incoming", "empty").touch()
    site.send_to_node(*series("sound", 3))
    run = site.run_node()
    assert run.returncode == 1
    assert [line.split("/")[0] for line in run.stderr.splitlines()] == ["incoming", "series"]
    assert (site.lengths(), len(received())) == ([3], 8)

    Path("incoming", "empty").unlink()
    site.send_to_node(*images)
    site.node_succeeds()
    assert site.lengths() == [3, 4]


def test_a_run_keeps_others_out_and_may_be_killed(site):
    site.start_archive()
    site.send_to_node(*series("scan", 24, 384))
    site.pass_time(120)
    run = site.start("sh", "-c", RUN)
    wait_until(lambda: staged(Path("results"), "**/*.dcm"))
    os.killpg(run.pid, signal.SIGSTOP)
    assert site.run_node().returncode == 1
    site.kill(run)
    assert (site.lengths(), len(received())) == ([], 24)

    site.wait(lambda: site.run("flock", "--nonblock", "node.lock", "true").returncode == 0)
    site.node_succeeds()
    assert site.lengths() == [24]
    assert not any(Path("results").iterdir())


def test_a_series_that_arrives_in_parts_comes_back_whole(site):
    site.start_archive()
    images = series("scan", 6)
    site.send_to_node(*images[:2])
    site.node_succeeds(after=10)
    assert site.lengths() == []

    site.send_to_node(*images[2:4])
    site.node_succeeds()
    assert site.lengths() == [4]

    volume = enhanced_ct(noisy_body(3), [0, 2, 4], [0, 0, 0])  # another series, in one file
    site.send_to_node(*images[4:], save_dicom(Path("enhanced.dcm"), volume))
    site.node_succeeds()
    assert site.lengths() == [1, 4, 6]


@pytest.mark.filterwarnings("ignore:Invalid value for VR")
def test_text_from_a_file_becomes_neither_code_nor_a_name(site):
    text = "$(touch${IFS}ran);'`touch${IFS}ran`/../x"
    keywords = "PatientName PatientID SeriesDescription StudyInstanceUID SeriesInstanceUID"
    site.start_archive()
    site.send_to_node(
        *series("scan", 1, SOPInstanceUID=text, **dict.fromkeys(keywords.split(), text))
    )
    assert re.fullmatch(r"CT\.X\.[0-9.]+", received()[0].name)
    site.node_succeeds()

    [[image]] = site.results()
    assert image.PatientID == text
    assert image.SeriesDescription.endswith(LABEL)
    assert not list(Path().rglob("*ran*"))
    assert re.fullmatch(r"series/[0-9a-f]+/[0-9a-f]+\.dcm", str(*received()))

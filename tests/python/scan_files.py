"""Small CT files for the tests, and a way to run the command on them."""

import contextlib
import io
import shutil
import subprocess
import sys
import time
from typing import NamedTuple

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

import fdsc.io
from fdsc.cli import main
from systems import slashed

PATIENT_NAME, PATIENT_ID = "Quixote^Alonso", "MRN-73519"
COMMAND = [sys.executable, "-c", "import sys; from fdsc.cli import main; sys.exit(main())"]
LOSSLESS = [
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
]


def noisy_body(slices=3, size=48, seed=0):
    """Return int16 HU: a disc of water in air, with 25 HU of noise."""
    y, x = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    body = np.where(np.hypot(y, x) < 0.8, 0, -900)
    noise = np.random.default_rng(seed).normal(0, 25, (slices, size, size))
    return np.rint(body + noise).astype(np.int16)


def outside_view(size=48):
    y, x = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    return np.hypot(y, x) > 1


def centre_noise(values):
    rows, columns = values.shape[-2:]
    return values[..., rows // 3 : -rows // 3, columns // 3 : -columns // 3].std(dtype=float)


def item(**attributes):
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def ct_slice(stored, z=0.0, **attributes):
    """Return a valid CT image. An attribute that is given as None is left out."""
    defaults = {
        "SpecificCharacterSet": "ISO_IR 100",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "SOPClassUID": uid.CTImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyDate": "20200102",
        "StudyTime": "030405",
        "AccessionNumber": "",
        "Modality": "CT",
        "Manufacturer": "Test",
        "ReferringPhysicianName": "",
        "SeriesDescription": "Abdomen",
        "PatientName": PATIENT_NAME,
        "PatientID": PATIENT_ID,
        "PatientBirthDate": "",
        "PatientSex": "O",
        "BodyPartExamined": "ABDOMEN",
        "SliceThickness": 2,
        "KVP": 120,
        "PatientPosition": "HFS",
        "StudyInstanceUID": "2.25.1001",
        "SeriesInstanceUID": "2.25.1002",
        "FrameOfReferenceUID": "2.25.1003",
        "StudyID": "1",
        "SeriesNumber": 2,
        "AcquisitionNumber": 1,
        "InstanceNumber": 1,
        "ImagePositionPatient": [-10, -20, z],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PositionReferenceIndicator": "",
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "Rows": stored.shape[-2],
        "Columns": stored.shape[-1],
        "PixelSpacing": [0.5, 0.75],
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": attributes.get("BitsStored", 16) - 1,
        "PixelRepresentation": int(stored.dtype.kind == "i"),
        "RescaleIntercept": 0,
        "RescaleSlope": 1,
    }
    dataset = item(**{k: v for k, v in (defaults | attributes).items() if v is not None})
    dataset.add_new("PixelData", "OW", stored.tobytes())
    return dataset


def compress(stored, syntax, bits):
    pattern = stored.view(np.uint16) & (2**bits - 1)
    if syntax == uid.JPEGLSLossless:
        return imagecodecs.jpegls_encode(pattern)
    if syntax == uid.JPEG2000Lossless:
        return imagecodecs.jpeg2k_encode(stored, codecformat="j2k", bitspersample=bits)
    lossless = syntax == uid.JPEGLosslessSV1
    level = 1 if lossless else 95
    return imagecodecs.jpeg8_encode(pattern, level, lossless=lossless, bitspersample=bits)


def save_dicom(path, dataset, syntax=uid.ExplicitVRLittleEndian):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    if syntax == uid.RLELossless:
        dataset.compress(syntax, generate_instance_uid=False)
    elif syntax == uid.ExplicitVRBigEndian:
        dataset.PixelData = dataset.pixel_array.byteswap().tobytes()
    elif syntax.is_compressed:
        frames = dataset.pixel_array.reshape(-1, dataset.Rows, dataset.Columns)
        pixels = encapsulate([compress(frame, syntax, dataset.BitsStored) for frame in frames])
        dataset.add_new("PixelData", "OB", pixels)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path, enforce_file_format=True)
    return path


def save_series(folder, stored, positions=None, syntax=uid.ExplicitVRLittleEndian, **attributes):
    """Write ``0.dcm``, ``1.dcm`` and so on, 2 mm apart unless `positions` says otherwise."""
    attributes.setdefault("SeriesInstanceUID", uid.generate_uid())
    for index, pixels in enumerate(stored):
        z = 2 * index if positions is None else positions[index]
        dataset = ct_slice(pixels, z, **{"InstanceNumber": index + 1, **attributes})
        save_dicom(folder / f"{index}.dcm", dataset, syntax)
    return folder


def save_scan(path, values):
    """Write an original, which bears no mark, in the format of its name; DICOM if it has none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.suffix:
        save_series(path, values)
    elif path.suffix == ".npy":
        np.save(path, values)
    else:
        import SimpleITK

        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(values), path)
    return path


def save_pictures(folder, numbers=range(4), seed=0):
    folder.mkdir(parents=True)
    for number, pixels in zip(numbers, noisy_body(len(numbers), seed=seed) + 1100, strict=True):
        imagecodecs.imwrite(folder / f"slice{number}.png", pixels.astype(np.uint16))
    return folder


def save_cohort(folder, series, slices=3, size=48):
    for number in range(series):
        save_series(folder / f"patient{number}" / "ct", noisy_body(slices, size, seed=number))
    return folder


def enhanced_ct(stored, positions, intercepts):
    """Return an Enhanced CT image with each frame's position and rescale in its own groups."""
    image_type = ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"]
    classic = "ImagePositionPatient ImageOrientationPatient PixelSpacing SliceThickness KVP"
    dataset = ct_slice(
        stored,
        SOPClassUID=uid.EnhancedCTImageStorage,
        ImageType=image_type,
        NumberOfFrames=len(stored),
        **dict.fromkeys([*classic.split(), "RescaleSlope", "RescaleIntercept"]),
    )
    dataset.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
            PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.75], SliceThickness=2)],
            CTImageFrameTypeSequence=[item(FrameType=image_type)],
        )
    ]
    dataset.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[-10, -20, z])],
            PixelValueTransformationSequence=[
                item(RescaleSlope=1, RescaleIntercept=intercept, RescaleType="HU")
            ],
        )
        for z, intercept in zip(positions, intercepts, strict=True)
    ]
    return dataset


def add_one(source, target):
    """Write a scan with 1 added to each value, as a stand-in for denoising."""
    scan = fdsc.io.read(source)
    fdsc.io.write(target, scan.values + 1, scan)
    return target


def cut(path, keep):
    path.write_bytes(path.read_bytes()[:keep])


def contents(folder):
    """Return the bytes of every file below `folder`, hidden ones too."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def tool(name, *arguments):
    """Run an installed program and return what it prints; skip the test if it is missing."""
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    run = subprocess.run([name, *arguments], capture_output=True, text=True, errors="replace")
    return run.stdout + run.stderr


def dicom_errors(path):
    return {line for line in tool("dciodvfy", path).splitlines() if line.startswith("Error")}


class Result(NamedTuple):
    status: int
    out: str
    err: str


def command(*arguments):
    """Run ``fdsc`` in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
    return Result(status, slashed(out.getvalue()), slashed(err.getvalue()))


def succeeds(*arguments):
    result = command(*arguments)
    assert (result.status, result.err) == (0, "")
    return result.out


def fails(*arguments):
    """Run ``fdsc``, which must fail in one line that tells nothing about the patient."""
    result = command(*arguments)
    assert result.status != 0
    assert len(result.err.splitlines()) == 1, result.err
    assert "Quixote" not in result.out + result.err
    assert PATIENT_ID not in result.out + result.err
    return result.err


def start(*arguments, **options):
    """Start ``fdsc`` as a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | options)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def staged(folder, pattern):
    """Return what a run has under its hidden name in `folder`, while files come and go."""
    with contextlib.suppress(FileNotFoundError):
        return list(folder.glob(f".fdsc-partial-*/{pattern}"))
    return []

"""Turn source files into a derived series, as PS3.3 describes one."""

import io
import uuid
from datetime import datetime
from typing import IO, Any

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.charset import convert_encodings, encode_string
from pydicom.dataset import FileMetaDataset
from pydicom.filebase import DicomBytesIO
from pydicom.filereader import read_dataset
from pydicom.filewriter import write_dataset

import fdsc
from fdsc.io.dicom.header import ENHANCED_CT, numbers, sop_class, text
from fdsc.io.dicom.pixels import JPEG_DCT, DicomFile
from fdsc.io.errors import FileError
from fdsc.io.output import SIGNATURE
from fdsc.io.scan import Derivation

IMPLEMENTATION_UID = uid.UID("2.25.168902447316310958432870215347709216583")
SERIES_NUMBER_OFFSET = 1000

_SMOOTHING = ("113087", "Smoothing")
_OTHER_PROCESSING = ("110001", "Image Processing")
_SOURCE = ("121322", "Source image for image processing operation")
_EQUIPMENT = ("109102", "Processing Equipment")
_LOSSY_METHODS = {
    **dict.fromkeys(JPEG_DCT, "ISO_10918_1"),
    uid.JPEGLSNearLossless: "ISO_14495_1",
    uid.JPEG2000: "ISO_15444_1",
    uid.HTJ2K: "ISO_15444_15",
}
_WORD_SIZES = {"OW": 2, "OF": 4, "OL": 4, "OD": 8, "OV": 8}


def _tags(keywords: str) -> set[Any]:
    return {pydicom.tag.Tag(keyword) for keyword in keywords.split()}


# What describes the source's pixels or bytes, and would be false of the result.
_STALE = _tags(
    """SmallestImagePixelValue LargestImagePixelValue SmallestPixelValueInSeries
    LargestPixelValueInSeries IconImageSequence ExtendedOffsetTable ExtendedOffsetTableLengths
    EncapsulatedPixelDataValueTotalLength InstanceCreatorUID DigitalSignaturesSequence
    MACParametersSequence DataSetTrailingPadding LengthToEnd PixelData"""
)
# What a CT image must have, if only empty, and anonymisers remove.
_REQUIRED = _tags(
    """PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime StudyID AccessionNumber
    ReferringPhysicianName Manufacturer PositionReferenceIndicator InstanceNumber"""
)
_REQUIRED_OF_CLASSIC_CT = _tags("SliceThickness KVP AcquisitionNumber PatientPosition")
_SIDES = _tags("Laterality ImageLaterality AnatomicRegionSequence")
# What the attributes that are alike throughout a series are made from.
_INHERITED = _tags(
    """SpecificCharacterSet ImageType SOPClassUID DerivationDescription DerivationCodeSequence
    ContributingEquipmentSequence MultienergyCTAcquisition ConcatenationUID"""
)


class DerivedSeries:
    """Writes files that share a new series UID, number and description."""

    def __init__(self, derivation: Derivation) -> None:
        self._derivation = derivation
        self._uid = _new_uid()
        self._created = datetime.now()
        self._title: str | None = None
        self._number = SERIES_NUMBER_OFFSET
        self._common: dict[object, dict[Any, Any]] = {}

    def write(self, stream: IO[bytes], file: DicomFile, pixels: Any) -> None:
        """Write `file`, whose header this changes, with new little-endian `pixels`."""
        try:
            self._derive(file, pixels)
            implicit = file.dataset.file_meta.TransferSyntaxUID.is_implicit_VR
            pydicom.dcmwrite(
                stream, file.dataset, implicit_vr=implicit, little_endian=True, force_encoding=True
            )
        except OSError as error:
            while isinstance(error.__cause__, OSError):  # pydicom wraps it in a traceback
                error = error.__cause__
            raise error from None
        except Exception:  # pydicom's words may quote a patient's details
            raise FileError(file.path, "its header is too damaged to be written back") from None

    def _derive(self, file: DicomFile, pixels: Any) -> None:
        dataset = file.dataset
        for tag in [t for t in dataset.keys() if t in _STALE or t < 0x00080000]:  # noqa: SIM118
            del dataset[tag]
        implicit, little = dataset.original_encoding
        if not little:
            _swap_words(dataset)
        kind, source = sop_class(dataset), _source_uid(dataset)
        if kind in ENHANCED_CT:
            self._derive_frames(dataset, kind, source)
        if source:
            dataset.SourceImageSequence = [_reference(kind, source)]
        for tag, element in self._common_elements(dataset, bool(implicit)).items():
            dataset[tag] = element
        self._complete(dataset, kind)
        if file.syntax in _LOSSY_METHODS:
            _record_loss(dataset, file.syntax)
        dataset.SOPInstanceUID = _new_uid()
        dataset.add_new("PixelData", "OW" if implicit or file.bits_allocated > 8 else "OB", pixels)
        dataset.preamble = bytes(128)  # the source's may be a TIFF header for its own pixels
        dataset.file_meta = _file_meta(kind, dataset.SOPInstanceUID, bool(implicit))

    def _common_elements(self, dataset: Dataset, implicit: bool) -> dict[Any, Any]:
        """Encode what is alike in every file once: it takes longer than a slice's pixels do."""
        inherited = (dataset.get_item(tag) for tag in _INHERITED & dataset.keys())
        key = (
            implicit,
            *(e.value if isinstance(e.value, bytes) else repr(e.value) for e in inherited),
        )
        if key not in self._common:
            encodings = convert_encodings(dataset.get("SpecificCharacterSet"))
            encoded = DicomBytesIO()
            encoded.is_implicit_VR, encoded.is_little_endian = implicit, True
            write_dataset(encoded, self._describe(dataset, encodings), encodings)
            raw = read_dataset(io.BytesIO(encoded.getvalue()), implicit, True)
            self._common = {key: dict(raw.items())}
        return self._common[key]

    def _describe(self, source: Dataset, encodings: list[str]) -> Dataset:
        if self._title is None:
            self._title = _title(source, self._derivation.label, encodings)
            self._number += int(abs(sum(numbers(source, "SeriesNumber")))) % 10**9
        new = _item(
            SOPClassUID=sop_class(source),
            ImageType=_image_type(source),
            InstanceCreationDate=f"{self._created:%Y%m%d}",
            InstanceCreationTime=f"{self._created:%H%M%S}",
            SeriesInstanceUID=self._uid,
            SeriesNumber=self._number,
            SeriesDescription=self._title,
        )
        equipment = _item(
            Manufacturer="fdsc",
            SoftwareVersions=fdsc.__version__,
            PurposeOfReferenceCodeSequence=[_code(*_EQUIPMENT)],
        )
        earlier = source.get("ContributingEquipmentSequence") or []
        new.ContributingEquipmentSequence = [*earlier, equipment]
        new.update(self._history(source))
        if concatenation := text(source, "ConcatenationUID"):
            new.ConcatenationUID = self._stand_in(concatenation)
            new.SOPInstanceUIDOfConcatenationSource = self._stand_in(f"source {concatenation}")
        return new

    def _history(self, source: Dataset) -> Dataset:
        """Add this step to those that `source` records."""
        steps = (source.get("DerivationDescription"), self._derivation.description)
        code = _code(
            *(_SMOOTHING if self._derivation.label == Derivation.label else _OTHER_PROCESSING)
        )
        return _item(
            DerivationDescription="; ".join(filter(None, steps))[-1024:],
            DerivationCodeSequence=[*(source.get("DerivationCodeSequence") or []), code],
        )

    def _derive_frames(self, dataset: Dataset, kind: str, source: str) -> None:
        """Mark each frame of Enhanced CT as derived from the same frame of the source."""
        frames = dataset.get("PerFrameFunctionalGroupsSequence") or []
        for groups in (*(dataset.get("SharedFunctionalGroupsSequence") or []), *frames):
            groups.pop("DerivationImageSequence", None)
            for item in groups.get("CTImageFrameTypeSequence") or []:
                item.FrameType = _enhanced_type(text(item, "FrameType"))
        if not source:
            return
        for number, groups in enumerate(frames, start=1):
            step = self._history(Dataset())
            step.SourceImageSequence = [_reference(kind, source, ReferencedFrameNumber=number)]
            groups.DerivationImageSequence = [step]
        instance = _item(ReferencedSOPClassUID=kind, ReferencedSOPInstanceUID=source)
        series = _item(
            SeriesInstanceUID=text(dataset, "SeriesInstanceUID"), ReferencedSOPSequence=[instance]
        )
        dataset.SourceImageEvidenceSequence = [
            _item(
                StudyInstanceUID=text(dataset, "StudyInstanceUID"),
                ReferencedSeriesSequence=[series],
            )
        ]

    def _complete(self, dataset: Dataset, kind: str) -> None:
        """Restore the required attributes that an anonymiser removed."""
        classic = kind == uid.CTImageStorage
        for tag in (_REQUIRED | _REQUIRED_OF_CLASSIC_CT if classic else _REQUIRED) - dataset.keys():
            dataset.add_new(tag, pydicom.datadict.dictionary_VR(tag), None)
        if classic and not text(dataset, "BodyPartExamined") and _SIDES.isdisjoint(dataset.keys()):
            dataset.Laterality = None
        for keyword in ("StudyInstanceUID", "FrameOfReferenceUID"):
            if not text(dataset, keyword):
                setattr(dataset, keyword, self._stand_in(keyword))
        rescale = {"RescaleSlope": "1", "RescaleIntercept": "0"} if classic else {}
        for keyword, value in {"Modality": "CT", **rescale}.items():
            if not text(dataset, keyword):
                setattr(dataset, keyword, value)

    def _stand_in(self, name: str) -> uid.UID:
        """Return a new UID that is the same for `name` throughout this series."""
        return uid.UID(f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, self._uid + name).int}")


def _new_uid() -> uid.UID:
    return uid.generate_uid(prefix=None)


def _source_uid(dataset: Dataset) -> str:
    return text(dataset, "SOPInstanceUID") or text(dataset.file_meta, "MediaStorageSOPInstanceUID")


def _item(**attributes: Any) -> Dataset:
    item = Dataset()
    for keyword, value in attributes.items():
        setattr(item, keyword, value)
    return item


def _code(value: str, meaning: str) -> Dataset:
    return _item(CodeValue=value, CodingSchemeDesignator="DCM", CodeMeaning=meaning)


def _reference(kind: str, instance: str, **more: Any) -> Dataset:
    return _item(
        ReferencedSOPClassUID=kind,
        ReferencedSOPInstanceUID=instance,
        PurposeOfReferenceCodeSequence=[_code(*_SOURCE)],
        SpatialLocationsPreserved="YES",
        **more,
    )


def _title(source: Dataset, label: str, encodings: list[str]) -> str:
    """Mark the series description, shortening it to fit 64 bytes in the file's character set."""
    start = source.get("SeriesDescription") or ""
    start = (start if isinstance(start, str) else " ".join(start))[:64]
    while start and len(encode_string(f"{start} {label}", encodings)) > 64:
        start = start[:-1]
    return f"{start} {label}".strip()[:64]


def _image_type(source: Dataset) -> list[str]:
    declared = text(source, "ImageType")
    if sop_class(source) in ENHANCED_CT:
        return _enhanced_type(declared)
    third, fourth = _later_values(declared)
    energy = [fourth] if fourth and text(source, "MultienergyCTAcquisition") == "YES" else []
    return ["DERIVED", "SECONDARY", third or "AXIAL", *energy]


def _enhanced_type(declared: str) -> list[str]:
    third, fourth = _later_values(declared)
    return ["DERIVED", "PRIMARY", third or "VOLUME", fourth or "NONE", *declared.split("\\")[4:]]


def _later_values(declared: str) -> list[str]:
    return [value.strip() for value in (*declared.split("\\"), "", "", "")[2:4]]


def _record_loss(dataset: Dataset, syntax: str) -> None:
    """Keep the fact of lossy compression, which the transfer syntax will no longer show."""
    flag = text(dataset, "LossyImageCompression")
    if not flag or (flag != "01" and syntax in JPEG_DCT):  # the others may be used without loss
        dataset.LossyImageCompression = "01"
        dataset.setdefault("LossyImageCompressionMethod", _LOSSY_METHODS[syntax])


def _swap_words(dataset: Dataset) -> None:
    """Make big-endian binary values little-endian; pydicom converts only the others."""
    for element in dataset.iterall():
        if element.VR in _WORD_SIZES and element.value:
            words = np.frombuffer(element.value, f"u{_WORD_SIZES[element.VR]}")
            element.value = words.byteswap().tobytes()


def _file_meta(kind: str, instance: str, implicit: bool) -> FileMetaDataset:
    # Implicit VR stays implicit: the types of its private elements are not known.
    syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    meta = _item(
        FileMetaInformationGroupLength=0,
        FileMetaInformationVersion=b"\0\1",
        MediaStorageSOPClassUID=kind,
        MediaStorageSOPInstanceUID=instance,
        TransferSyntaxUID=syntax,
        ImplementationClassUID=IMPLEMENTATION_UID,
        ImplementationVersionName=SIGNATURE,
    )
    return FileMetaDataset(meta)

"""Turn source files into a derived series, as PS3.3 describes one."""

import re
import uuid
from datetime import datetime
from typing import IO, Any

import pydicom
from pydicom import Dataset, uid
from pydicom.charset import convert_encodings, encode_string

import fdsc
from fdsc.io.dicom.attributes import ENHANCED_CT, SIGNATURE, SMOOTHING, numbers, sop_class, text
from fdsc.io.dicom.encoding import Elements, encode, sequence, uid_element, write_file
from fdsc.io.dicom.pixels import JPEG_DCT, DicomFile
from fdsc.io.errors import reading
from fdsc.io.marks import Derivation, Kind, Mark

IMPLEMENTATION_UID = uid.UID("2.25.168902447316310958432870215347709216583")
SERIES_NUMBER_OFFSET = 1000

_OTHER_PROCESSING = ("110001", "Image Processing")
_SOURCE = ("121322", "Source image for image processing operation")
_EQUIPMENT = ("109102", "Processing Equipment")
_LOSSY_METHODS = {
    **dict.fromkeys(JPEG_DCT, "ISO_10918_1"),
    uid.JPEGLSNearLossless: "ISO_14495_1",
    uid.JPEG2000: "ISO_15444_1",
    uid.HTJ2K: "ISO_15444_15",
}
_INSTANCE, _STORED_INSTANCE = 0x00080018, 0x00020003
_SOURCE_IMAGES, _REFERENCED_INSTANCE = 0x00082112, 0x00081155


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
_UNPAIRED = re.compile("HEAD|BRAIN|SKULL|NECK|SPINE|CHEST|HEART|ABDOMEN|LIVER|PELVIS|WHOLEBODY")
_SIDES = _tags("Laterality ImageLaterality AnatomicRegionSequence")
# What the attributes that are alike throughout a series are made from.
_INHERITED = _tags(
    """SpecificCharacterSet ImageType SOPClassUID DerivationDescription DerivationCodeSequence
    ContributingEquipmentSequence MultienergyCTAcquisition ConcatenationUID"""
)


class DerivedSeries:
    """Writes files that share a new series UID, number and description."""

    def __init__(self, derivation: Derivation, mark: Mark) -> None:
        self._derivation, self._mark = derivation, mark
        self._uid = uid.generate_uid(prefix=None)
        self._created = datetime.now()
        self._title: str | None = None
        self._number = SERIES_NUMBER_OFFSET
        self._inherited: list[Any] = []
        self._common: tuple[Elements, Elements, Elements] = {}, {}, {}

    def write(self, stream: IO[bytes], file: DicomFile, pixels: IO[bytes]) -> None:
        """Write `file`, whose header this changes, with new little-endian `pixels`."""
        # Implicit VR stays implicit: the types of its private elements are not known.
        implicit = bool(file.dataset.original_encoding[0])
        with reading(file.path, "DICOM header"):
            meta, elements = self._derive(file, implicit)
        write_file(stream, meta, elements, pixels, implicit)

    def _derive(self, file: DicomFile, implicit: bool) -> tuple[Elements, Elements]:
        dataset = file.dataset
        for tag in _STALE & dataset.keys():
            del dataset[tag]
        kind, source = sop_class(dataset), _source_uid(dataset)
        meta, common, reference = self._common_elements(dataset, implicit)
        if kind in ENHANCED_CT:
            self._derive_frames(dataset, kind, source)
        self._complete(dataset, kind)
        if file.syntax in _LOSSY_METHODS:
            _record_loss(dataset, file.syntax)
        elements = encode(dataset, implicit, _charset(dataset)) | common
        if source:
            reference = reference | uid_element(_REFERENCED_INSTANCE, source, implicit)
            elements |= sequence(_SOURCE_IMAGES, reference, implicit)
        instance = f"2.25.{uuid.uuid4().int}"
        elements |= uid_element(_INSTANCE, instance, implicit)
        return meta | uid_element(_STORED_INSTANCE, instance, False), elements

    def _common_elements(
        self, source: Dataset, implicit: bool
    ) -> tuple[Elements, Elements, Elements]:
        """Encode once what is alike in every file: in its meta group, itself and its reference."""
        inherited = (source.get_item(tag).value for tag in _INHERITED & source.keys())
        key = [implicit, *inherited]
        if key != self._inherited:
            kind, charset = sop_class(source), _charset(source)
            meta = encode(_file_meta(kind, implicit), False)
            common = encode(self._describe(source, charset), implicit, charset)
            self._common = meta, common, encode(_reference(kind, ""), implicit)
            self._inherited = key
        return self._common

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
            ContributionDescription=str(self._mark),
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
        code = _code(*(SMOOTHING if self._mark.kind is Kind.DENOISED else _OTHER_PROCESSING))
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
        if classic and _lacks_laterality(dataset):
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


def _lacks_laterality(dataset: Dataset) -> bool:
    """Tell whether an anonymised file needs the attribute, which unpaired body parts forbid."""
    part = text(dataset, "BodyPartExamined")
    settled = part and (text(dataset, "SOPClassUID") or _UNPAIRED.search(part))
    return not settled and _SIDES.isdisjoint(dataset.keys())


def _charset(dataset: Dataset) -> list[str]:
    return convert_encodings(text(dataset, "SpecificCharacterSet").split("\\"))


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


def _file_meta(kind: str, implicit: bool) -> Dataset:
    return _item(
        FileMetaInformationVersion=b"\0\1",
        MediaStorageSOPClassUID=kind,
        TransferSyntaxUID=uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian,
        ImplementationClassUID=IMPLEMENTATION_UID,
        ImplementationVersionName=SIGNATURE,
    )

"""Turn source files into a derived series, as PS3.3 describes one."""

import re
import uuid
from datetime import UTC, datetime, timedelta
from functools import cache

from pydicom import Dataset, uid

import fdsc
from fdsc.io.dicom import texts
from fdsc.io.dicom.attributes import (
    ENHANCED,
    PER_FRAME,
    SHARED,
    SIGNATURE,
    SMOOTHING,
    numbers,
    sop_class,
    text,
)
from fdsc.io.dicom.encoding import (
    EXPLICIT,
    IMPLICIT,
    PIXEL_DATA,
    Elements,
    Encoder,
    Value,
    around_pixels,
    tags,
)
from fdsc.io.dicom.overlays import moved_overlays
from fdsc.io.dicom.pixels import JPEG_DCT, LOSSY_METHODS, DicomFile
from fdsc.io.errors import reading
from fdsc.io.marks import Derivation, Kind, Mark

IMPLEMENTATION_UID = "2.25.168902447316310958432870215347709216583"
SERIES_NUMBER_OFFSET = 1000

_LO_LENGTH, _ST_LENGTH = 64, 1024  # the most that these types of text hold
_OTHER_PROCESSING = ("110001", "Image Processing")
_SOURCE = ("121322", "Source image for image processing operation")
_EQUIPMENT = ("109102", "Processing Equipment")
_FRAME_TYPES = ("CTImageFrameTypeSequence", "XRay3DFrameTypeSequence")

_DERIVATION_IMAGE = tags("DerivationImageSequence")
# What an image must have, if only empty, and anonymisers remove.
_REQUIRED = """PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime StudyID
    AccessionNumber ReferringPhysicianName Manufacturer PositionReferenceIndicator InstanceNumber"""
_REQUIRED_OF_CLASSIC_CT = "SliceThickness KVP AcquisitionNumber PatientPosition"
_UNPAIRED = re.compile("HEAD|BRAIN|SKULL|NECK|SPINE|CHEST|HEART|ABDOMEN|LIVER|PELVIS|WHOLEBODY")
_SIDES = tags("Laterality ImageLaterality AnatomicRegionSequence")


class DerivedSeries:
    """Makes the headers of files that share a new series UID, number and description."""

    def __init__(self, derivation: Derivation, mark: Mark) -> None:
        self._derivation, self._mark = derivation, mark
        self._uid = _new_uid()
        self._created = datetime.now(UTC)
        self._series: dict[str, Value] = {}

    def around_pixels(self, file: DicomFile) -> tuple[bytes, bytes]:
        """Return the bytes that come before and after the new, little-endian pixels of `file`."""
        source, instance = file.dataset, _new_uid()
        # Implicit VR stays implicit: the types of its private elements are not known.
        encoder = IMPLICIT if source.original_encoding[0] else EXPLICIT
        with reading(file.path, "DICOM header"):
            changed = encoder.new(
                SOPInstanceUID=instance,
                **self._identity(source),
                **self._provenance(source, encoder),
                **self._missing(source),
                **_lossy_history(source, file.syntax),
                **(self._frames(source, encoder) if sop_class(source) in ENHANCED else {}),
            )
            changed |= moved_overlays(file, encoder)
            elements = encoder.copy(source, without={PIXEL_DATA, *changed}) | changed
            syntax = uid.ImplicitVRLittleEndian if encoder.implicit else uid.ExplicitVRLittleEndian
            meta = EXPLICIT.new(
                FileMetaInformationVersion=b"\0\1",
                MediaStorageSOPClassUID=sop_class(source),
                MediaStorageSOPInstanceUID=instance,
                TransferSyntaxUID=syntax,
                ImplementationClassUID=IMPLEMENTATION_UID,
                ImplementationVersionName=SIGNATURE,
            )
        return around_pixels(encoder, meta, elements, file.nbytes)

    def _identity(self, source: Dataset) -> dict[str, Value]:
        if not self._series:
            label = self._derivation.label.replace("\\", "/")  # it would start another value
            number = int(abs(sum(numbers(source, "SeriesNumber")))) % 10**9
            self._series = {
                "SeriesInstanceUID": self._uid,
                "SeriesNumber": str(number + SERIES_NUMBER_OFFSET),
                "SeriesDescription": texts.extended(
                    source, "SeriesDescription", b" ", label, _LO_LENGTH
                ),
            }
        created = _in_zone_of(source, self._created)
        new = self._series | {
            "SOPClassUID": sop_class(source),
            "ImageType": _image_type(source),
            "InstanceCreationDate": f"{created:%Y%m%d}",
            "InstanceCreationTime": f"{created:%H%M%S}",
        }
        if concatenation := text(source, "ConcatenationUID"):
            new["ConcatenationUID"] = self._stand_in(concatenation)
            new["SOPInstanceUIDOfConcatenationSource"] = self._stand_in(f"source {concatenation}")
        return new

    def _provenance(self, source: Dataset, encoder: Encoder) -> dict[str, Value]:
        """Add this step to those that `source` records."""
        equipment = encoder.new(
            Manufacturer="fdsc",
            SoftwareVersions=fdsc.__version__,
            ContributionDescription=str(self._mark),
            PurposeOfReferenceCodeSequence=[_code(encoder, *_EQUIPMENT)],
        )
        added = {"ContributingEquipmentSequence": equipment}
        added["DerivationCodeSequence"] = self._step_code(encoder)
        new: dict[str, Value] = {k: [*encoder.items(source, k), v] for k, v in added.items()}
        new["DerivationDescription"] = texts.extended(
            source, "DerivationDescription", b"; ", self._derivation.description, _ST_LENGTH
        )
        if _instance(source):
            new["SourceImageSequence"] = [_source_image(source, encoder)]
        return new

    def _step_code(self, encoder: Encoder) -> Elements:
        return _code(encoder, *SMOOTHING if self._mark.kind is Kind.DENOISED else _OTHER_PROCESSING)

    def _frames(self, source: Dataset, encoder: Encoder) -> dict[str, Value]:
        """Mark each frame of an enhanced image as derived from the same frame of the source."""
        groups = {
            keyword: [_derived_groups(item, encoder) for item in source.get(keyword) or []]
            for keyword in (SHARED, PER_FRAME)
        }
        new: dict[str, Value] = {key: items for key, items in groups.items() if key in source}
        if not _instance(source):
            return new
        image = _source_image(source, encoder)
        step = encoder.new(
            DerivationDescription=texts.shortened(source, self._derivation.description, _ST_LENGTH),
            DerivationCodeSequence=[self._step_code(encoder)],
        )
        for number, frame in enumerate(groups[PER_FRAME], start=1):
            same_frame = image | encoder.new(ReferencedFrameNumber=str(number))
            derivation = step | encoder.new(SourceImageSequence=[same_frame])
            frame |= encoder.new(DerivationImageSequence=[derivation])
        return new | _evidence(source, encoder)

    def _missing(self, source: Dataset) -> dict[str, Value]:
        """Return the required attributes that an anonymiser removed."""
        kind = sop_class(source)
        required, defaults = _REQUIRED.split(), {"Modality": ENHANCED.get(kind, "CT")}
        if kind == uid.CTImageStorage:
            required += _REQUIRED_OF_CLASSIC_CT.split() + ["Laterality"] * _lacks_laterality(source)
            defaults |= {"RescaleSlope": "1", "RescaleIntercept": "0"}
        new: dict[str, Value] = {keyword: "" for keyword in required if not text(source, keyword)}
        for keyword in ("StudyInstanceUID", "FrameOfReferenceUID"):
            if not text(source, keyword):
                new[keyword] = self._stand_in(keyword)
        return new | {key: value for key, value in defaults.items() if not text(source, key)}

    def _stand_in(self, name: str) -> str:
        """Return a new UID that is the same for `name` throughout this series."""
        return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, self._uid + name).int}"


def _new_uid() -> str:
    return f"2.25.{uuid.uuid4().int}"


def _in_zone_of(source: Dataset, time: datetime) -> datetime:
    """Return a time as the file's clock shows it: all its times share one offset from UTC."""
    zone = re.fullmatch(r"([+-]?)(\d\d):?(\d\d)", text(source, "TimezoneOffsetFromUTC"))
    if not zone:
        return time.astimezone()
    return time + timedelta(hours=int(zone[1] + zone[2]), minutes=int(zone[1] + zone[3]))


def _lacks_laterality(source: Dataset) -> bool:
    """Tell whether an anonymised file needs the attribute, which unpaired body parts forbid."""
    part = text(source, "BodyPartExamined")
    settled = part and (text(source, "SOPClassUID") or _UNPAIRED.search(part))
    return not settled and not any(tag in source for tag in _SIDES)


def _instance(source: Dataset) -> str:
    return text(source, "SOPInstanceUID") or text(source.file_meta, "MediaStorageSOPInstanceUID")


@cache
def _code(encoder: Encoder, value: str, meaning: str) -> Elements:
    return encoder.new(CodeValue=value, CodingSchemeDesignator="DCM", CodeMeaning=meaning)


def _reference(source: Dataset, encoder: Encoder) -> Elements:
    return encoder.new(
        ReferencedSOPClassUID=sop_class(source), ReferencedSOPInstanceUID=_instance(source)
    )


def _source_image(source: Dataset, encoder: Encoder) -> Elements:
    return _reference(source, encoder) | encoder.new(
        PurposeOfReferenceCodeSequence=[_code(encoder, *_SOURCE)], SpatialLocationsPreserved="YES"
    )


def _evidence(source: Dataset, encoder: Encoder) -> dict[str, Value]:
    """Say where the source is to be found: Enhanced CT has an attribute of its own for that."""
    series = encoder.new(SeriesInstanceUID=text(source, "SeriesInstanceUID"))
    instances = [_reference(source, encoder)]
    if ENHANCED[sop_class(source)] != "CT":
        series |= encoder.new(ReferencedInstanceSequence=instances)
        keyword = "ReferencedSeriesSequence"
        return {keyword: [*encoder.items(source, keyword), series]}
    study = encoder.new(
        StudyInstanceUID=text(source, "StudyInstanceUID"),
        ReferencedSeriesSequence=[series | encoder.new(ReferencedSOPSequence=instances)],
    )
    return {"SourceImageEvidenceSequence": [study]}


def _derived_groups(groups: Dataset, encoder: Encoder) -> Elements:
    elements = encoder.copy(groups, without=_DERIVATION_IMAGE)
    for keyword in filter(groups.get, _FRAME_TYPES):
        items = [
            encoder.copy(item) | encoder.new(FrameType=_enhanced_type(text(item, "FrameType")))
            for item in groups[keyword].value
        ]
        elements |= encoder.new(**{keyword: items})
    return elements


def _image_type(source: Dataset) -> str:
    declared = text(source, "ImageType")
    if sop_class(source) in ENHANCED:
        return _enhanced_type(declared)
    third, fourth = _later_values(declared)
    energy = [fourth] if fourth and text(source, "MultienergyCTAcquisition") == "YES" else []
    return "\\".join(["DERIVED", "SECONDARY", third or "AXIAL", *energy])


def _enhanced_type(declared: str) -> str:
    third, fourth = _later_values(declared)
    values = "DERIVED", "PRIMARY", third or "VOLUME", fourth or "NONE", *declared.split("\\")[4:]
    return "\\".join(values)


def _later_values(declared: str) -> list[str]:
    return [value.strip() for value in (*declared.split("\\"), "", "", "")[2:4]]


def _lossy_history(source: Dataset, syntax: str) -> dict[str, Value]:
    """Keep the fact of lossy compression, which the transfer syntax will no longer show."""
    flag = text(source, "LossyImageCompression")
    # All but the first JPEG may be used without loss, and the flag then says so.
    if syntax not in LOSSY_METHODS or flag == "01" or (flag and syntax not in JPEG_DCT):
        return {}
    method = text(source, "LossyImageCompressionMethod") or LOSSY_METHODS[syntax]
    return {"LossyImageCompression": "01", "LossyImageCompressionMethod": method}

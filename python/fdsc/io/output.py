"""What a result may replace: an earlier result of the same scan, and no other image."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from fdsc._atomic import entries
from fdsc._gate import Output, kept
from fdsc.io import formats
from fdsc.io.errors import FileError
from fdsc.io.scan import Scan
from fdsc.io.survey import name_pattern, open_alone


def atomic(
    path: str | os.PathLike[str], *, overwrite: bool = False, inputs: Iterable[Path] = ()
) -> AbstractContextManager[Path]:
    """Write a file or a folder of your own so that it appears whole or not at all.

    Parameters
    ----------
    path : str or path-like
        This is the final name. Missing parent folders are made.
    overwrite : bool, optional
        If true, files of the same names are replaced, and other files in a folder are kept. An
        image is never replaced, except a ``.npy`` file that `path` itself names.
    inputs : iterable of Path, optional
        These files are never written to, and the output is no more readable than they are.

    Returns
    -------
    context manager
        It gives a hidden path to write to. That is moved to `path` if the block ends without an
        error, and is removed otherwise.

    Raises
    ------
    FileError
        If `path` is taken, or if another program is writing it through fdsc.

    Examples
    --------
    >>> from pathlib import Path
    >>> import fdsc.io
    >>> with fdsc.io.atomic("noise.txt") as hidden:
    ...     _ = hidden.write_text("12.5 HU")
    ...     Path("noise.txt").exists()
    False
    >>> Path("noise.txt").read_text()
    '12.5 HU'
    """
    sources = [Path(source) for source in inputs]
    return Result(Path(path), overwrite=overwrite, sources=sources, reserved=True).staged()


@dataclass(frozen=True)
class _Occupant:
    """What a file in the way turns out to be."""

    own_files: Sequence[Path] = ()  # if its mark says that it is a result of the same scan
    protected_as: str = ""  # if it is any other image
    is_other_dicom_result: bool = False
    is_unmarkable: bool = False  # an image whose format has no room for a mark


@dataclass(frozen=True, kw_only=True)
class Result(Output):
    """The place of what is made from `scan`.

    Attributes
    ----------
    named
        The user gave this very name, so a single file there that cannot say whose it is may go.
    reserved
        The place is known to be this result's, so what is damaged there may go.
    recorded
        Files there that a journal knows as results of this scan.
    """

    scan: Scan | None = None
    named: bool = True
    reserved: bool = False
    recorded: Collection[Path] = ()
    _occupants: dict[tuple[object, ...], _Occupant] = field(default_factory=dict, init=False)

    def expected(self) -> list[Path]:
        path, scan = self.path, self.scan
        if scan is not None and scan.is_folder and scan.saves_as(path):
            return [path / scan.result_name(file) for file in scan.files]
        return [path, *filter(None, [formats.data_file(path, self._encoding)])]

    @property
    def _encoding(self) -> str:
        return self.scan.encoding if self.scan and self.scan.saves_as(self.path) else "raw"

    def replaced(self, new: Sequence[Path]) -> list[Path]:
        return self._in_folder(new) if self.path.is_dir() else self._single(new)

    def _single(self, new: Sequence[Path]) -> list[Path]:
        path, old = self.path, []
        beside = [file for file in {*new, *_data_files(path)} - {path} if file.exists()]
        ours = set(self.recorded)
        if path.exists():
            occupant = self._occupant(path)
            ours.update(occupant.own_files)
            if self.reserved and occupant == _Occupant():
                ours.update([path, *_data_files(path)])
            anonymous = occupant.is_unmarkable or not occupant.protected_as
            if path not in ours and not (self.named and anonymous):
                raise _refusal(path, occupant)
            old.append(path)
        for file in beside:
            if file in ours:
                old.append(file)
            elif file in new:
                raise kept(file, f"not the data of an earlier {path.name}")
        return old

    def _in_folder(self, new: Sequence[Path]) -> list[Path]:
        occupants = {file: self._occupant(file) for file in entries(self.path) if file.is_file()}
        in_the_way = occupants.keys() & new
        ours = {file for file, occupant in occupants.items() if occupant.own_files}
        if self.scan is not None and self.scan.format != formats.DICOM.name:
            patterns = set(map(name_pattern, new))  # pictures that would join the new stack
            in_the_way |= {file for file in occupants if name_pattern(file) in patterns}
        elif self.scan is not None:
            from fdsc.io.dicom.lineage import derived_from

            if others := [file for file in occupants if occupants[file].is_other_dicom_result]:
                ours |= derived_from(self.scan.files, others)
        for file in sorted(in_the_way - ours - set(self.recorded)):
            if occupants[file].protected_as or not (self.reserved or ours & in_the_way):
                raise _refusal(file, occupants[file])
        # An earlier result goes whole, whatever its files are called. A conversion of it stays.
        kinds = {None, formats.DICOM, *map(formats.by_name, new)}
        return sorted(in_the_way | {file for file in ours if formats.by_name(file) in kinds})

    def _occupant(self, file: Path) -> _Occupant:
        """Look into a file once, unless it changes during the work."""
        status = file.stat()
        key = file, status.st_ino, status.st_size, status.st_mtime_ns
        if key not in self._occupants:
            self._occupants[key] = _identify(file, self.scan)
        return self._occupants[key]


def _identify(file: Path, scan: Scan | None) -> _Occupant:
    format, found = open_alone(file)
    if isinstance(found, FileError):
        for header in (file.with_suffix(suffix) for suffix in formats.HEADER_SUFFIXES):
            if file in _data_files(header) and header.exists():
                return _Occupant(protected_as=f"the data of {header.name}")
        if format is None or "truncated" in found.cause:
            return _Occupant()
        return _Occupant(protected_as=f"not a scan that fdsc reads ({found.cause})")
    found.close()
    unmarkable = format is formats.NUMPY
    if scan is None:
        return _Occupant(protected_as="an image", is_unmarkable=unmarkable)
    if found.mark and found.mark.source == scan.digest:
        return _Occupant(found.files)
    if found.mark:
        what = "a result of other or changed input, or of an older fdsc"
        return _Occupant((), what, is_other_dicom_result=format is formats.DICOM)
    if scan.mark and (not unmarkable or scan.mark.source == found.digest):
        return _Occupant(
            protected_as="an original, while the input is a result (the order is IN OUT)"
        )
    return _Occupant((), "an image without the mark of a result", is_unmarkable=unmarkable)


def _refusal(file: Path, occupant: _Occupant) -> FileError:
    return kept(file, occupant.protected_as or "not known as a result of the input")


def _data_files(header: Path) -> list[Path]:
    """Return the names that the pixels of a header may be written under."""
    names = {formats.data_file(header, encoding) for encoding in formats.DATA_SUFFIXES}
    return sorted(filter(None, names))

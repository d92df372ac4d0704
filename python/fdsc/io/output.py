"""Results appear under their final name only when they are whole."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fdsc.io.errors import FileError
from fdsc.io.formats import DICOM, identify

STAGING_PREFIX = ".fdsc-partial-"
SIGNATURE = "FDSC_DERIVED"  # the implementation version name in the DICOM files that we write


@contextmanager
def atomic(
    path: str | os.PathLike[str], *, overwrite: bool = False, inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Give a hidden path to write a file or a folder to, and move it to `path` on success.

    Parameters
    ----------
    path : path
        The final name. Missing parent folders are made.
    overwrite : bool
        Replace an existing result. Other files in an existing folder are kept.
    inputs : iterable of Path
        Files that are never replaced, whatever `overwrite` says.
    """
    path, inputs = Path(path), list(inputs)
    check_free(path, overwrite=overwrite, inputs=inputs)
    with staging(path) as folder, writing(path):
        staged = folder / (path.name or "result")
        yield staged
        publish(staged, path, overwrite=overwrite, inputs=inputs)


def check_free(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that would harm an input, or replace something unasked."""
    if not path.exists():
        return
    if path.is_dir():
        inside = path.resolve()
        if any(file.resolve().is_relative_to(inside) for file in inputs):
            raise FileError(path, "holds the input, which is never written to")
        if not _entries(path):
            return
    elif not path.is_file():
        raise FileError(path, "is neither a file nor a folder")
    elif any(file.exists() and path.samefile(file) for file in inputs):
        raise FileError(path, "is an input, which is never overwritten")
    if not overwrite:
        raise FileError(path, "already exists; choose another name, or use --overwrite")


def check_outside(path: Path, folder: Path, cause: str = "") -> None:
    """Refuse `path` if it is in `folder`: a result must never be taken for input."""
    if folder.is_dir() and path.resolve().is_relative_to(folder.resolve()):
        raise FileError(
            path, cause or f"lies inside the input, {folder}; choose a place outside it"
        )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path`, rather than its hidden stand-in, in an error from the file system."""
    try:
        yield
    except OSError as error:
        if error.filename and STAGING_PREFIX not in str(error.filename):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """Give a hidden folder on the file system of `path`, and clear any left by a killed run."""
    target = path.resolve()
    home = target if _is_pinned(target) else target.parent
    prefix = STAGING_PREFIX + hashlib.sha256(os.fsencode(target.name)).hexdigest()[:8]
    folder = home / f"{prefix}-{secrets.token_hex(4)}"
    with writing(path):
        home.mkdir(parents=True, exist_ok=True)
        for stale in list(home.glob(f"{prefix}-*")):
            _discard(stale)
        folder.mkdir()
    try:
        yield folder
    finally:
        _discard(folder)


def publish(staged: Path, path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Move `staged` to `path`, after any data files that were written beside it."""
    moves = [
        (file, path.with_name(file.name)) for file in staged.parent.iterdir() if file != staged
    ]
    moves.append((staged, path))
    inputs = list(inputs)
    for source, target in moves:
        check_free(target, overwrite=overwrite, inputs=inputs)
        _spare_originals(source, target, inputs)
        if target.exists() and target.is_dir() != source.is_dir():
            kinds = ("folder", "file") if target.is_dir() else ("file", "folder")
            raise FileError(target, "is a {}, but the result is a {}".format(*kinds))
    path.parent.mkdir(parents=True, exist_ok=True)
    if len(moves) > 1:
        path.unlink(missing_ok=True)  # an old header must never describe new data
    for source, target in moves:
        if target.is_dir():
            _replace_folder(source, target.resolve())
        else:
            source.replace(target.resolve())


def _spare_originals(staged: Path, path: Path, inputs: list[Path]) -> None:
    """A result of ours that would replace a scanner's files means that two paths were swapped."""
    if not path.exists() or not inputs or not _our_series(inputs[0]):
        return
    for file in [path / new.name for new in staged.iterdir()] if staged.is_dir() else [path]:
        if _is_dicom(file) and not _our_series(file):
            raise FileError(
                file, "is kept: the input is from fdsc and this is not. The order is IN OUT"
            )


def _is_dicom(file: Path) -> bool:
    with suppress(FileError, OSError):
        return identify(file) is DICOM
    return False


def _replace_folder(staged: Path, folder: Path) -> None:
    entries = _entries(folder)
    series = {entry: _our_series(entry) for entry in entries if entry.is_file()}
    replaced = {file for file in series if (staged / file.name).exists()}
    # An earlier result goes whole, or the folder would hold a part of it. Other results stay.
    earlier = {series[file] for file in replaced}
    if len(series) == len(entries) and len(set(series.values())) == 1:
        earlier.update(series.values())
    old = [file for file, uid in series.items() if file in replaced or (uid and uid in earlier)]
    if len(old) == len(entries) and not _is_pinned(folder):
        shutil.copymode(folder, staged)
        folder.rename(staged.with_name(f"{staged.name}.old"))
        staged.rename(folder)
        return
    for file in old:
        file.unlink()
    for file in list(staged.iterdir()):
        file.rename(folder / file.name)


def _entries(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if not entry.name.startswith(STAGING_PREFIX)]


def _our_series(file: Path) -> str | None:
    """Return the series UID of a DICOM file that fdsc wrote."""
    with suppress(Exception), file.open("rb") as stream:  # what cannot be read is not ours
        if SIGNATURE.encode() in stream.read(512):
            from fdsc.io.dicom.attributes import load

            return str(load(file, defer_size=4096).SeriesInstanceUID)
    return None


def _is_pinned(path: Path) -> bool:
    """Tell whether `path` is a folder that cannot be swapped for another."""
    return path.is_dir() and (
        path.is_mount() or path == Path.cwd() or not os.access(path.parent, os.W_OK)
    )


def _discard(folder: Path) -> None:
    # Renamed first, so that a run that still writes there fails and cannot publish a remnant.
    with suppress(OSError):
        shutil.rmtree(folder.rename(f"{folder}-x"))

"""Publishing as a transaction: hold an output, write under a hidden name, then move it in.

A change that takes several renames lists them first. If it is cut short, by an error or by a kill,
whoever clears its hidden folder takes them back.
"""

import hashlib
import itertools
import os
import secrets
import shutil
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fdsc._errors import FileError
from fdsc._permissions import WORK_FOLDER_MODE, real_path, restrict

HIDDEN_PREFIX = ".fdsc-partial-"
_PLAN, _OLD, _ASIDE = "plan", "old", "aside"

Move = tuple[Path, Path]


@contextmanager
def holding(path: Path, sources: Sequence[Path] = ()) -> Iterator[Path]:
    """Keep other runs from `path`, and give a private, hidden folder on its file system.

    Missing parents are made, no more open than `sources`, and stay only if they are filled.
    """
    from filelock import FileLock, Timeout  # slow to import

    target = real_path(path)
    with ExitStack() as stack:
        with naming(path):
            home = target if _is_pinned(target) else target.parent
            for folder in make_folders(home, sources):
                stack.callback(_remove_quietly, folder)
            lock = _lock_file(home, target)
            try:
                stack.enter_context(FileLock(lock, timeout=0))
            except Timeout:
                raise FileError(path, "another run is writing it; wait for that to end") from None
            stack.callback(_remove_quietly, lock)
            stack.callback(_clear, lock)  # twice, since a signal may cut one short
            stack.callback(_clear, lock)
            _clear(lock)
            hidden = _new_folder(home, f"{lock.stem}-")
        yield hidden


def recover(path: Path) -> None:
    """Take back and clear whatever a killed run left of its work on `path`."""
    target = real_path(path)
    if any(_lock_file(home, target).exists() for home in (target.parent, target)):
        with holding(path):
            pass


def commit(staged: Path, path: Path, old: Sequence[str]) -> None:
    """Move `staged` to `path`, with any data files beside it, and remove the files named `old`.

    `staged` lies two levels down in the folder that `holding` gave. The `old` files lie in `path`
    if that is a folder, and else beside it, header first.
    """
    hidden, target = staged.parents[1], real_path(path)
    data = [file for file in staged.parent.iterdir() if file != staged]
    if target.is_dir():
        _refill(hidden, target, old, list(staged.iterdir()))
    elif data or len(old) > 1:  # a header never lies beside other data than its own
        _apply(hidden, _exchange(hidden, real_path(path.parent), old, [*data, staged]))
    else:
        staged.replace(target)


def make_folders(folder: Path, sources: Sequence[Path]) -> list[Path]:
    """Make `folder`, no more open than `sources`. Return those that were missing, from the top."""
    missing = list(itertools.takewhile(lambda p: not p.is_dir(), [folder, *folder.parents]))[::-1]
    for new in missing:
        if new.is_file():
            raise FileError(new, "is a file, so nothing can be written below it")
        new.mkdir(exist_ok=True)
    if missing:
        restrict(missing, sources, folder)
    return missing


def entries(folder: Path) -> list[Path]:
    """List a folder, less the hidden work of any run."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith(HIDDEN_PREFIX))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Name `path`, rather than its hidden stand-in, in an error."""
    try:
        yield
    except FileError as error:
        if HIDDEN_PREFIX not in str(error.path):
            raise
        raise FileError(path, error.cause) from None
    except OSError as error:
        if error.filename and HIDDEN_PREFIX not in f"{error.filename}{error.filename2}":
            raise
        # NumPy reports a short write without its errno.
        cause = error.strerror or f"the disk is full, or the file too large ({error})"
        raise OSError(error.errno, cause, str(path)) from None


def _refill(hidden: Path, folder: Path, old: Sequence[str], new: list[Path]) -> None:
    """Exchange files in `folder` while it is out of sight, so that no one sees a part of them."""
    aside = hidden / _ASIDE
    if not any(map(Path.is_dir, entries(folder))):  # other programs may be at work in those
        with suppress(OSError):  # a mount point, for one, cannot be moved
            _apply(hidden, [(folder, aside), *_exchange(hidden, aside, old, new), (aside, folder)])
            return
    _apply(hidden, _exchange(hidden, folder, old, new))


def _exchange(hidden: Path, folder: Path, old: Iterable[str], new: Iterable[Path]) -> list[Move]:
    (hidden / _OLD).mkdir(exist_ok=True)
    leaving = [(folder / name, hidden / _OLD / name) for name in old]
    return leaving + [(file, folder / file.name) for file in new]


def _apply(hidden: Path, moves: list[Move]) -> None:
    """Make all of `moves`, or none."""
    paths = (os.path.relpath(path, hidden.parent) for move in moves for path in move)
    (hidden / _PLAN).write_bytes(b"".join(os.fsencode(path) + b"\0" for path in paths))
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        _undo(hidden)
        raise
    (hidden / _PLAN).unlink()


def _undo(hidden: Path) -> None:
    if not (hidden / _PLAN).exists():
        return
    names = os.fsdecode((hidden / _PLAN).read_bytes()).split("\0")[:-1]
    paths = [Path(os.path.normpath(hidden.parent / name)) for name in names]
    for source, target in reversed(list(zip(paths[::2], paths[1::2], strict=False))):
        near = source.is_relative_to(hidden.parent) and target.is_relative_to(hidden.parent)
        if near and not os.path.lexists(source):
            with suppress(OSError):  # this move was never made
                target.rename(source)
    if (hidden / _ASIDE).exists():
        cause = f"holds the files of {paths[0].name}, whose name is taken; move them out of there"
        raise FileError(hidden.parent, f"{hidden.name}/{_ASIDE} {cause}")
    (hidden / _PLAN).unlink()


def _clear(lock: Path) -> None:
    for hidden in list(lock.parent.glob(f"{lock.stem}-*")):
        _undo(hidden)
        with suppress(OSError):  # renamed first, so that a worker that still writes there stops
            shutil.rmtree(hidden.rename(f"{hidden}-x"))


def _lock_file(home: Path, target: Path) -> Path:
    """Name one lock for all the spellings that Windows or macOS take for one name."""
    name = unicodedata.normalize("NFD", target.name).casefold()
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
    return home / f"{HIDDEN_PREFIX}{digest[:8]}.lock"


def _new_folder(home: Path, prefix: str) -> Path:
    folder = home / f"{prefix}{secrets.token_hex(4)}"
    folder.mkdir(WORK_FOLDER_MODE)
    return folder


def _is_pinned(target: Path) -> bool:
    """Tell whether nothing can be renamed between a folder and its parent, as at a mount point."""
    if not target.is_dir():
        return False
    probe = _new_folder(target, HIDDEN_PREFIX)
    try:
        with suppress(OSError):  # only trying tells a bind mount
            probe = probe.rename(target.parent / probe.name)
        return probe.parent == target
    finally:
        probe.rmdir()


def _remove_quietly(path: Path) -> None:
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()

"""The gate that every file passes on its way to the disk."""

import os
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from errno import EISDIR
from pathlib import Path
from typing import ClassVar

from fdsc._atomic import commit, entries, holding, naming
from fdsc._errors import FileError
from fdsc._permissions import real_path, restrict

EXISTS = "already exists; choose another name, or use --overwrite"


@dataclass(frozen=True)
class Output(ABC):
    """A place to write to. Each kind of output says what it may replace there.

    Attributes
    ----------
    sources
        What it is made from. It is no more readable than these.
    inputs
        Further files and folders that are read. Neither these nor `sources` are written to.
    if_taken
        What to say if it exists and `overwrite` is off.
    """

    path: Path
    _: KW_ONLY
    overwrite: bool = False
    sources: Sequence[Path] = ()
    inputs: Sequence[Path] = ()
    if_taken: str = EXISTS

    @abstractmethod
    def replaced(self, new: Sequence[Path]) -> list[Path]:
        """Return the files that must go for the `new` ones to come; raise if one may not."""

    def expected(self) -> list[Path]:
        """Return the files that it will consist of, as far as that is known before the work."""
        return [self.path]

    def check(self) -> None:
        """Refuse now what could not be published after the work."""
        self._make_way(self.expected())

    @contextmanager
    def held(self) -> Iterator[Path]:
        """Keep other runs from the place and check it; give a hidden folder to work in."""
        spare_inputs(self.path, [*self.sources, *self.inputs])
        with holding(self.path, self.sources) as hidden:
            self.check()
            yield hidden

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Give a hidden path to write to, and publish it if all goes well."""
        with self.held() as hidden, naming(self.path):
            staged = hidden / "new" / (self.path.name or "result")
            staged.parent.mkdir()
            yield staged
            self.publish(staged)

    def publish(self, staged: Path) -> None:
        """Give `staged`, which lies in a folder of its own in the hidden one, its name."""
        is_folder = staged.is_dir()
        if self.path.exists() and self.path.is_dir() != is_folder:
            raise wrong_kind(self.path)
        made = entries(staged if is_folder else staged.parent)
        new = [(self.path if is_folder else self.path.parent) / file.name for file in made]
        old = self._make_way(new)
        restrict(staged.parent.rglob("*"), [*self.sources, *old], self.path)
        with naming(self.path):
            commit(staged, self.path, [file.name for file in old])

    def _make_way(self, new: Sequence[Path]) -> list[Path]:
        spare_inputs(self.path, [*self.sources, *self.inputs], new)
        for path in new:
            if path != self.path and path.is_dir():
                raise FileError(path, "is a folder, which is never replaced")
            if path.exists() and not (path.is_file() or path.is_dir()):
                raise FileError(path, "is neither a file nor a folder")
        old = self.replaced(new)
        if not self.overwrite and (old or (self.path.is_dir() and entries(self.path))):
            raise FileError(self.path, self.if_taken)
        return old


def spare_inputs(path: Path, inputs: Sequence[Path], files: Sequence[Path] = ()) -> None:
    """Refuse an output, and its `files`, that would touch an input or be taken for one."""
    existing = {_identity(file): file for file in (*files, path) if file.is_file()}
    if path.is_dir() and _identity(path) in _enclosing(inputs):
        raise FileError(path, "holds the input, which is never written to")
    around = _enclosing([path])
    for source in inputs:
        if source.is_dir() and _identity(source) in around:
            raise FileError(path, f"lies inside the input, {source}; choose a place outside it")
        if existing and source.exists() and (file := existing.get(_identity(source))):
            raise FileError(file, "is an input, which is never overwritten")


def wrong_kind(path: Path) -> FileError:
    """Return the error for a folder where a file is to go, or the other way round."""
    kinds = ("folder", "file") if path.is_dir() else ("file", "folder")
    return FileError(path, "is a {}, but the result is a {}".format(*kinds))


def kept(path: Path, what: str) -> FileError:
    """Return the error for a file that nothing replaces, since it is `what`."""
    return FileError(path, f"already exists and is {what}; choose another name, or remove it first")


def _identity(path: Path) -> Hashable:
    """Know a file or folder under any link, drive letter or case. Some shares number no files."""
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else real_path(path)


def _enclosing(paths: Sequence[Path]) -> set[Hashable]:
    """Identify the folders that are one of `paths`, or hold one."""
    places = {place for path in map(real_path, paths) for place in (path, *path.parents)}
    return {_identity(place) for place in places if place.is_dir()}


class Document(Output):
    """A file that is not a scan. It replaces only one of its own kind."""

    kind: ClassVar[str]
    signature: ClassVar[bytes]  # stands near the start of each such file
    suffixes: ClassVar[tuple[str, ...]] = ()  # that no scan has, so a damaged one is known too

    @classmethod
    def is_signed(cls, path: Path) -> bool:
        """Tell whether fdsc wrote `path` as this kind of file."""
        with path.open("rb") as stream:
            return cls.signature in stream.read(512)

    def replaced(self, new: Sequence[Path]) -> list[Path]:
        path = self.path
        if path.is_dir():
            raise IsADirectoryError(EISDIR, os.strerror(EISDIR), str(path))
        if not path.exists():
            return []
        is_named_so = real_path(path).suffix.lower() in self.suffixes
        if path.stat().st_size and not (is_named_so or self.is_signed(path)):
            raise kept(path, f"not a {self.kind} from fdsc")
        return [path]


class DictionaryFile(Document):
    kind, signature, suffixes = "dictionary", b"FDSCDICT", (".fdsc",)


class NoiseModelFile(Document):
    kind, signature, suffixes = "noise model", b"sigma.npy", (".noise",)


class PreviewFile(Document):
    kind, signature = "preview", b"fdsc preview"


class ReportFile(Document):
    kind, signature, suffixes = "report", b"<title>fdsc", (".html", ".htm")

"""A folder of numbered pictures as one stack."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from fdsc.io import formats
from fdsc.io.errors import FileError, NotAScanError
from fdsc.io.geometry import first_skip, missing_between
from fdsc.io.marks import Derivation, shared_mark
from fdsc.io.plane import Array, Plane
from fdsc.io.scan import Scan

_NAME = re.compile(r"(.*?)([0-9]+)([^0-9]*)", re.DOTALL)


class NumberedSlices(Scan):
    """Pictures of one size, whose names differ only in their last number."""

    def __init__(self, folder: Path, name: str, pictures: dict[Scan, int]) -> None:
        first, *_ = self._pictures = list(pictures)
        if (skip := first_skip(list(pictures.values()))) is not None:
            self.gap = missing_between(self._pictures[skip].path, self._pictures[skip + 1].path)
        # What one picture says of its depth is no distance between files.
        grid = replace(
            first.grids[0],
            shape=(len(pictures), *first.grids[0].shape[1:]),
            sizes=(0, *first.grids[0].sizes[1:]),
            uneven=bool(self.gap),
        )
        super().__init__(folder, [picture.path for picture in pictures], [grid])
        self.format, self.name = first.format, name
        self.mark = shared_mark(picture.mark for picture in pictures)

    def read_plane(self, index: int) -> Plane:
        return self._pictures[index].read_plane(0)

    def saves_as(self, path: Path) -> bool:
        return formats.by_name(path) is None

    def save(self, path: Path, stored: Iterable[Array], derivation: Derivation) -> None:
        derivation = replace(derivation, source=self.mark_for(derivation).source)
        path.mkdir()
        for picture, pixels in zip(self._pictures, stored, strict=True):
            picture.save(path / picture.result_name(picture.path), [pixels], derivation)


def gather_slices(folder: Path, pictures: list[Scan | FileError]) -> Iterator[Scan | FileError]:
    """Group one folder's pictures, which come in natural order, into stacks."""
    sets: dict[tuple[str, ...], dict[Scan | FileError, int]] = defaultdict(dict)
    for picture in pictures:
        name = _NAME.fullmatch(picture.path.stem)
        if name and (isinstance(picture, FileError) or len(picture) == 1):
            sets[name[1], name[3], picture.path.suffix.lower()][picture] = int(name[2])
        else:
            yield picture
    for parts, members in sets.items():
        sound = {member: number for member, number in members.items() if isinstance(member, Scan)}
        if len(members) == 1 or len({picture.shape for picture in sound}) != 1:
            yield from members
            continue
        stack = NumberedSlices(folder, "{}N{}-{}".format(*parts).replace("-.", "-"), sound)
        for error, number in members.items():
            if not isinstance(error, FileError):
                continue
            inside = min(sound.values()) < number < max(sound.values())
            if stack.error or (isinstance(error, NotAScanError) and not inside):
                yield error
            elif isinstance(error, NotAScanError):
                stack.error = FileError(error.path, f"{error.cause}; it leaves a gap in its stack")
            else:
                stack.error = error  # none is written with a hole
        yield stack
